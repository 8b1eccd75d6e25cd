/* Clones and checkouts are made under other names and then renamed, so one that is in its place
 * is whole. */
#include "cve/checkout.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cve/child.h"
#include "cve/claim.h"
#include "report/error.h"
#include "report/footprint.h"
#include "sandbox/temporary.h"

#define CLONES ".clones"
#define MARKER "weir-checkout"
#define MARKER_TEXT "format 1\n"
#define UNFINISHED "unfinished-"
#define GITHUB "https://github.com/"

enum { GIT_SECONDS = 3600, FULL_ID_DIGITS = 40 };

GStrv checkout_git_environment(void)
{
    static const char *const dropped[] = {"GIT_DIR",        "GIT_WORK_TREE",
                                          "GIT_INDEX_FILE", "GIT_COMMON_DIR",
                                          "GIT_DIFF_OPTS",  "GIT_OBJECT_DIRECTORY"};
    GStrv environment = g_get_environ();

    for (size_t i = 0; i < G_N_ELEMENTS(dropped); i++)
        environment = g_environ_unsetenv(environment, dropped[i]);
    environment = g_environ_setenv(environment, "GIT_TERMINAL_PROMPT", "0", true);
    return g_environ_setenv(environment, "GIT_ASKPASS", "true", true);
}

bool checkout_git(const char *repository, GString *output, WeirError **error, ...)
{
    g_auto(GStrv) environment = checkout_git_environment();
    g_autoptr(CommandLine) command =
        command_new("git", "-c", "protocol.ext.allow=never", "-c", "core.hooksPath=/dev/null", "-c",
                    "core.autocrlf=false", "-c", "gc.auto=0", NULL);
    va_list arguments;

    if (repository)
        command_add(command, "--git-dir", repository, NULL);
    va_start(arguments, error);
    for (const char *word; (word = va_arg(arguments, const char *));)
        command_add(command, word, NULL);
    va_end(arguments);
    return child_check((Child){ARGV(command), .environment = environment, .seconds = GIT_SECONDS,
                               .output = output},
                       error);
}

/* The full id, or NULL. */
static char *resolve_commit(const char *repository, const char *name)
{
    g_autofree char *peeled = g_strconcat(name, "^{commit}", NULL);
    g_autoptr(GString) id = g_string_new(NULL);

    if (!checkout_git(repository, id, NULL, "rev-parse", "--quiet", "--verify", peeled, NULL))
        return NULL;
    return g_strdup(g_strchomp(id->str));
}

static bool holds(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);

    return access(path, F_OK) == 0;
}

CheckoutState checkout_state(const Side *side)
{
    g_autoptr(GDir) listing = side->directory ? g_dir_open(side->directory, 0, NULL) : NULL;
    if (!listing || !g_dir_read_name(listing))
        return CHECKOUT_ABSENT;
    if (!holds(side->directory, ".git"))
        return CHECKOUT_PLAIN;

    g_autofree char *repository = g_build_filename(side->directory, ".git", NULL);
    if (holds(repository, MARKER))
        return CHECKOUT_WHOLE;

    /* Another program's clone. git writes the index once the files are there. */
    bool is_worktree = g_file_test(repository, G_FILE_TEST_IS_REGULAR);
    if (!is_worktree && (!holds(repository, "index") || holds(repository, "index.lock")))
        return CHECKOUT_ABSENT;
    g_autofree char *head = resolve_commit(repository, "HEAD");
    g_autofree char *wanted = head ? resolve_commit(repository, side->commit) : NULL;
    return wanted && g_str_equal(head, wanted) ? CHECKOUT_WHOLE : CHECKOUT_ABSENT;
}

char *checkout_clones_folder(const Settings *settings, const Entry *entry)
{
    g_autofree char *url = g_strdup(entry->repository);
    for (size_t length = strlen(url); length && url[length - 1] == '/';)
        url[--length] = '\0';
    if (g_str_has_suffix(url, ".git"))
        *strrchr(url, '.') = '\0';

    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, url, -1);
    g_autofree char *name = g_strdup_printf("%.40s-%.16s", path_last_name(url), hash);
    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-", '_');
    return g_build_filename(settings->places[PLACE_SOURCES], CLONES, name, NULL);
}

typedef struct {
    const Side *side;
    const char *folder; /* of the clones, which is locked */
    const char *scratch;
    GString *log;
} Fetch;

static bool move(const char *from, const char *to, WeirError **error)
{
    g_autofree char *parent = g_path_get_dirname(to);

    return (g_mkdir_with_parents(parent, ACCESSPERMS) == 0 && rename(from, to) == 0) ||
           error_set(error, WEIR_STEP_WRITE, to, errno, "cannot make this folder");
}

/* The full id of the commit, once the clone has it. */
static char *obtain_commit(const Fetch *fetch, const char *url, const char *clone,
                           WeirError **error)
{
    const char *commit = fetch->side->commit;
    g_autofree char *fresh = g_build_filename(fetch->scratch, path_last_name(clone), NULL);
    bool is_old = access(clone, F_OK) == 0;

    if (!is_old && !(checkout_git(NULL, NULL, error, "clone", "--quiet", "--bare",
                                  "--template=", "--", url, fresh, NULL) &&
                     move(fresh, clone, error)))
        return NULL;

    char *id = resolve_commit(clone, commit);
    if (!id && is_old) {
        if (!checkout_git(clone, NULL, error, "fetch", "--quiet", "--tags", "--", url,
                          "+refs/heads/*:refs/heads/*", NULL))
            return NULL;
        id = resolve_commit(clone, commit);
    }
    /* One that no branch leads to, such as a pull request's. */
    if (!id && strlen(commit) >= FULL_ID_DIGITS &&
        checkout_git(clone, NULL, NULL, "fetch", "--quiet", "--", url, commit, NULL))
        id = resolve_commit(clone, commit);
    if (!id)
        error_set(error, WEIR_STEP_READ, NULL, 0, "it has no commit %s", commit);
    return id;
}

static bool write_in(const char *folder, const char *name, const char *text, WeirError **error)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GString) content = g_string_new(text);

    return document_save_text(path, content, error);
}

/* Relative where it can be, so that the sources can be moved as a whole. */
static char *route_to_objects(const Fetch *fetch, const char *clone)
{
    g_autofree char *sources = g_canonicalize_filename("../..", fetch->folder);
    g_autofree char *above = g_canonicalize_filename("../..", fetch->side->directory);

    if (g_str_equal(sources, above))
        return g_strdup_printf("../../../../%s/objects\n", path_relative(clone, sources));
    return g_strdup_printf("%s/objects\n", clone);
}

static bool make_room(const Fetch *fetch, WeirError **error)
{
    const char *directory = fetch->side->directory;
    if (rmdir(directory) == 0 || errno == ENOENT)
        return true;

    g_autofree char *aside = g_strconcat(directory, ".untrusted-XXXXXX", NULL);
    if (!mkdtemp(aside) || rename(directory, aside) != 0)
        return error_set(error, WEIR_STEP_WRITE, directory, errno, "cannot move this aside");
    g_string_append_printf(fetch->log, "what was there is no whole checkout; it is now %s\n",
                           aside);
    return true;
}

static bool check_out(const Fetch *fetch, const char *clone, const char *id, WeirError **error)
{
    g_autofree char *tree = g_build_filename(fetch->scratch, id, NULL);
    g_autofree char *repository = g_build_filename(tree, ".git", NULL);
    g_autofree char *route = route_to_objects(fetch, clone);

    return checkout_git(NULL, NULL, error, "clone", "--quiet", "--shared", "--no-checkout",
                        "--template=", "--", clone, tree, NULL) &&
           checkout_git(NULL, NULL, error, "-C", tree, "checkout", "--quiet", "--force", "--detach",
                        id, NULL) &&
           write_in(repository, "objects/info/alternates", route, error) &&
           write_in(repository, MARKER, MARKER_TEXT, error) && make_room(fetch, error) &&
           move(tree, fetch->side->directory, error);
}

static bool try_url(const Fetch *fetch, const char *url, const char *name, GString *faults)
{
    g_autoptr(WeirError) error = NULL;
    g_autofree char *clone = g_build_filename(fetch->folder, name, NULL);
    g_autofree char *id = stop_within(0) ? NULL : obtain_commit(fetch, url, clone, &error);

    if (id && check_out(fetch, clone, id, &error))
        return true;
    if (error)
        g_string_append_printf(faults, "%s%s: %s", faults->len ? "; " : "", shown(url),
                               error->message);
    return false;
}

static bool try_urls(const Fetch *fetch, const Settings *settings, const Entry *entry,
                     bool over_ssh, GString *faults)
{
    const char *url = entry->repository;
    g_autofree char *name = g_strconcat(entry->id, ".git", NULL);
    /* No archive has a sample, whose repository has most likely moved with the config. */
    g_autofree char *archive =
        entry_is_sample(entry)
            ? g_build_filename(settings->root, SAMPLE_REPOSITORIES, entry->id, NULL)
            : g_strconcat(settings->places[PLACE_ARCHIVE], "/", name, NULL);
    g_autofree char *ssh = over_ssh && g_str_has_prefix(url, GITHUB)
                               ? g_strconcat("git@github.com:", url + strlen(GITHUB),
                                             g_str_has_suffix(url, ".git") ? "" : ".git", NULL)
                               : NULL;

    return (ssh && try_url(fetch, ssh, "_origin.git", faults)) ||
           try_url(fetch, url, "_origin.git", faults) || try_url(fetch, archive, name, faults);
}

static void remove_unfinished(const char *folder)
{
    g_autoptr(GPtrArray) paths = document_list_folder(folder, NULL);

    for (guint i = 0; paths && i < paths->len; i++) {
        if (g_str_has_prefix(path_last_name(paths->pdata[i]), UNFINISHED))
            temporary_remove_and_free(g_strdup(paths->pdata[i]));
    }
}

void checkout_tidy(const Settings *settings)
{
    g_autofree char *clones = g_build_filename(settings->places[PLACE_SOURCES], CLONES, NULL);
    g_autoptr(GPtrArray) folders = document_list_folder(clones, NULL);

    for (guint i = 0; folders && i < folders->len; i++) {
        g_autofree char *lock = g_build_filename(folders->pdata[i], "lock", NULL);
        g_autoptr(Claim) claim = claim_take(lock, false, NULL);
        if (claim)
            remove_unfinished(folders->pdata[i]);
    }
}

bool checkout_fetch(const Settings *settings, const Entry *entry, SideName side, bool over_ssh,
                    GString *log, WeirError **error)
{
    const Side *wanted = &entry->sides[side];
    CheckoutState before = checkout_state(wanted);
    if (before == CHECKOUT_WHOLE)
        return true;

    g_autofree char *folder = checkout_clones_folder(settings, entry);
    g_autofree char *lock = g_build_filename(folder, "lock", NULL);
    g_autofree char *scratch = g_build_filename(folder, UNFINISHED "XXXXXX", NULL);
    if (g_mkdir_with_parents(folder, ACCESSPERMS) != 0)
        return before == CHECKOUT_PLAIN ||
               error_set(error, WEIR_STEP_WRITE, folder, errno, "cannot make this folder");

    g_autoptr(Claim) claim = claim_take(lock, true, error);
    if (!claim || checkout_state(wanted) == CHECKOUT_WHOLE)
        return claim != NULL;
    remove_unfinished(folder);
    if (!mkdtemp(scratch))
        return error_set(error, WEIR_STEP_WRITE, folder, errno, "cannot make a folder here");

    g_autoptr(GString) faults = g_string_new(NULL);
    bool fetched =
        try_urls(&(Fetch){wanted, folder, scratch, log}, settings, entry, over_ssh, faults);
    remove_unfinished(folder);
    if (!fetched && before == CHECKOUT_PLAIN)
        g_string_append_printf(log, "cannot fetch, so using the files in %s as they are\n",
                               wanted->directory);
    return fetched || before == CHECKOUT_PLAIN ||
           error_set(error, WEIR_STEP_READ, NULL, 0, "cannot fetch %s: %s", side_names[side],
                     faults->str);
}

bool checkout_is_not_one_patch(const Entry *entry)
{
    g_autofree char *repository = g_build_filename(entry->sides[POST].directory, ".git", NULL);
    g_autofree char *before = resolve_commit(repository, entry->sides[PRE].commit);
    g_autoptr(GString) parents = g_string_new(NULL);

    return !before || !checkout_git(repository, parents, NULL, "rev-parse", "HEAD^@", NULL) ||
           !strstr(parents->str, before);
}
