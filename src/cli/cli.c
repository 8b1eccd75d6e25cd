#include "cli/cli.h"

#include <stdio.h>
#include <stdlib.h>

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    fprintf(stderr, "weir: %s\n", line);
}

int cli_fail(const WeirError *error)
{
    cli_say("%s", error->message);
    return STATUS_WEIR_FAILED;
}

int cli_misuse(const Usage *usage, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *problem = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *shown = weir_printable(problem);
    if (usage)
        cli_say("%s (see 'weir %s --help')", shown, usage->name);
    else
        cli_say("%s (see 'weir --help')", shown);
    return STATUS_WEIR_FAILED;
}

char **cli_parse(const Usage *usage, const GOptionEntry *const *tables, char **argv)
{
    g_autofree char *program = g_strconcat("weir ", usage->name, NULL);
    g_set_prgname(program);

    g_autoptr(GOptionContext) context = g_option_context_new(usage->operands);
    g_option_context_set_summary(context, usage->summary);
    g_option_context_set_description(context, usage->examples);
    g_option_context_set_strict_posix(context, usage->runs_a_command);

    /* GLib's own --help also takes a command's "-h", and its text depends on the locale. */
    gboolean help = false;
    const GOptionEntry help_option[] = {
        {"help", 'h', 0, G_OPTION_ARG_NONE, &help, "Show this help", NULL},
        G_OPTION_ENTRY_NULL,
    };
    g_option_context_set_help_enabled(context, false);
    for (; *tables; tables++)
        g_option_context_add_main_entries(context, *tables, NULL);
    g_option_context_add_main_entries(context, help_option, NULL);

    int count = (int)g_strv_length(argv);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &count, &argv, &error)) {
        error->message[0] = g_ascii_tolower(error->message[0]);
        cli_misuse(usage, "%s", error->message);
        return NULL;
    }
    if (help) {
        g_autofree char *text = g_option_context_get_help(context, true, NULL);
        g_autoptr(GString) plain = g_string_new(text);
        g_string_replace(plain, "\u2026", "...", 1);
        fputs(plain->str, stdout);
        exit(EXIT_SUCCESS);
    }

    argv[count] = NULL;
    /* GLib leaves the separator in place when an operand starts with a dash. */
    return g_strcmp0(argv[1], "--") == 0 ? argv + 2 : argv + 1;
}
