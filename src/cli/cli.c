#include "cli/cli.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "policy/nearest.h"

const char *cli_program = "weir";

void cli_say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    fprintf(stderr, "%s: %s\n", cli_program, line);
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

int cli_unknown(const Usage *usage, const char *what, const char *typed, const char *const *words)
{
    bool is_close = false;
    const char *nearest = nearest_word(typed, words, &is_close);

    if (is_close)
        return cli_misuse(usage, "unknown %s '%s'; did you mean '%s'?", what, typed, nearest);
    return cli_misuse(usage, "unknown %s '%s'", what, typed);
}

/* The long option that GLib's message about an unknown one may have meant, or NULL. */
static const char *guess_option(const char *message, const GOptionEntry *const *tables)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(0, NULL, true);
    const char *dashes = strchrnul(message, '-');
    const char *name = dashes + strspn(dashes, "-");
    g_autofree char *typed = g_strndup(name, strcspn(name, "="));
    bool is_close = false;

    g_ptr_array_add(names, "help");
    for (; *tables; tables++) {
        for (const GOptionEntry *entry = *tables; entry->long_name; entry++)
            g_ptr_array_add(names, (void *)entry->long_name);
    }

    const char *nearest = nearest_word(typed, (const char *const *)names->pdata, &is_close);
    return is_close ? nearest : NULL;
}

static void explain_failure(const Usage *usage, const GOptionEntry *const *tables, GError *error)
{
    bool is_unknown = g_error_matches(error, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION);
    const char *meant = is_unknown ? guess_option(error->message, tables) : NULL;

    error->message[0] = g_ascii_tolower(error->message[0]);
    if (meant)
        cli_misuse(usage, "%s; did you mean --%s?", error->message, meant);
    else
        cli_misuse(usage, "%s", error->message);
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
    for (size_t i = 0; tables[i]; i++)
        g_option_context_add_main_entries(context, tables[i], NULL);
    g_option_context_add_main_entries(context, help_option, NULL);

    int count = (int)g_strv_length(argv);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(context, &count, &argv, &error)) {
        explain_failure(usage, tables, error);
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

void cli_catch_interrupts(void (*handler)(int number))
{
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    struct sigaction hang_up;

    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN)
        sigaction(SIGHUP, &action, NULL);
}
