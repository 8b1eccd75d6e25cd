#include "policy/learn.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "policy/canonical.h"
#include "policy/widen.h"
#include "report/footprint.h"
#include "report/places.h"
#include "report/printable.h"
#include "report/programs.h"

enum { MOST_NAMED = 4, PROGRAMS_NAMED = 3, MOST_NOTES = 10, RANDOM_LETTERS = 6, RANDOM_DIGITS = 4 };

/* A rule for one of these covers those after it. */
typedef enum { WANT_WRITE, WANT_READ, WANT_LIST, WANT_TOUCH, WANT_COUNT } Want;

typedef struct {
    Want want;
    char *path; /* where a rule must reach, in this run and the next */
    const char *program;
} Need;

/* What the whole run did to a path. */
enum {
    SEEN = 1 << 0,
    THERE_AT_FIRST = 1 << 1,
    THERE_AT_TIMES = 1 << 2,
    FOLDER = 1 << 3,
    WRITTEN = 1 << 4,
    ENSURED = 1 << 5, /* by a mkdir that found it there */
    CLEARED = 1 << 6, /* removed, or it would have been had it been there */
    LINK = 1 << 7,
};

typedef struct {
    WeirPolicy *policy;
    const WeirReport *report;
    const Scopes *scopes;
    Widener *widener;
    Places places;
    GHashTable *facts;
    GHashTable *pids;
    GArray *needs;
    GPtrArray *notes;
    bool needs_probing;
} Learner;

static unsigned facts_of(const Learner *learner, const char *path)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(learner->facts, path));
}

static bool makes_folder(const WeirAccess *access)
{
    return g_str_has_prefix(access->operation, "mkdir");
}

static bool makes_hard_link(const WeirAccess *access)
{
    return access->kind == WEIR_ACCESS_WRITE && g_str_has_prefix(access->operation, "link");
}

static bool makes_link(const WeirAccess *access)
{
    return makes_hard_link(access) ||
           (access->kind == WEIR_ACCESS_WRITE && access->type == WEIR_FILE_LINK) ||
           g_str_has_prefix(access->operation, "symlink");
}

static const char *program_of(const Learner *learner, uint32_t id)
{
    const WeirProcess *process = weir_report_find_process(learner->report, id);

    return process ? program_name(process) : "a process";
}

static void gather_facts(Learner *learner)
{
    const WeirAccess *access;
    const WeirProcess *process;

    for (size_t i = 0; (access = weir_report_access(learner->report, i)); i++) {
        unsigned facts = facts_of(learner, access->path);
        if (!facts)
            facts = SEEN | (access->exists ? THERE_AT_FIRST : 0);
        if (access->exists || access->exists_after)
            facts |= THERE_AT_TIMES;
        if (access->type == WEIR_FILE_DIRECTORY)
            facts |= FOLDER;
        if (makes_link(access))
            facts |= LINK;
        if (makes_folder(access) && access->exists)
            facts |= ENSURED;
        else if (access->kind == WEIR_ACCESS_WRITE)
            facts |= WRITTEN;
        /* rm -r looks first, and makes no other call if nothing is there. */
        if (access_removes_name(access) || g_str_equal(program_of(learner, access->process), "rm"))
            facts |= CLEARED;
        g_hash_table_insert(learner->facts, (void *)access->path, GUINT_TO_POINTER(facts));
    }
    for (size_t i = 0; (process = weir_report_process(learner->report, i)); i++)
        g_hash_table_add(learner->pids, g_strdup_printf("%d", process->pid));
}

static void add_note(Learner *learner, const char *subject, const char *reason)
{
    g_autofree char *name = places_name(&learner->places, subject, false);
    g_autofree char *shown = weir_printable(name);
    g_autofree char *note = g_strdup_printf("%s: %s", shown, reason);

    if (learner->notes->len == MOST_NOTES)
        g_ptr_array_add(learner->notes, g_strdup("and more"));
    if (learner->notes->len < MOST_NOTES &&
        !g_ptr_array_find_with_equal_func(learner->notes, note, g_str_equal, NULL))
        g_ptr_array_add(learner->notes, g_steal_pointer(&note));
}

static bool word_looks_random(const char *word)
{
    size_t length = strlen(word);
    bool has_digit = strpbrk(word, G_CSET_DIGITS);

    if (strspn(word, G_CSET_DIGITS) == length)
        return length >= RANDOM_DIGITS;
    if (length < RANDOM_LETTERS)
        return false;
    return has_digit || g_str_has_prefix(word, "tmp") ||
           (strpbrk(word, G_CSET_a_2_z) && strpbrk(word + 1, G_CSET_A_2_Z));
}

static bool looks_random(const char *name)
{
    g_auto(GStrv) words = g_strsplit_set(name, "._-~#, ", -1);

    for (char **word = words; *word; word++) {
        if (word_looks_random(*word))
            return true;
    }
    return g_str_has_prefix(name, "tmp") && strlen(name) > strlen("tmp") + RANDOM_LETTERS;
}

static bool holds_pid(const Learner *learner, const char *name)
{
    while (*(name += strcspn(name, G_CSET_DIGITS))) {
        g_autofree char *number = g_strndup(name, strspn(name, G_CSET_DIGITS));
        if (g_hash_table_contains(learner->pids, number))
            return true;
        name += strlen(number);
    }
    return false;
}

/* A folder of the project that the job would have made counts too, for the sake of a clean tree. */
static bool is_made_by_job(const Learner *learner, const char *path)
{
    unsigned facts = facts_of(learner, path);
    const char *cwd = learner->places.cwd;

    if (facts & WRITTEN && !(facts & THERE_AT_FIRST))
        return true;
    return facts & ENSURED && canonical_is_within(path, cwd) && !g_str_equal(path, cwd);
}

/* The top of what the job made, since all below it comes and goes with it. */
static char *top_of_making(Learner *learner, const char *path)
{
    char *top = g_strdup(path);

    for (char *place = widener_parent(learner->widener, path); place;) {
        g_autofree char *folder = place;
        if (is_made_by_job(learner, folder) &&
            widener_judge(learner->widener, folder) == FOLDER_ORDINARY) {
            g_free(top);
            top = g_strdup(folder);
        }
        place = widener_parent(learner->widener, folder);
    }
    return top;
}

static void add_need(Learner *learner, Want want, const char *path, const char *program)
{
    g_array_append_vals(learner->needs, &(Need){want, g_strdup(path), program}, 1);
}

/* For a name that a rule cannot give. */
static void need_folder(Learner *learner, Want want, const char *path, const char *program)
{
    g_autofree char *folder = widener_parent(learner->widener, path);

    if (folder && widener_judge(learner->widener, folder) != FOLDER_PRIVATE)
        add_need(learner, want, folder, program);
    else
        add_note(learner, folder ? folder : path,
                 "a name in it cannot be foreseen or spelled, and the whole folder is too much");
}

static void need_path(Learner *learner, Want want, const char *path, const char *program)
{
    const char *end = NULL;

    g_utf8_validate(path, -1, &end);
    size_t spelled = MIN((size_t)(end - path), strcspn(path, "*"));
    if (!path[spelled] || canonical_is_within(learner->places.cwd, path) ||
        (spelled < strlen(learner->places.cwd) && canonical_is_within(path, learner->places.cwd))) {
        add_need(learner, want, path, program);
        return;
    }

    g_autofree char *awkward = g_strndup(path, spelled + strcspn(path + spelled, "/"));
    need_folder(learner, want == WANT_LIST ? WANT_READ : want, awkward, program);
}

static bool will_differ(Learner *learner, const char *path)
{
    const char *name = path_last_name(path);
    if (facts_of(learner, path) & THERE_AT_FIRST)
        return false;

    g_autofree char *folder = g_path_get_dirname(path);
    bool is_gone = faccessat(AT_FDCWD, path, F_OK, AT_SYMLINK_NOFOLLOW) != 0;
    bool is_ordinary = widener_judge(learner->widener, folder) == FOLDER_ORDINARY;
    /* A wrong guess costs little in an ordinary folder, so one sign is enough there. */
    return holds_pid(learner, name) ||
           (is_ordinary ? is_gone || looks_random(name) : is_gone && looks_random(name));
}

/* The top of a writable scope can be removed only if its parent is readable. */
static void need_removing(Learner *learner, const char *top, const char *program)
{
    g_autofree char *parent = g_path_get_dirname(top);

    if (!(WEIR_RIGHTS_READING & ~scopes_look_up(learner->scopes, parent).handed_down))
        return;
    if (widener_judge(learner->widener, parent) != FOLDER_PRIVATE)
        need_path(learner, WANT_READ, parent, program);
    else
        add_note(learner, top, "removing this folder would take the right to read all beside it");
}

static void need_writing(Learner *learner, const char *path, const char *program)
{
    g_autofree char *top = top_of_making(learner, path);
    unsigned facts = facts_of(learner, top);
    FolderKind kind = facts & FOLDER ? widener_judge(learner->widener, top) : FOLDER_ORDINARY;

    /* A name that has a rule cannot become a link, and ln -f goes by a temporary name. */
    if (will_differ(learner, top) || facts & LINK) {
        need_folder(learner, WANT_WRITE, top, program);
    } else if (kind != FOLDER_ORDINARY) {
        add_need(learner, WANT_TOUCH, top, program);
    } else {
        need_path(learner, WANT_WRITE, top, program);
        if (facts & FOLDER && facts & CLEARED &&
            (facts & THERE_AT_FIRST || g_file_test(top, G_FILE_TEST_IS_DIR)))
            need_removing(learner, top, program);
    }
}

/* What failed anyway, or what the program is known to do without. */
static bool is_idle_write(const Learner *learner, const WeirAccess *access)
{
    const char *path = access->path;
    g_autofree char *folder = g_path_get_dirname(path);

    if (makes_folder(access) && access->exists)
        return true;
    if (places_is_system(&learner->places, path) && strstr(path, "/__pycache__"))
        return true;
    if (facts_of(learner, path) & THERE_AT_TIMES)
        return access->exists && !access->changed && eaccess(path, W_OK) != 0;
    /* A file that was made and never looked at again may have gone with its folder. */
    return access_removes_name(access) || eaccess(folder, W_OK) != 0;
}

/* False if the policy that was given forbids it on purpose. */
static bool may_learn(Learner *learner, const char *path, unsigned right)
{
    const Rule *rule = scopes_explain(learner->scopes, path, right);

    if (!rule || scopes_look_up(learner->scopes, path).own & right)
        return true;
    if (rule->deny & right) {
        g_autofree char *reason = g_strconcat("wanted, but kept closed by ", rule->origin, NULL);
        add_note(learner, rule->path, reason);
        return false;
    }
    widener_add_wall(learner->widener, rule->path);
    return true;
}

static unsigned right_for(const WeirAccess *access)
{
    if (access->kind == WEIR_ACCESS_WRITE)
        return WEIR_RIGHT_WRITE;
    if (!access->exists)
        return WEIR_RIGHT_PROBE_ABSENT;
    if (access->kind == WEIR_ACCESS_PROBE || g_str_has_prefix(access->operation, "readlink"))
        return WEIR_RIGHT_PROBE_EXISTING;
    if (access->kind == WEIR_ACCESS_ENUMERATE || access->type == WEIR_FILE_DIRECTORY)
        return WEIR_RIGHT_LIST;
    return access->kind == WEIR_ACCESS_EXECUTE ? WEIR_RIGHT_EXECUTE : WEIR_RIGHT_READ;
}

static void learn_access(Learner *learner, const WeirAccess *access)
{
    const char *path = access->path;
    const char *program = program_of(learner, access->process);
    unsigned right = right_for(access);

    if (*path != '/' || (right == WEIR_RIGHT_WRITE && is_idle_write(learner, access)) ||
        !may_learn(learner, path, right))
        return;
    if (right & WEIR_RIGHTS_PROBING)
        learner->needs_probing |= !(scopes_look_up(learner->scopes, path).own & right);
    else if (path_is_of_process(path) && right == WEIR_RIGHT_WRITE)
        add_note(learner, "/proc/self", "a rule cannot name one process's files for writing");
    else if (path_is_of_process(path) && !learner->policy->use_defaults)
        add_need(learner, WANT_READ, "/proc", program);
    else if (path_is_of_process(path))
        add_note(learner, "/proc", "other processes stay closed");
    else if (g_str_has_prefix(path, "/dev/pts/"))
        add_need(learner, right == WEIR_RIGHT_WRITE ? WANT_WRITE : WANT_READ, "/dev/pts", program);
    else if (right == WEIR_RIGHT_WRITE)
        need_writing(learner, path, program);
    else
        need_path(learner, right == WEIR_RIGHT_LIST ? WANT_LIST : WANT_READ, path, program);
}

/* A file must not gain rights under a new name, so the old one has to be writable too. */
static void learn_link_source(Learner *learner, const WeirAccess *access)
{
    const char *source = access->other_path;

    /* One that the job wrote has a rule already, and one in the private TMPDIR is gone. */
    if (source && *source == '/' && g_file_test(source, G_FILE_TEST_EXISTS) &&
        !(facts_of(learner, source) & WRITTEN) &&
        !(scopes_look_up(learner->scopes, source).own & WEIR_RIGHT_WRITE) &&
        may_learn(learner, source, WEIR_RIGHT_WRITE))
        need_writing(learner, source, program_of(learner, access->process));
}

static void gather_needs(Learner *learner)
{
    const WeirAccess *access;
    const WeirRefusal *refusal;

    for (size_t i = 0; (access = weir_report_access(learner->report, i)); i++) {
        if (!access->allowed)
            learn_access(learner, access);
        if (makes_hard_link(access))
            learn_link_source(learner, access);
    }
    for (size_t i = 0; (refusal = weir_report_refusal(learner->report, i)); i++) {
        if (g_str_equal(refusal->action, "call"))
            add_note(learner, refusal->target, "no policy allows this system call");
        else if (g_str_equal(refusal->action, "bind") && refusal->target[0] == '/' &&
                 may_learn(learner, refusal->target, WEIR_RIGHT_WRITE))
            need_writing(learner, refusal->target, program_of(learner, refusal->process));
    }
}

static GHashTable *new_path_set(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

/* Whether a rule for a greater want reaches this need. */
static bool is_covered(const Learner *learner, GHashTable *const *chosen, const Need *need)
{
    return (need->want > WANT_WRITE &&
            widener_find_cover(learner->widener, chosen[WANT_WRITE], need->path)) ||
           (need->want == WANT_LIST &&
            widener_find_cover(learner->widener, chosen[WANT_READ], need->path));
}

static char *remark_on(Want want, const GPtrArray *programs)
{
    static const char *const verbs[] = {"Written", "Read", "Listed", "Changed"};
    GString *remark = g_string_new(verbs[want]);

    for (guint i = 0; i < programs->len; i++) {
        g_string_append(remark, i ? ", " : " by ");
        printable_append(remark, i < PROGRAMS_NAMED ? programs->pdata[i] : "...");
    }
    return g_string_free(remark, false);
}

static Rule rule_for(Want want, bool reaches_below)
{
    if (want == WANT_WRITE)
        return rule_of_write;
    if (want == WANT_READ)
        return rule_of_read;
    return (Rule){reaches_below ? RULE_SCOPE : RULE_PATH, .keep = ~0U,
                  .grant = want == WANT_LIST ? WEIR_RIGHT_LIST : WEIR_RIGHTS_ALL};
}

/* Adds to folders the listed ones in which more was listed. They get a rule that reaches below. */
static void find_walked_folders(Learner *learner, GHashTable *listed, GHashTable *folders)
{
    GHashTableIter each;

    g_hash_table_iter_init(&each, listed);
    for (void *path; g_hash_table_iter_next(&each, &path, NULL);) {
        g_autofree char *parent = widener_parent(learner->widener, path);
        if (parent && g_hash_table_contains(listed, parent) &&
            widener_judge(learner->widener, parent) != FOLDER_PRIVATE)
            g_hash_table_add(folders, g_steal_pointer(&parent));
    }
}

/* Fills chosen[want] with the paths whose rule reaches below them. */
static void choose_paths(Learner *learner, Want want, GHashTable *const *chosen)
{
    g_autoptr(GHashTable) listed = new_path_set();

    for (guint i = 0; want != WANT_TOUCH && i < learner->needs->len; i++) {
        const Need *need = &g_array_index(learner->needs, Need, i);
        if (need->want == want && !is_covered(learner, chosen, need))
            g_hash_table_add(want == WANT_LIST ? listed : chosen[want], g_strdup(need->path));
    }
    if (want == WANT_LIST)
        find_walked_folders(learner, listed, chosen[want]);
    else
        widener_fold(learner->widener, chosen[want], MOST_NAMED);
}

static void add_rules(Learner *learner, Want want, GHashTable *const *chosen)
{
    g_autoptr(GHashTable) users =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);

    for (guint i = 0; i < learner->needs->len; i++) {
        const Need *need = &g_array_index(learner->needs, Need, i);
        if (need->want != want || is_covered(learner, chosen, need))
            continue;
        const char *cover = widener_find_cover(learner->widener, chosen[want], need->path);
        void *path = cover ? (void *)cover : need->path;
        if (!g_hash_table_contains(users, path))
            g_hash_table_insert(users, path, g_ptr_array_new());

        GPtrArray *programs = g_hash_table_lookup(users, path);
        if (programs->len <= PROGRAMS_NAMED &&
            !g_ptr_array_find_with_equal_func(programs, need->program, g_str_equal, NULL))
            g_ptr_array_add(programs, (void *)need->program);
    }

    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(users), (GCompareFunc)strcmp);
    for (const GList *path = paths; path; path = path->next) {
        g_autofree char *remark = remark_on(want, g_hash_table_lookup(users, path->data));
        Rule rule = rule_for(want, g_hash_table_contains(chosen[want], path->data));
        policy_add_rule(learner->policy, rule, path->data, remark);
    }
}

static void clear_need(void *need)
{
    g_free(((Need *)need)->path);
}

GPtrArray *learn_rules(WeirPolicy *policy, const WeirReport *report,
                       const Surroundings *surroundings)
{
    const char *cwd = weir_report_outcome(report)->cwd;
    g_autoptr(Scopes) scopes = rights_compile(policy, surroundings);
    g_autoptr(Widener) widener = widener_new(cwd, surroundings->environment);
    g_autoptr(GHashTable) facts = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) pids = new_path_set();
    g_autoptr(GArray) needs = g_array_new(false, false, sizeof(Need));
    Learner learner = {policy,         report,
                       scopes,         widener,
                       .facts = facts, .pids = pids,
                       .needs = needs, .notes = g_ptr_array_new_with_free_func(g_free)};
    GHashTable *chosen[WANT_COUNT];

    g_array_set_clear_func(needs, clear_need);
    places_init(&learner.places, cwd);
    scopes_seal(scopes);
    gather_facts(&learner);
    gather_needs(&learner);

    for (Want want = 0; want < WANT_COUNT; want++) {
        chosen[want] = new_path_set();
        choose_paths(&learner, want, chosen);
        add_rules(&learner, want, chosen);
    }
    if (learner.needs_probing)
        policy_add_rule(policy, (Rule){RULE_SCOPE, .keep = ~0U, .grant = WEIR_RIGHTS_PROBING}, "/",
                        "Seeing what exists, as the defaults allow");
    learn_network(policy, report);

    for (Want want = 0; want < WANT_COUNT; want++)
        g_hash_table_unref(chosen[want]);
    places_clear(&learner.places);
    return learner.notes;
}
