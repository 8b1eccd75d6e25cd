#include "cve/install.h"

#include <errno.h>
#include <sys/stat.h>

#include "cve/child.h"
#include "report/error.h"

enum { NPM_SECONDS = 1800 };

/* ESLint 9 no longer reads the form of config that these plugins have. */
static const char *const eslint_packages[][2] = {
    {"eslint", "7.15.0"},
    {"eslint-plugin-security", "1.4.0"},
    {"eslint-plugin-security-node", "1.0.14"},
};

json_object *install_entry(const Settings *settings, const Driver *driver, const char *folder,
                           const char *weir)
{
    json_object *entry = driver_config(driver, weir);
    g_autofree char *usual = g_build_filename(settings->root, "work/tools", driver->name, NULL);
    g_autofree char *absolute = g_canonicalize_filename(folder ? folder : usual, NULL);
    g_autofree char *program =
        g_build_filename(absolute, driver->program ? driver->program : driver->name, NULL);

    if (driver == &driver_eslint)
        put_text(put_object(entry, "options"), "eslintDir", absolute);
    else if (folder && driver == &driver_nodejsscan)
        put_text(put_object(entry, "options"), "njsscanDir", absolute);
    else if (folder)
        put_text(put_object(entry, "options"), driver == &driver_codeql ? "codeql" : "program",
                 program);
    return entry;
}

static bool has_eslint(const char *folder)
{
    bool has = true;

    for (size_t i = 0; i < G_N_ELEMENTS(eslint_packages); i++) {
        g_autofree char *path =
            g_build_filename(folder, "node_modules", eslint_packages[i][0], "package.json", NULL);
        g_autoptr(json_object) package = document_read_found(path, NULL);
        has &= g_strcmp0(get_text(package, "version"), eslint_packages[i][1]) == 0;
    }

    /* npm writes this last. */
    g_autofree char *lock = g_build_filename(folder, "package-lock.json", NULL);
    return has && g_file_test(lock, G_FILE_TEST_EXISTS);
}

static bool fetch_eslint(const Settings *settings, const char *folder, WeirError **error)
{
    g_autoptr(CommandLine) command =
        command_new("npm", "install", "--prefix", folder, "--save-exact", "--ignore-scripts",
                    "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error", NULL);

    if (has_eslint(folder))
        return true;
    if (g_mkdir_with_parents(folder, ACCESSPERMS) != 0)
        return error_set(error, WEIR_STEP_WRITE, folder, errno, "cannot make this folder");
    for (size_t i = 0; i < G_N_ELEMENTS(eslint_packages); i++)
        command_add_format(command, "%s@%s", eslint_packages[i][0], eslint_packages[i][1]);
    settings->say("installing eslint %s and its security plugins in %s", eslint_packages[0][1],
                  shown(folder));
    return child_check((Child){ARGV(command), folder, .seconds = NPM_SECONDS}, error);
}

bool install_tool(const Settings *settings, const Driver *driver, json_object *entry,
                  WeirError **error)
{
    if (driver == &driver_eslint &&
        !fetch_eslint(settings, get_text(get(entry, "options"), "eslintDir"), error))
        return false;

    Settings trial = *settings;
    g_autoptr(json_object) tools = trial.tools = json_object_new_object();
    put(tools, driver->name, json_object_get(entry));

    g_autoptr(Tool) tool = tool_new(&trial, driver->name, driver, error);
    return tool && tool_prepare(tool, error);
}
