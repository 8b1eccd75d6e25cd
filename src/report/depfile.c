/* A run as a rule for Make or Ninja: what it made depends on what it read. */
#include <stdlib.h>
#include <string.h>

#include "report/footprint.h"
#include "report/forms.h"
#include "report/make_name.h"

/* A comment to Make. Ninja knows no comments, and rebuilds for the missing file. It also refuses
 * an empty rule for anything but a prerequisite, so the comment repeats those that it misreads. */
#define NINJA_ALWAYS_REBUILDS " # ninja-cannot-read-these-names"

typedef struct {
    const char *cwd;
    Footprint *footprint;
    char *given_folder; /* the depfile's, as the caller spelled it */
    char *folder;       /* the same, resolved */
    char *path;
    char *stem;               /* the depfile's last name, without ".d" */
    GHashTable *busy_folders; /* their times move with every build */
    GHashTable *target_paths;
} Rule;

typedef enum {
    LIKE_NOT,
    LIKE_BUT_FOR_ENDING,        /* out.d and out.o */
    LIKE_EXACTLY,               /* out.o.d and out.o */
    LIKE_BESIDE = LIKE_EXACTLY, /* added to either, in the depfile's own folder */
} Likeness;

static void rule_clear(Rule *rule)
{
    footprint_free(rule->footprint);
    g_free(rule->given_folder);
    g_free(rule->folder);
    g_free(rule->path);
    g_free(rule->stem);
    g_hash_table_unref(rule->busy_folders);
    g_hash_table_unref(rule->target_paths);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rule, rule_clear)

static void rule_init(Rule *rule, const WeirReport *report, const char *path)
{
    const char *name = path_last_name(path);

    rule->cwd = weir_report_outcome(report)->cwd;
    rule->footprint = footprint_new(report);
    rule->given_folder = g_path_get_dirname(path);
    rule->folder = realpath(rule->given_folder, NULL);
    if (!rule->folder)
        rule->folder = g_canonicalize_filename(rule->given_folder, NULL);
    rule->path = g_build_filename(rule->folder, name, NULL);
    rule->stem = g_strndup(name, strlen(name) - strlen(".d"));
    rule->target_paths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    rule->busy_folders = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    g_hash_table_add(rule->busy_folders, g_strdup(rule->cwd));
    g_hash_table_add(rule->busy_folders, g_strdup(rule->folder));
    for (guint i = 0; i < rule->footprint->paths->len; i++) {
        const char *touched = rule->footprint->paths->pdata[i];
        if (footprint_changed(rule->footprint, touched))
            g_hash_table_add(rule->busy_folders, g_path_get_dirname(touched));
    }
}

static bool is_virtual(const Rule *rule, const char *path)
{
    static const char *const folders[] = {"/proc", "/sys", "/dev", NULL};

    /* A build may well run below /dev/shm. */
    return path_within_any(path, folders) &&
           (g_str_equal(rule->cwd, "/") || path_relative(path, rule->cwd) == path);
}

static const char *spelling(const Rule *rule, const char *path)
{
    const char *relative = path_relative(path, rule->cwd);

    return make_name_is_reserved(relative) ? path : relative;
}

static bool is_product(const Rule *rule, const char *path)
{
    WeirFileType type = footprint_type(rule->footprint, path);

    return footprint_role(rule->footprint, path) == ROLE_WRITTEN &&
           (type == WEIR_FILE_REGULAR || type == WEIR_FILE_UNKNOWN) && !is_virtual(rule, path) &&
           !g_str_equal(path, rule->path);
}

static unsigned likeness(const Rule *rule, const char *path)
{
    const char *name = path_last_name(path);
    if (!g_str_has_prefix(name, rule->stem))
        return LIKE_NOT;

    char next = name[strlen(rule->stem)];
    if (next != '\0' && next != '.')
        return LIKE_NOT;
    return (next ? LIKE_BUT_FOR_ENDING : LIKE_EXACTLY) +
           (path_relative(path, rule->folder) == name ? LIKE_BESIDE : 0);
}

static void append_target(GString *out, const char *name, unsigned index)
{
    if (index > 0)
        g_string_append_c(out, ' ');
    make_name_append(out, name, NULL, MAKE_TARGET);
}

/* A build file that reaches the depfile through a link names the files beside it that way too. */
static char *name_beside_depfile(const Rule *rule, const char *name)
{
    g_autofree char *given = g_build_filename(rule->given_folder, name, NULL);
    g_autofree char *unresolved = g_canonicalize_filename(given, NULL);

    return g_strdup(spelling(rule, unresolved));
}

static void write_chosen_targets(const Rule *rule, GString *out, FILE *stream)
{
    const GPtrArray *paths = rule->footprint->paths;
    unsigned best = LIKE_NOT;
    for (guint i = 0; i < paths->len; i++) {
        if (is_product(rule, paths->pdata[i]))
            best = MAX(best, likeness(rule, paths->pdata[i]));
    }

    unsigned count = 0;
    for (guint i = 0; i < paths->len; i++) {
        const char *path = paths->pdata[i];
        if (!is_product(rule, path) || likeness(rule, path) != best)
            continue;
        g_autofree char *beside =
            best > LIKE_BESIDE ? name_beside_depfile(rule, path_last_name(path)) : NULL;
        append_target(out, beside ? beside : spelling(rule, path), count++);
        form_flush(out, stream);
    }
    if (count == 0) {
        g_autofree char *name = name_beside_depfile(rule, rule->stem);
        append_target(out, name, 0);
        g_hash_table_add(rule->target_paths, g_build_filename(rule->folder, rule->stem, NULL));
    }
}

static void append_given_targets(const Rule *rule, const char *const *targets, GString *out)
{
    for (unsigned i = 0; targets[i]; i++) {
        append_target(out, targets[i], i);
        if (g_path_is_absolute(rule->cwd))
            g_hash_table_add(rule->target_paths, g_canonicalize_filename(targets[i], rule->cwd));
    }
}

/* Whether a build that changes no input leaves the time of path alone. */
static bool is_steady(const Rule *rule, const char *path)
{
    return !is_virtual(rule, path) && !footprint_changed(rule->footprint, path) &&
           !g_hash_table_contains(rule->busy_folders, path) &&
           !g_hash_table_contains(rule->target_paths, path) && !g_str_equal(path, rule->path);
}

static bool is_prerequisite(const Rule *rule, const char *path)
{
    PathRole role = footprint_role(rule->footprint, path);
    if ((role != ROLE_INPUT && role != ROLE_LISTED) || !is_steady(rule, path))
        return false;
    if (footprint_type(rule->footprint, path) != WEIR_FILE_LINK)
        return true;

    /* Both tools take a link's time from what it leads to, and a folder's moves with any entry. */
    g_autofree char *destination = realpath(path, NULL);
    return destination && g_file_test(destination, G_FILE_TEST_IS_REGULAR) &&
           is_steady(rule, destination);
}

static bool append_input(const Rule *rule, GString *out, const char *path, MakePlace place)
{
    return make_name_append(out, spelling(rule, path), path, place);
}

void depfile_write(const WeirReport *report, const char *path, const char *const *targets,
                   FILE *stream)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_auto(Rule) rule;
    rule_init(&rule, report, path);

    if (targets)
        append_given_targets(&rule, targets, out);
    else
        write_chosen_targets(&rule, out, stream);
    g_string_append_c(out, ':');

    g_autoptr(GPtrArray) inputs = g_ptr_array_new();
    g_autoptr(GString) misread = g_string_new(NULL);
    for (guint i = 0; i < rule.footprint->paths->len; i++) {
        const char *input = rule.footprint->paths->pdata[i];
        if (!is_prerequisite(&rule, input))
            continue;
        g_ptr_array_add(inputs, (void *)input);
        g_string_append(out, " \\\n  ");
        if (!append_input(&rule, out, input, MAKE_PREREQUISITE)) {
            g_string_append(misread, misread->len ? " " : NINJA_ALWAYS_REBUILDS " ");
            append_input(&rule, misread, input, MAKE_EMPTY_RULE);
        }
        form_flush(out, stream);
    }
    g_string_append_printf(out, "%s\n\n", misread->str);
    form_flush(out, stream);

    /* With an empty rule, a deleted input makes Make rebuild rather than stop. */
    for (guint i = 0; i < inputs->len; i++) {
        append_input(&rule, out, inputs->pdata[i], MAKE_EMPTY_RULE);
        g_string_append(out, ":\n");
        form_flush(out, stream);
    }
}
