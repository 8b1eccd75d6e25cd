#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/job_options.h"
#include "cli/outputs.h"
#include "cli/places.h"
#include "flow/hunt.h"
#include "policy/policy.h"
#include "policy/quantity.h"
#include "report/error.h"
#include "report/flow_words.h"
#include "report/layout.h"
#include "report/report.h"
#include "report/words.h"

enum { DEFAULT_SECONDS = 60, DEFAULT_RUN_SECONDS = 2, MOST_JOBS = 1024 };

static const uint64_t DEFAULT_MEMORY = 1ULL << 30;
static const gint64 REDRAW_PAUSE = 250 * G_TIME_SPAN_MILLISECOND;
static const gint64 FIRST_LINE_PAUSE = 10 * G_TIME_SPAN_SECOND;

static const Usage usage = {
    .name = "hunt",
    .operands = "--seeds DIR --out DIR [--] COMMAND [ARGUMENT...]",
    .summary = "Search for inputs that make a program fault, starting from harmless ones, and\n"
               "report each fault with its line and a file that reproduces it. @@ in the command\n"
               "stands for the input file; without it, the input is stdin. Every run is confined.\n"
               "The exit status is 1 if there is a finding.",
    .examples = "Examples:\n"
                "  weir hunt --seeds samples --out found -- ./parser @@\n"
                "  weir hunt --seeds samples --out found --time 300 -o found.sarif -- ./filter\n"
                "  weir hunt --seeds samples --out afl-out/weir --time 0 -- ./parser @@\n",
    .runs_a_command = true,
};

typedef struct {
    char *seeds;
    char *folder;
    char *time;
    char *jobs;
    char *timeout;
    char *memory;
    char *solver;
    GStrv readable;
    gboolean first;
    gboolean no_solver;
    gboolean quiet;
} Flags;

static void flags_clear(Flags *flags)
{
    g_free(flags->seeds);
    g_free(flags->folder);
    g_free(flags->time);
    g_free(flags->jobs);
    g_free(flags->timeout);
    g_free(flags->memory);
    g_free(flags->solver);
    g_strfreev(flags->readable);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

/* What has been said so far. */
typedef struct {
    bool redraws;
    bool has_line; /* a status line that the next output must erase */
    gint64 started;
    gint64 due;
} Display;

static Hunt *interruptible;

static void interrupt(int number G_GNUC_UNUSED)
{
    Hunt *hunt = g_atomic_pointer_get(&interruptible);

    if (hunt)
        hunt_interrupt(hunt);
}

static void erase_line(Display *display)
{
    if (display->has_line)
        fputs("\r\033[K", stderr);
    display->has_line = false;
}

static void announce_findings(Display *display, const WeirReport *report, GHashTable *announced)
{
    const WeirFinding *finding;
    g_auto(Places) places;

    places_init(&places, weir_report_outcome(report)->cwd);
    for (size_t i = 0; (finding = weir_report_finding(report, i)); i++) {
        g_autoptr(GString) text = g_string_new(rule_words.names[finding->rule]);
        g_string_append(text, " at ");
        words_append_location(text, finding->location, &places);
        if (g_hash_table_add(announced, g_strdup(text->str))) {
            erase_line(display);
            cli_say("found %s", text->str);
        }
    }
}

static void show_status(Display *display, const WeirReport *report)
{
    const WeirSearch *search = weir_report_search(report);
    double ms = weir_report_outcome(report)->wall_ms;
    g_autoptr(GString) text = g_string_new(NULL);
    struct winsize window = {0};

    words_append_duration(text, ms);
    g_string_append(text, ", ");
    words_append_grouped(text, search->runs);
    g_string_append(text, " runs (");
    words_append_grouped(text, (uint64_t)((double)search->runs * 1000 / ms));
    g_string_append(text, "/s), ");
    words_append_count(text, search->edges, "edge");
    g_string_append(text, ", ");
    words_append_count(text, search->inputs, "input");
    g_string_append(text, ", ");
    words_append_count(text, weir_report_finding_count(report), "finding");
    if (!display->redraws) {
        cli_say("%s", text->str);
        return;
    }
    /* A line that wrapped could not be drawn over. */
    ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
    fprintf(stderr, "\r%.*s\033[K", (window.ws_col ?: SCREEN_COLUMNS) - 1, text->str);
    display->has_line = true;
}

/* A terminal gets one line that is redrawn, and a log gets lines that come ever more rarely. */
static void attend_hunt(Hunt *hunt, bool quiet)
{
    g_autoptr(GHashTable) announced = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Display display = {.started = g_get_monotonic_time()};

    display.redraws = isatty(STDERR_FILENO) && g_strcmp0(getenv("TERM"), "dumb") != 0;
    display.due = display.started + (display.redraws ? REDRAW_PAUSE : FIRST_LINE_PAUSE);
    for (bool is_over = false; !is_over;) {
        is_over = hunt_attend(hunt);
        if (quiet)
            continue;

        g_autoptr(WeirReport) report = hunt_report(hunt);
        gint64 now = g_get_monotonic_time();
        announce_findings(&display, report, announced);
        if (now < display.due || is_over)
            continue;
        show_status(&display, report);
        display.due =
            now + (display.redraws ? REDRAW_PAUSE : MIN(now - display.started, G_TIME_SPAN_MINUTE));
    }
    erase_line(&display);
}

static unsigned usable_cores(void)
{
    cpu_set_t cores;

    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores)
                                                           : g_get_num_processors();
}

static bool read_seconds(const char *flag, const char *text, bool may_be_zero, double *seconds)
{
    if (!job_options_seconds(&usage, flag, text, seconds))
        return false;
    if ((*seconds > 0 || (may_be_zero && *seconds == 0)) && *seconds <= MOST_LIMIT_SECONDS)
        return true;
    cli_misuse(&usage, "%s %s is out of range", flag, text);
    return false;
}

static bool read_flags(const Flags *flags, HuntOptions *options)
{
    uint32_t jobs = usable_cores();
    uint64_t *memory = &options->target.memory;

    if (!flags->seeds || !*flags->seeds)
        cli_misuse(&usage, "--seeds must name a folder of harmless inputs");
    else if (!flags->folder || !*flags->folder)
        cli_misuse(&usage, "--out must name a folder for the results");
    else if (flags->jobs &&
             (!quantity_parse_count(flags->jobs, &jobs) || !jobs || jobs > MOST_JOBS))
        cli_misuse(&usage, "--jobs takes a number from 1 to %d, not '%s'", MOST_JOBS, flags->jobs);
    else if (flags->memory && (!quantity_parse_size(flags->memory, memory) || !*memory))
        cli_misuse(&usage, "--memory takes " SIZE_FORM ", not '%s'", flags->memory);
    else {
        options->jobs = jobs;
        return read_seconds("--time", flags->time, true, &options->seconds) &&
               read_seconds("--timeout", flags->timeout, false, &options->run_seconds);
    }
    return false;
}

static int run_hunt(const HuntOptions *options, Outputs *outputs)
{
    g_autoptr(WeirError) error = NULL;
    g_autoptr(Hunt) hunt = hunt_start(options, &error);
    if (!hunt)
        return cli_fail(error);
    /* Only now, since a report may go into the folder that the hunt has just made. */
    if (!outputs_check(outputs, hunt_inputs(hunt)))
        return STATUS_WEIR_FAILED;

    g_atomic_pointer_set(&interruptible, hunt);
    cli_catch_interrupts(interrupt);
    attend_hunt(hunt, outputs_are_quiet(outputs));
    g_atomic_pointer_set(&interruptible, NULL);

    g_autoptr(WeirReport) report = hunt_report(hunt);
    const WeirError *failure = hunt_failure(hunt);
    bool has_findings = weir_report_finding_count(report) > 0;
    bool is_told = !outputs_are_files(outputs) && (!failure || has_findings);
    bool is_written =
        !(is_told || outputs_are_files(outputs)) || outputs_write(outputs, report, stderr);
    /* What holds a hunt back should not wait in a file. */
    for (size_t i = 0; !is_told && i < weir_report_incomplete_count(report); i++) {
        const char *sentence = weir_report_incomplete(report, i);
        if (!outputs_are_quiet(outputs) && !g_str_has_prefix(sentence, HUNT_FAILED))
            cli_say("%s", sentence);
    }
    if (failure)
        return cli_fail(failure);
    return is_written ? has_findings : STATUS_WEIR_FAILED;
}

int command_hunt(char **argv)
{
    g_autoptr(Outputs) outputs = outputs_new();
    g_auto(Flags) flags = {0};
    const GOptionEntry own[] = {
        {"seeds", 0, 0, G_OPTION_ARG_FILENAME, &flags.seeds, "Start from the inputs in this folder",
         "DIR"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &flags.folder,
         "Keep the results here, and resume from them", "DIR"},
        {"time", 0, 0, G_OPTION_ARG_FILENAME, &flags.time,
         "Stop after this long (default 60; 0: at Ctrl-C)", "SECONDS"},
        {"first", 0, 0, G_OPTION_ARG_NONE, &flags.first, "Stop at the first finding", NULL},
        {"jobs", 0, 0, G_OPTION_ARG_FILENAME, &flags.jobs, "Use this many cores (default all)",
         "N"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &flags.timeout,
         "End one run after this long (default 2)", "SECONDS"},
        {"memory", 0, 0, G_OPTION_ARG_FILENAME, &flags.memory,
         "End one run above this much memory (default 1G)", "SIZE"},
        {"read", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.readable,
         "Let the program read this too", "PATH"},
        {"solver", 0, 0, G_OPTION_ARG_FILENAME, &flags.solver,
         "z3 (the default), cvc5, or a command line", "COMMAND"},
        {"no-solving", 0, 0, G_OPTION_ARG_NONE, &flags.no_solver, "Only mutate", NULL},
        {"quiet", 0, 0, G_OPTION_ARG_NONE, &flags.quiet, "Show no progress and no summary", NULL},
        outputs_options(outputs)[0],
        G_OPTION_ENTRY_NULL,
    };

    char **command = cli_parse(&usage, (const GOptionEntry *[]){own, NULL}, argv);
    if (!command)
        return STATUS_WEIR_FAILED;
    if (!*command)
        return cli_misuse(&usage, "no command to run");

    g_autoptr(WeirPolicy) policy = weir_policy_new();
    g_autofree char *supervisor = cli_supervisor_path();
    HuntOptions options = {
        .target = {.argv = (const char *const *)command,
                   .policy = policy,
                   .supervisor = supervisor,
                   .memory = DEFAULT_MEMORY},
        .seeds = flags.seeds,
        .folder = flags.folder,
        .solver = flags.solver,
        .no_solving = flags.no_solver,
        .stop_at_first = flags.first,
        .seconds = DEFAULT_SECONDS,
        .run_seconds = DEFAULT_RUN_SECONDS,
    };
    for (char **path = flags.readable; path && *path; path++)
        weir_policy_allow_reading(policy, *path);
    if (!read_flags(&flags, &options))
        return STATUS_WEIR_FAILED;

    outputs_set_quiet(outputs, flags.quiet);
    return run_hunt(&options, outputs);
}
