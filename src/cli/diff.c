#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "report/diff.h"
#include "report/diff_moves.h"
#include "report/error.h"
#include "report/report.h"
#include "report/words.h"

static const Usage usage = {
    .name = "diff",
    .operands = "OLD.json NEW.json",
    .summary = "Show the paths, programs, addresses and findings that only one of two runs has.\n"
               "Pids, times, temporary names and a moved checkout make no difference.\n"
               "Exits with 1 if there is one.",
    .examples =
        "Examples:\n"
        "  weir diff before.json after.json\n"
        "  weir diff --only-new --ignore '*.pyc' --moved zlib-1.2=zlib-1.3 old.json new.json\n",
};

typedef struct {
    GStrv ignored;
    GStrv moved;
    gboolean only_new;
} DiffOptions;

static void diff_options_clear(DiffOptions *options)
{
    g_strfreev(options->ignored);
    g_strfreev(options->moved);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DiffOptions, diff_options_clear)

static bool check_options(const DiffOptions *options)
{
    for (char **move = options->moved; move && *move; move++) {
        const char *equals = strchr(*move, '=');
        if (!equals || equals == *move || !equals[1]) {
            cli_misuse(&usage, "--moved takes OLD=NEW, two paths, not '%s'", *move);
            return false;
        }
    }
    if (options->ignored && g_strv_contains((const char *const *)options->ignored, "")) {
        cli_misuse(&usage, "--ignore needs a pattern that is not empty");
        return false;
    }
    return true;
}

static char *path_in_run(const char *path, const WeirReport *report)
{
    g_autofree char *cwd = g_canonicalize_filename(weir_report_outcome(report)->cwd, "/");

    return g_canonicalize_filename(path, cwd);
}

static GPtrArray *list_moves(char **given, const WeirReport *const reports[2])
{
    GPtrArray *moves = moves_find(reports[0], reports[1]);

    for (; given && *given; given++) {
        g_auto(GStrv) paths = g_strsplit(*given, "=", 2);
        g_autofree char *from = path_in_run(paths[0], reports[0]);
        g_autofree char *to = path_in_run(paths[1], reports[1]);
        moves_add(moves, from, to);
    }
    return moves;
}

/* A run that failed early, or was not seen whole, lacks things for no reason of its own. */
static void warn_of_doubts(char **names, const WeirReport *const reports[2])
{
    const WeirOutcome *old = weir_report_outcome(reports[0]);
    const WeirOutcome *new = weir_report_outcome(reports[1]);

    if (old->exit.kind != new->exit.kind || old->exit.value != new->exit.value) {
        g_autoptr(GString) line = g_string_new("the old run ");
        words_append_exit(line, old->exit);
        g_string_append(line, ", and the new one ");
        words_append_exit(line, new->exit);
        cli_say("%s", line->str);
    }
    for (size_t side = 0; side < 2; side++) {
        g_autofree char *name = weir_printable(names[side]);
        const char *sentence;
        for (size_t i = 0; (sentence = weir_report_incomplete(reports[side], i)); i++)
            cli_say("%s is incomplete: %s", name, sentence);
    }
}

int command_diff(char **argv)
{
    g_auto(DiffOptions) options = {0};
    const GOptionEntry entries[] = {
        {"only-new", 0, 0, G_OPTION_ARG_NONE, &options.only_new, "Leave out what has vanished",
         NULL},
        {"ignore", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.ignored,
         "Leave out the names that match, and all below them (repeatable)", "PATTERN"},
        {"moved", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.moved,
         "The old run's path OLD is the new run's NEW (repeatable)", "OLD=NEW"},
        G_OPTION_ENTRY_NULL,
    };
    char **names = cli_parse(&usage, (const GOptionEntry *[]){entries, NULL}, argv);
    if (!names || !check_options(&options))
        return STATUS_WEIR_FAILED;
    if (g_strv_length(names) != 2)
        return cli_misuse(&usage, "give two JSON reports, the old one first");

    g_autoptr(WeirError) error = NULL;
    g_autoptr(WeirReport) old = weir_report_load(names[0], &error);
    g_autoptr(WeirReport) new = old ? weir_report_load(names[1], &error) : NULL;
    if (!new)
        return cli_fail(error);

    const WeirReport *const reports[] = {old, new};
    g_autoptr(GPtrArray) moves = list_moves(options.moved, reports);
    g_autoptr(GArray) differences = diff_reports(reports, moves);
    size_t counts[2] = {0};
    diff_write(reports, differences,
               (DiffFilter){(const char *const *)options.ignored, options.only_new}, stdout,
               counts);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_say("cannot write the differences: %s", g_strerror(errno));
        return STATUS_WEIR_FAILED;
    }

    warn_of_doubts(names, reports);
    if (!counts[0] && !counts[1]) {
        cli_say(options.only_new ? "nothing is new" : "no difference");
        return EXIT_SUCCESS;
    }
    if (options.only_new)
        cli_say("%zu new", counts[1]);
    else
        cli_say("%zu new, %zu vanished", counts[1], counts[0]);
    return EXIT_FAILURE;
}
