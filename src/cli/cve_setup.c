/* The commands of 'weir cve' that concern the config: init, install and tools. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cve_options.h"
#include "cve/install.h"
#include "cve/samples.h"
#include "report/error.h"
#include "report/footprint.h"

static const Usage init_usage = {
    .name = "cve init",
    .operands = "[DIR]",
    .summary = "Write config.json, and sample entries in C and JavaScript as local git\n"
               "repositories. They are model-written, not real CVEs, and favour weir.\n"
               "What is there already is kept.",
    .examples = "Example:\n"
                "  weir cve init && weir cve run --tool cppcheck '*' && weir cve report '*'\n",
};

static const Usage install_usage = {
    .name = "cve install",
    .operands = "DRIVER",
    .summary = "Set up the tool behind a built-in driver, and add it to the config. Where that\n"
               "needs root or a licence, print the steps and exit with 1.",
    .examples = "Examples:\n"
                "  weir cve install eslint\n"
                "  weir cve install codeql --dir ~/codeql\n",
};

static const Usage tools_usage = {
    .name = "cve tools",
    .operands = "",
    .summary = "List the tools in the config, and the built-in drivers.",
    .examples = "Example:\n"
                "  weir cve tools --config-file other.json\n",
};

static char *config_path(const CveOptions *options)
{
    return g_canonicalize_filename(options->config_file ? options->config_file : "config.json",
                                   NULL);
}

/* For commands that may make the config: one that is not there yet counts as empty. */
static bool load_or_begin(CveOptions *options)
{
    g_autofree char *path = config_path(options);
    g_autoptr(json_object) empty = json_object_new_object();

    if (access(path, F_OK) == 0)
        return cve_load_settings(options);
    put_text(empty, "config-file", path);
    options->settings = settings_from_json(empty, path, cli_say, NULL);
    return true;
}

static bool add_usual_tools(const Settings *settings, WeirError **error)
{
    static const Driver *const usual[] = {&driver_hunt,       &driver_ideal,  &driver_gcc,
                                          &driver_flawfinder, &driver_eslint, &driver_cppcheck,
                                          &driver_clang_tidy, &driver_clang};
    g_autofree char *weir = cve_own_path();

    for (size_t i = 0; i < G_N_ELEMENTS(usual); i++) {
        g_autoptr(json_object) entry = install_entry(settings, usual[i], NULL, weir);
        if (usual[i] == &driver_hunt)
            put(entry, "options", samples_hunt_options());
        if (!get(settings->tools, usual[i]->name) &&
            !get(settings->invalid_tools, usual[i]->name) &&
            !settings_write_tool(settings->file, usual[i]->name, entry, error))
            return false;
    }
    return true;
}

int cve_init(char **argv)
{
    g_auto(CveOptions) options = {0};
    g_autoptr(WeirError) error = NULL;
    if (!cve_parse(&options, &init_usage, TAKES_CONFIG, NULL, argv))
        return STATUS_WEIR_FAILED;

    const char *folder = options.operands[0];
    if (folder && options.operands[1])
        return cli_misuse(&init_usage, "one folder at a time");
    if (folder && (g_mkdir_with_parents(folder, ACCESSPERMS) != 0 || chdir(folder) != 0)) {
        error_set(&error, WEIR_STEP_WRITE, folder, errno, "cannot use this folder");
        return cli_fail(error);
    }
    if (!load_or_begin(&options))
        return STATUS_WEIR_FAILED;

    const Settings *settings = options.settings;
    int written = samples_write(settings, &error);
    if (written < 0 || !add_usual_tools(settings, &error))
        return cli_fail(error);
    printf("Wrote %d new entries in %s, and the tools are in %s.\n"
           "The entries are model-written, are not real CVEs, and favour weir. Next%s:\n"
           "  weir cve run --tool cppcheck --tool weir-hunt '*'\n"
           "  weir cve report '*'\n",
           written, shown(settings->places[PLACE_ENTRIES]), shown(path_last_name(settings->file)),
           folder ? ", in that folder" : "");
    return cve_finish(EXIT_SUCCESS);
}

/* What the user has set stays, unless the new entry has its own value for it. */
static void keep_settings(json_object *entry, json_object *old)
{
    json_object *old_options = get(old, "options");

    if (get_number(old, "timeout", DEFAULT_TIMEOUT_MS) != DEFAULT_TIMEOUT_MS)
        put(entry, "timeout", json_object_get(get(old, "timeout")));
    if (!json_object_is_type(old_options, json_type_object))
        return;

    json_object *options =
        get(entry, "options") ? get(entry, "options") : put_object(entry, "options");
    json_object_object_foreach(old_options, key, value)
    {
        if (!get(options, key))
            put(options, key, json_object_get(value));
    }
}

static int print_steps(const Driver *driver, const WeirError *error)
{
    if (!strstr(error->message, "weir cve install"))
        cli_fail(error);
    printf("%s is not ready. To set it up:\n%s\n", driver->name, driver->install);
    if (!strstr(driver->install, "weir"))
        printf("weir cve install %s\n", driver->name);
    return cve_finish(EXIT_FAILURE);
}

int cve_install(char **argv)
{
    g_auto(CveOptions) options = {0};
    g_autofree char *folder = NULL;
    const GOptionEntry own[] = {
        OPTION_TEXT("dir", &folder, "Where the tool goes, or already is", "DIR"),
        G_OPTION_ENTRY_NULL};
    if (!cve_parse(&options, &install_usage, TAKES_CONFIG, own, argv))
        return STATUS_WEIR_FAILED;

    const char *name = options.operands[0];
    const Driver *driver = driver_find(g_strcmp0(name, "njsscan") == 0 ? "nodejsscan" : name);
    g_autoptr(GPtrArray) names = driver_names();
    if (!name || options.operands[1])
        return cli_misuse(&install_usage, "expected one driver; 'weir cve tools' lists them");
    if (!driver)
        return cli_unknown(&install_usage, "driver", name, (const char *const *)names->pdata);
    if (!load_or_begin(&options))
        return STATUS_WEIR_FAILED;

    const Settings *settings = options.settings;
    json_object *old = get(settings->tools, driver->name);
    g_autofree char *weir = cve_own_path();
    g_autoptr(json_object) entry = install_entry(
        settings, driver, folder ? folder : get_text(get(old, "options"), "eslintDir"), weir);
    g_autoptr(WeirError) error = NULL;
    keep_settings(entry, old);
    if (!install_tool(settings, driver, entry, &error))
        return driver->install ? print_steps(driver, error) : cli_fail(error);
    if (!settings_write_tool(settings->file, driver->name, entry, &error))
        return cli_fail(error);
    printf("%s is ready, and is in %s. Next:\n  weir cve run --tool %s '*'\n", driver->name,
           shown(path_last_name(settings->file)), driver->name);
    return cve_finish(EXIT_SUCCESS);
}

int cve_tools(char **argv)
{
    g_auto(CveOptions) options = {0};
    if (!cve_parse(&options, &tools_usage, TAKES_CONFIG, NULL, argv) ||
        !cve_load_settings(&options))
        return STATUS_WEIR_FAILED;
    if (*options.operands)
        return cli_misuse(&tools_usage, "unexpected '%s'", *options.operands);

    puts(json_object_object_length(options.settings->tools)
             ? "Configured tools:"
             : "No tool is configured; 'weir cve init' or 'weir cve install DRIVER' adds some.");
    json_object_object_foreach(options.settings->tools, id, unused)
    {
        printf("- %s\n", shown(id));
    }
    puts("\nBuilt-in drivers, which --tool also takes by name:");
    for (const Driver *const *driver = drivers; *driver; driver++)
        printf("- %s: %s\n", (*driver)->name, (*driver)->purpose);
    return cve_finish(EXIT_SUCCESS);
}
