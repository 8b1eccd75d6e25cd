#include "instrument/selectors.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "policy/canonical.h"
#include "report/error.h"
#include "report/report.h"

#define WILDCARDS "*?["

bool selector_is_pattern(const char *path)
{
    struct stat status;

    return strpbrk(path, WILDCARDS) && lstat(path, &status) != 0;
}

GStrv selector_expand(const char *pattern)
{
    g_autoptr(GStrvBuilder) files = g_strv_builder_new();
    glob_t found = {0};

    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (g_file_test(found.gl_pathv[i], G_FILE_TEST_IS_REGULAR))
            g_strv_builder_add(files, found.gl_pathv[i]);
    }
    globfree(&found);
    return g_strv_builder_end(files);
}

static void add_ranged(GStrvBuilder *options, const char *flag, const WeirSelector *selector,
                       const char *name)
{
    g_autofree char *option = g_strdup_printf("%s=%" PRIu64 ":%" PRIu64 ":%s", flag,
                                              selector->start, selector->length, name);

    g_strv_builder_add(options, option);
}

static bool has_true_size(const char *path, const struct stat *status)
{
    struct statfs system;

    return S_ISREG(status->st_mode) && statfs(path, &system) == 0 &&
           system.f_type != PROC_SUPER_MAGIC && system.f_type != SYSFS_MAGIC;
}

static char *resolve_file(const WeirSelector *selector, WeirError **error)
{
    const char *path = selector->name;
    struct stat status;

    if (stat(path, &status) < 0) {
        int number = errno;
        error_set(error, WEIR_STEP_READ, path, number, "cannot taint this file%s",
                  number == ENOENT ? " (a pattern such as 'dir/*.bin' also covers files that the "
                                     "command has yet to make)"
                                   : "");
    } else if (S_ISDIR(status.st_mode)) {
        error_set(error, WEIR_STEP_DESCRIBE, path, 0,
                  "this is a folder; name the files in it by a pattern that ends with /*");
    } else if (selector->start > 0 && selector->start >= (uint64_t)status.st_size &&
               has_true_size(path, &status)) {
        error_set(error, WEIR_STEP_DESCRIBE, path, 0,
                  "the range starts at offset %" PRIu64 ", past the end of the file, which has %jd "
                  "bytes; offsets count from 0",
                  selector->start, (intmax_t)status.st_size);
    } else {
        /* /dev/fd/63 may lead to a pipe, which has no path of its own. */
        char *resolved = realpath(path, NULL);
        return resolved ? resolved : g_canonicalize_filename(path, NULL);
    }
    return NULL;
}

/* Resolves the folders that come before the first wildcard. */
static char *resolve_pattern(const char *pattern)
{
    const char *slash = memrchr(pattern, '/', strcspn(pattern, WILDCARDS "\\"));
    const char *rest = slash ? slash + 1 : pattern;
    g_autofree char *fixed = slash ? g_strndup(pattern, rest - pattern) : g_strdup(".");
    g_autofree char *folder = canonical_path(fixed, NULL);
    GString *resolved = g_string_new(NULL);

    for (const char *each = folder; folder[1] && *each; each++) {
        if (strchr(WILDCARDS "\\", *each))
            g_string_append_c(resolved, '\\');
        g_string_append_c(resolved, *each);
    }
    g_string_append_printf(resolved, "/%s", rest);
    return g_string_free(resolved, false);
}

/* The engine matches a pattern against resolved paths, which a link among its files would miss. */
static void add_linked_files(const WeirReport *report, GStrvBuilder *options,
                             const WeirSelector *selector, const char *pattern)
{
    g_auto(GStrv) files = selector_expand(pattern);

    for (char **file = files; *file; file++) {
        g_autofree char *resolved = canonical_path(*file, NULL);
        if (!g_str_equal(resolved, *file))
            add_ranged(options, "--weir-file", selector, report_shorten(report, resolved));
    }
}

static bool apply_path(const WeirSelector *given, WeirReport *report, GStrvBuilder *options,
                       WeirError **error)
{
    WeirSelector selector = *given;

    if (!*given->name)
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0,
                         "the path of a file to taint is empty");
    if (given->start > INT64_MAX || given->length > INT64_MAX - given->start)
        return error_set(error, WEIR_STEP_DESCRIBE, given->name, 0,
                         "the range goes past the largest offset that a file can have");

    bool is_pattern = selector_is_pattern(given->name);
    g_autofree char *name = is_pattern ? resolve_pattern(given->name) : resolve_file(given, error);
    if (!name)
        return false;
    selector.name = report_shorten(report, name);
    selector.kind = is_pattern ? WEIR_SELECT_GLOB : WEIR_SELECT_FILE;
    report_add_selector(report, &selector);
    add_ranged(options, is_pattern ? "--weir-glob" : "--weir-file", &selector, selector.name);
    if (is_pattern)
        add_linked_files(report, options, &selector, name);
    return true;
}

static bool check_variable(const char *name, char **environment, WeirError **error)
{
    g_autofree char *shown = weir_printable(name);

    if (!*name || strchr(name, '='))
        return error_set(error, WEIR_STEP_DESCRIBE, NULL, 0,
                         "'%s' is not the name of a variable to taint; set the variable before "
                         "weir starts, and give its name alone",
                         shown);
    return g_environ_getenv(environment, name) ||
           error_set(error, WEIR_STEP_DESCRIBE, NULL, 0,
                     "cannot taint the variable %s, which is not in the command's environment; "
                     "export it, and do not drop it",
                     shown);
}

bool selector_apply(const WeirSelector *selector, char **environment, WeirReport *report,
                    GStrvBuilder *options, WeirError **error)
{
    static const char *const flags[] = {
        [WEIR_SELECT_STDIN] = "--weir-stdin=yes",
        [WEIR_SELECT_NETWORK] = "--weir-network=yes",
        [WEIR_SELECT_ARGV] = "--weir-argv=yes",
        [WEIR_SELECT_ENV] = "--weir-env=",
    };

    if (selector->kind == WEIR_SELECT_FILE)
        return apply_path(selector, report, options, error);
    if (selector->kind == WEIR_SELECT_ENV && !check_variable(selector->name, environment, error))
        return false;

    g_autofree char *option = g_strconcat(
        flags[selector->kind], selector->kind == WEIR_SELECT_ENV ? selector->name : NULL, NULL);
    g_strv_builder_add(options, option);
    report_add_selector(report, selector);
    return true;
}
