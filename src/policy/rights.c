#include "policy/rights.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/canonical.h"
#include "report/error.h"

enum { READ_FILE = WEIR_RIGHT_READ, USE_DEVICE = WEIR_RIGHT_READ | RIGHT_WRITE_CONTENT };

/* The last two are often links into /run. */
static const char *const system_paths[] = {
    "/usr", "/bin",  "/sbin",      "/lib",  "/lib32", "/lib64",           "/libx32",        "/etc",
    "/opt", "/snap", "/nix/store", "/proc", "/sys",   "/etc/resolv.conf", "/etc/localtime",
};

static const char *const devices[] = {
    "/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx",
};

static void add_default(Scopes *scopes, const char *path, unsigned rights, const char *what)
{
    if (!path || access(path, F_OK) < 0)
        return;

    g_autofree char *canonical = canonical_path(path, NULL);
    g_autofree char *origin = g_strconcat("the default for ", what, NULL);
    scopes_add(scopes, canonical,
               &(Rule){RULE_DEFAULT, .keep = ~0U, .grant = rights, .origin = origin});
}

/* Never a directory, which would open all that is in it. */
static void add_default_file(Scopes *scopes, const char *path, unsigned rights, const char *what)
{
    if (path && g_file_test(path, G_FILE_TEST_IS_REGULAR))
        add_default(scopes, path, rights, what);
}

static const char *absolute_variable(char **environment, const char *name)
{
    const char *value = g_environ_getenv(environment, name);

    return value && g_path_is_absolute(value) ? value : NULL;
}

/* By $HOME and by the account, which differ under sudo. Not getpwuid, which a static host lacks. */
GStrv rights_find_homes(char **environment)
{
    GPtrArray *homes = g_ptr_array_new();
    const char *named = absolute_variable(environment, "HOME");
    FILE *accounts = fopen("/etc/passwd", "re");
    struct passwd storage;
    struct passwd *account = NULL;
    char text[4096];

    if (named)
        g_ptr_array_add(homes, canonical_path(named, NULL));
    while (accounts && fgetpwent_r(accounts, &storage, text, sizeof text, &account) == 0) {
        if (account->pw_uid == getuid() && g_path_is_absolute(account->pw_dir))
            g_ptr_array_add(homes, canonical_path(account->pw_dir, NULL));
    }
    if (accounts)
        fclose(accounts);
    g_ptr_array_add(homes, NULL);
    return (GStrv)g_ptr_array_free(homes, false);
}

bool rights_holds_home(const char *path, char **environment)
{
    g_auto(GStrv) homes = rights_find_homes(environment);

    for (char **home = homes; *home; home++) {
        if (canonical_is_within(*home, path))
            return true;
    }
    return g_str_equal(path, "/");
}

static void add_git_files(Scopes *scopes, char **environment)
{
    static const char *const names[] = {"config", "ignore", "attributes"};
    const char *home = absolute_variable(environment, "HOME");
    const char *chosen = absolute_variable(environment, "XDG_CONFIG_HOME");
    g_autofree char *usual = home ? g_build_filename(home, ".config", NULL) : NULL;
    g_autofree char *classic = home ? g_build_filename(home, ".gitconfig", NULL) : NULL;

    add_default_file(scopes, classic, READ_FILE, "git's files");
    add_default_file(scopes, absolute_variable(environment, "GIT_CONFIG_GLOBAL"), READ_FILE,
                     "git's files");
    for (size_t i = 0; (chosen || usual) && i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(chosen ? chosen : usual, "git", names[i], NULL);
        add_default_file(scopes, path, READ_FILE, "git's files");
    }
}

/* As execvp will find it. */
static char *find_program(const char *name, char **environment)
{
    if (strchr(name, '/'))
        return g_strdup(name);

    const char *list = g_environ_getenv(environment, "PATH");
    g_auto(GStrv) directories = g_strsplit(list ? list : "", ":", -1);
    for (char **directory = directories; *directory; directory++) {
        g_autofree char *path = g_build_filename(*directory, name, NULL);
        if (access(path, X_OK) == 0 && g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    return NULL;
}

/* So that /dev/stdout and the terminal can be opened again, for what they are open for already. */
static void add_stream(Scopes *scopes, int stream)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", stream);
    int mode = fcntl(stream, F_GETFL) & O_ACCMODE;
    unsigned rights =
        (mode != O_WRONLY ? READ_FILE : 0) | (mode != O_RDONLY ? RIGHT_WRITE_CONTENT : 0);
    g_autofree char *path = g_file_read_link(link, NULL);
    struct stat opened;
    struct stat named;

    if (path && fstat(stream, &opened) == 0 && !S_ISDIR(opened.st_mode) &&
        stat(path, &named) == 0 && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino)
        add_default(scopes, path, rights, "the standard streams");
}

/* A home may lie inside one of the system's folders. */
static void close_homes(Scopes *scopes, char **environment)
{
    g_auto(GStrv) homes = rights_find_homes(environment);

    for (char **home = homes; *home; home++) {
        bool is_shared = g_str_has_suffix(*home, "/bin") || g_str_has_suffix(*home, "/sbin");
        if (!is_shared)
            scopes_add(scopes, *home,
                       &(Rule){RULE_DEFAULT, .keep = WEIR_RIGHTS_PROBING | WEIR_RIGHT_REPORT});
    }
}

static void add_defaults(Scopes *scopes, const Surroundings *surroundings)
{
    char **environment = surroundings->environment;
    g_autofree char *directory = canonical_path(".", NULL);
    g_autofree char *program =
        surroundings->program ? find_program(surroundings->program, environment) : NULL;

    add_default(scopes, "/", WEIR_RIGHTS_PROBING, "probing");
    add_default(scopes, "/", WEIR_RIGHT_REPORT, "reporting");
    for (size_t i = 0; i < G_N_ELEMENTS(system_paths); i++)
        add_default(scopes, system_paths[i], WEIR_RIGHTS_READING, "the system's folders");
    close_homes(scopes, environment);
    for (size_t i = 0; i < G_N_ELEMENTS(devices); i++)
        add_default(scopes, devices[i], USE_DEVICE, "devices");
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        add_stream(scopes, stream);
    if (!rights_holds_home(directory, environment))
        add_default(scopes, directory, WEIR_RIGHTS_READING, "the working directory");
    add_default_file(scopes, program, WEIR_RIGHTS_READING, "the command's own program");
    add_git_files(scopes, environment);
}

void rights_add_rule(Scopes *scopes, const Rule *rule)
{
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = canonical_path(rule->path, links);

    scopes_add(scopes, path, rule);
    if (links->len == 0)
        return;

    g_autofree char *directory = g_path_get_dirname(rule->path);
    g_autofree char *parent = canonical_path(directory, NULL);
    g_autofree char *own_name = g_build_filename(parent, basename(rule->path), NULL);
    unsigned taken =
        rule->kind == RULE_ASK ? rule->grant : rule->deny | (~rule->keep & ~rule->grant);
    for (guint i = 0; i < links->len; i++) {
        Rule guard = {rule->kind == RULE_PROTECTION ? RULE_PROTECTION : RULE_PATH, .keep = ~0U,
                      .grant = rule->grant & WEIR_RIGHTS_PROBING, .origin = rule->origin};
        guard.deny =
            taken &
            (g_str_equal(links->pdata[i], own_name) && rule->deny ? ~0U : WEIR_RIGHTS_WRITING);
        scopes_add(scopes, links->pdata[i], &guard);
    }
}

Scopes *rights_compile(const WeirPolicy *policy, const Surroundings *surroundings)
{
    Scopes *scopes = scopes_new();

    if (policy->use_defaults)
        add_defaults(scopes, surroundings);
    if (surroundings->temporary) {
        Rule rule = rule_of_write;
        rule.path = (char *)surroundings->temporary;
        rule.origin = "the private TMPDIR";
        rights_add_rule(scopes, &rule);
    }
    for (guint i = 0; i < policy->rules->len; i++) {
        Rule rule = *(const Rule *)policy->rules->pdata[i];
        if (rule.kind == RULE_ASK && surroundings->asks_allowed)
            rule.kind = RULE_SCOPE;
        rights_add_rule(scopes, &rule);
    }
    return scopes;
}

Scopes *rights_of_secrets(const WeirPolicy *policy, GPtrArray *tops)
{
    Scopes *scopes = scopes_new();

    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        if (rule->kind != RULE_SECRET)
            continue;
        g_autofree char *path = canonical_path(rule->path, NULL);
        scopes_add(scopes, path, rule);
        if (tops)
            g_ptr_array_add(tops, g_steal_pointer(&path));
    }
    scopes_seal(scopes);
    return scopes;
}

static bool check_links(const Scopes *scopes, const char *spelled, unsigned grant,
                        const char *origin, WeirError **error)
{
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *path = canonical_path(spelled, links);

    for (guint i = 0; i < links->len; i++) {
        g_autofree char *folder = g_path_get_dirname(links->pdata[i]);
        g_autofree char *above = g_path_get_dirname(path);
        if (!(scopes_look_up(scopes, folder).handed_down & WEIR_RIGHT_MAKE_LINK) ||
            !(grant & ~scopes_look_up(scopes, above).handed_down))
            continue;

        g_autofree char *link = weir_printable(links->pdata[i]);
        g_autofree char *target = weir_printable(path);
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0,
                         "%s: %s is a link in a writable folder, which an earlier run could have "
                         "planted; if %s is meant, name that",
                         origin, link, target);
    }
    return true;
}

bool rights_check(const Scopes *scopes, const WeirPolicy *policy, WeirError **error)
{
    for (guint i = 0; i < policy->rules->len; i++) {
        const Rule *rule = policy->rules->pdata[i];
        bool is_own = canonical_is_within(rule->path, "/proc/self") ||
                      canonical_is_within(rule->path, "/proc/thread-self");
        bool adds_nothing = rule->kind == RULE_READ_ONLY && policy->use_defaults;
        if (is_own && !adds_nothing && rule->kind != RULE_PROTECTION && !strstr(rule->path, "/fd/"))
            return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0,
                             "%s: /proc/self is a different folder for each process, so no rule "
                             "can name it; name /proc",
                             rule->origin);
        if (rule->grant & WEIR_RIGHTS_ALL && !is_own && !canonical_is_within(rule->path, "/dev") &&
            !check_links(scopes, rule->path, rule->grant & WEIR_RIGHTS_ALL, rule->origin, error))
            return false;
    }
    for (guint i = 0; !policy->open_network && i < policy->connect->len; i++) {
        const char *address = policy->connect->pdata[i];
        g_autofree char *origin = *address == '/' ? policy_spell_flag("--connect", address) : NULL;
        if (origin && !check_links(scopes, address, ~0U, origin, error))
            return false;
    }
    return true;
}

unsigned weir_policy_rights(const WeirPolicy *policy, const char *path)
{
    g_auto(GStrv) environment = g_get_environ();
    g_autoptr(Scopes) scopes = rights_compile(policy, &(Surroundings){.environment = environment});
    g_autofree char *canonical = canonical_path(path, NULL);

    scopes_seal(scopes);
    return scopes_look_up(scopes, canonical).own & (WEIR_RIGHTS_ALL | WEIR_RIGHT_REPORT);
}

char *rights_reason(const Scopes *scopes, const char *path, unsigned right)
{
    const Rule *rule = scopes_explain(scopes, path, right);

    if (rule && rule->kind == RULE_ASK)
        return g_strconcat(rule->origin, ", and there was no yes", NULL);
    return g_strdup(rule ? rule->origin : "no rule allows it");
}

char *rights_remedy(const Scopes *scopes, const char *path, unsigned right, const char *wanted)
{
    const Rule *rule = scopes_explain(scopes, path, right);
    const char *flag = right & (WEIR_RIGHTS_WRITING | RIGHT_WRITE_CONTENT) ? "--write" : "--read";

    if (rule && rule->kind == RULE_PROTECTION)
        return NULL;
    /* A flag on a path above the rule would lose to it. */
    if (rule && !canonical_is_within(wanted, rule->path))
        wanted = path;

    g_autofree char *remedy = policy_spell_flag(flag, wanted);
    if (rule && rule->deny && g_str_equal(rule->path, wanted))
        return g_strconcat(remedy, " in place of that rule", NULL);
    return g_steal_pointer(&remedy);
}
