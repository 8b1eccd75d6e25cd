#include "cli/cve_options.h"

static const Usage usage = {
    .name = "cve",
    .operands = "COMMAND ...",
    .summary =
        "Measure which analysers find real vulnerabilities, and go quiet once they are fixed.\n"
        "The entries, configs, drivers and results are those of the OpenSSF CVE Benchmark.\n\n"
        "Commands:\n"
        "  init              Write a config and a few sample entries\n"
        "  install           Set up the tool behind a built-in driver\n"
        "  run               Run tools on both commits of each entry\n"
        "  report            Score the results, as a table, a page or a gate\n"
        "  export            Write entries and their results as one file\n"
        "  list              Print the selected entries\n"
        "  filter            Narrow a list of selectors from stdin\n"
        "  tools             List the configured tools and the built-in drivers\n"
        "  download-commits  Fetch the sources of entries\n"
        "  validate          Check files against the benchmark's schemas\n"
        "  driver            Be a driver for the benchmark's own runner\n\n"
        "Selectors: " SELECTOR_FORMS ",\n"
        "incomplete, or - for those on stdin.",
    .examples = "Example:\n"
                "  weir cve init\n"
                "  weir cve run --tool cppcheck --tool weir-hunt '*'\n"
                "  weir cve report '*'\n",
    .runs_a_command = true,
};

int command_cve(char **argv)
{
    static const char *const names[] = {
        "init",  "install",          "run",      "report", "export", "list", "filter",
        "tools", "download-commits", "validate", "driver", NULL};
    static int (*const commands[])(char **) = {cve_init,     cve_install,  cve_run,    cve_report,
                                               cve_export,   cve_list,     cve_filter, cve_tools,
                                               cve_download, cve_validate, cve_driver};

    /* The benchmark's wrapper takes this to rebuild itself first. */
    argv += g_strcmp0(argv[1], "--build") == 0;
    for (size_t i = 0; names[i]; i++) {
        if (g_strcmp0(argv[1], names[i]) == 0)
            return commands[i](argv + 1);
    }

    char **words = cli_parse(&usage, (const GOptionEntry *[]){NULL}, argv);
    if (!words)
        return STATUS_WEIR_FAILED;
    if (g_strcmp0(*words, "upload-commits") == 0)
        return cli_misuse(&usage, "upload-commits only served the benchmark's own archive");
    return *words ? cli_unknown(&usage, "command", *words, names)
                  : cli_misuse(&usage, "no command given; 'weir cve init' is the place to start");
}
