#include "cve/reach.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "policy/canonical.h"
#include "policy/rights.h"
#include "report/footprint.h"

/* Home, /tmp and the like hold much that is no tool's. */
static bool is_shared(const char *folder)
{
    static const char *const in_home[] = {".local", ".config", ".cache", NULL};
    static const char *const of_many[] = {"/home", "/media", "/mnt", "/run", "/srv", "/var", NULL};
    struct stat status;

    return (stat(folder, &status) == 0 && status.st_mode & S_ISVTX) ||
           g_strv_contains(in_home, path_last_name(folder)) || g_strv_contains(of_many, folder) ||
           rights_holds_home(folder, environ);
}

static void add(GPtrArray *readable, const char *folder, const char *name)
{
    static const char *const already[] = {"/usr", "/proc", "/dev", "/sys", NULL};
    g_autofree char *named = g_build_filename(folder, name, NULL);
    g_autofree char *path = realpath(named, NULL);

    if (path && !path_within_any(path, already) &&
        !g_ptr_array_find_with_equal_func(readable, path, g_str_equal, NULL))
        g_ptr_array_add(readable, g_steal_pointer(&path));
}

static void add_unless_shared(GPtrArray *readable, const char *path)
{
    g_autofree char *real = realpath(path, NULL);

    if (real && !(g_file_test(real, G_FILE_TEST_IS_DIR) && is_shared(real)))
        add(readable, real, NULL);
}

static bool is_program_folder(const char *folder)
{
    return g_strv_contains((const char *[]){"bin", "sbin", "shims", NULL}, path_last_name(folder));
}

/* Not all of the prefix: ~/.cargo, for one, also holds a token. */
static void add_prefix(GPtrArray *readable, const char *programs)
{
    static const char *const parts[] = {"bin",      "lib",     "lib64",   "libexec", "include",
                                        "versions", "version", "plugins", "pyenv.d", "pyvenv.cfg"};
    g_autofree char *prefix = g_path_get_dirname(programs);

    add_unless_shared(readable, programs);
    for (size_t i = 0; is_program_folder(programs) && i < G_N_ELEMENTS(parts); i++)
        add(readable, prefix, parts[i]);
    if (is_program_folder(programs) && !is_shared(prefix))
        add(readable, prefix, "share");
}

void reach_environment(GPtrArray *readable)
{
    static const char *const names[] = {"PATH",     "LD_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH",
                                        "PERL5LIB", "GEM_HOME",        "JAVA_HOME"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_auto(GStrv) folders = g_strsplit(g_getenv(names[i]) ? g_getenv(names[i]) : "", ":", -1);
        for (char **folder = folders; *folder; folder++) {
            g_autofree char *real = realpath(*folder, NULL);
            if (real)
                add_prefix(readable, real);
        }
    }

    /* Where "pip install --user" puts modules. */
    add(readable, g_get_home_dir(), ".local/lib");
}

static bool is_project(const char *folder)
{
    static const char *const marks[] = {"package.json", "pyproject.toml", "setup.py", "pyvenv.cfg",
                                        "Gemfile",      "pom.xml",        ".git"};

    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        g_autofree char *mark = g_build_filename(folder, marks[i], NULL);
        if (access(mark, F_OK) == 0)
            return true;
    }
    return false;
}

void reach_installation(GPtrArray *readable, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return;

    g_autofree char *folder =
        g_file_test(real, G_FILE_TEST_IS_DIR) ? g_strdup(real) : g_path_get_dirname(real);
    g_autofree char *prefix = g_path_get_dirname(folder);
    add_unless_shared(readable, real);
    add_prefix(readable, folder);
    if (is_program_folder(folder))
        add_unless_shared(readable, prefix);
    for (char *slash; (slash = strrchr(folder, '/')); *slash = '\0') {
        add(readable, folder, "node_modules");
        if (is_project(folder))
            add_unless_shared(readable, folder);
    }
}

void reach_named(GPtrArray *readable, json_object *value)
{
    const char *text = as_text(value);

    if (text && g_file_test(text, G_FILE_TEST_IS_REGULAR) && access(text, X_OK) == 0)
        reach_installation(readable, text);
    else if (text)
        add_unless_shared(readable, text);
    FOR_ITEMS (item, value)
        reach_named(readable, item);
    if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach(value, key, member)
        {
            if (!g_str_equal(key, "weir"))
                reach_named(readable, member);
        }
    }
}
