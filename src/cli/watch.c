#include <string.h>

#include "cli/attend.h"
#include "cli/cli.h"
#include "sandbox/spec.h"

static const Usage usage = {
    .name = "watch",
    .operands = "[--] COMMAND [ARGUMENT...]",
    .summary = "Run a command unchanged, and report what it read, wrote, looked for, listed,\n"
               "started and connected to. Without -o, a summary goes to stderr.",
    .examples = "Examples:\n"
                "  weir watch -- make -j2\n"
                "  weir watch -o run.json --exclude /usr -- python3 setup.py build\n"
                "  weir watch -o site.d --target site.html -- ./render site.md site.html\n",
    .runs_a_command = true,
};

/* Takes NULL as an option that was not given. The library checks the range. */
static bool set_seconds(WeirSpec *spec, void (*set)(WeirSpec *, double), const char *option,
                        const char *text)
{
    if (!text)
        return true;

    char *end = NULL;
    double seconds = g_ascii_strtod(text, &end);
    if (end == text || *end) {
        cli_misuse(&usage, "%s takes a number of seconds, not '%s'", option, text);
        return false;
    }
    set(spec, seconds);
    return true;
}

static void add_spare_rule(WeirSpec *spec, const char *rule)
{
    const char *colon = strchrnul(rule, ':');
    g_autofree char *name = g_strndup(rule, colon - rule);

    weir_spec_spare(spec, name, *colon ? colon + 1 : NULL, false);
}

int command_watch(char **argv)
{
    g_autoptr(Outputs) outputs = outputs_new();
    g_auto(GStrv) spared = NULL;
    g_auto(GStrv) excluded = NULL;
    g_autofree char *grace = NULL;
    g_autofree char *timeout = NULL;
    gboolean no_children = false;
    const GOptionEntry options[] = {
        {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &excluded,
         "Leave a path, and all below it, out (repeatable)", "PATH"},
        {"no-children", 0, 0, G_OPTION_ARG_NONE, &no_children,
         "Report the command's own process only", NULL},
        {"spare", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &spared,
         "Leave a server running and unobserved (repeatable)", "NAME[:TEXT]"},
        {"grace", 0, 0, G_OPTION_ARG_FILENAME, &grace,
         "How long children may outlive the command (default 1)", "SECONDS"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout,
         "Kill the tree after this long, and exit with 124", "SECONDS"},
        G_OPTION_ENTRY_NULL,
    };

    char **command =
        cli_parse(&usage, (const GOptionEntry *[]){outputs_options(outputs), options, NULL}, argv);
    if (!command)
        return STATUS_WEIR_FAILED;
    if (!*command)
        return cli_misuse(&usage, "no command to watch");

    g_autoptr(WeirSpec) spec = weir_spec_new((const char *const *)command);
    weir_spec_set_report_children(spec, !no_children);
    for (char **path = excluded; path && *path; path++)
        weir_spec_exclude(spec, *path);
    for (char **rule = spared; rule && *rule; rule++)
        add_spare_rule(spec, *rule);
    if (!set_seconds(spec, weir_spec_set_grace, "--grace", grace) ||
        !set_seconds(spec, weir_spec_set_timeout, "--timeout", timeout) ||
        !outputs_check(outputs, (const char *const *)command))
        return STATUS_WEIR_FAILED;
    return attend(spec, outputs);
}
