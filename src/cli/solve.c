#include <stdio.h>

#include "cli/job_options.h"
#include "cli/outputs.h"
#include "cli/places.h"
#include "flow/solve.h"
#include "flow/solver.h"
#include "policy/policy.h"
#include "policy/quantity.h"
#include "report/error.h"
#include "report/solving.h"

enum { DEFAULT_SECONDS = 60, DEFAULT_RUN_SECONDS = 10, MOST_SOLVER_SECONDS = 86400 };

static const uint64_t DEFAULT_MEMORY = 2ULL << 30;
static const double FIRST_LINE_MS = 5000, LONGEST_PAUSE_MS = 60000;

static const Usage usage = {
    .name = "solve",
    .operands = "--input FILE --out DIR [--] COMMAND [ARGUMENT...]",
    .summary = "For each branch that an input steers, write an input that goes the other way, run\n"
               "it, and say whether it did. @@ in the command stands for the input file; without\n"
               "it, the input is stdin. Every run is confined.",
    .examples = "Examples:\n"
                "  weir solve --input sample.bin --out others -- ./parser @@\n"
                "  weir solve --input sample.json --out others -o others.json -- jq .\n"
                "  weir solve --input sample.bin --out others --goals --solver cvc5 ./parser @@\n",
    .runs_a_command = true,
};

typedef struct {
    char *input;
    char *folder;
    char *time;
    char *timeout;
    char *memory;
    char *formula_memory;
    char *solver;
    char *solver_timeout;
    GStrv readable;
    gboolean goals;
    gboolean quiet;
} Flags;

static void flags_clear(Flags *flags)
{
    g_free(flags->input);
    g_free(flags->folder);
    g_free(flags->time);
    g_free(flags->timeout);
    g_free(flags->memory);
    g_free(flags->formula_memory);
    g_free(flags->solver);
    g_free(flags->solver_timeout);
    g_strfreev(flags->readable);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

static Solve *interruptible;

static void interrupt(int number G_GNUC_UNUSED)
{
    Solve *solve = g_atomic_pointer_get(&interruptible);

    if (solve)
        solve_interrupt(solve);
}

static void show_progress(const WeirReport *report, void *data)
{
    double ms = weir_report_outcome(report)->wall_ms, *due_ms = data;
    if (ms < *due_ms)
        return;

    g_autoptr(GString) text = g_string_new(NULL);
    words_append_count(text, (*report_solving(report))->inputs->len, "input");
    g_string_append(text, " after ");
    words_append_duration(text, ms);
    cli_say("%s; Ctrl-C stops and reports", text->str);
    *due_ms = ms + MIN(ms, LONGEST_PAUSE_MS);
}

static bool read_seconds(const char *flag, const char *text, double least, double most,
                         double *seconds)
{
    if (!job_options_seconds(&usage, flag, text, seconds))
        return false;
    if (*seconds >= least && *seconds <= most)
        return true;
    cli_misuse(&usage, "%s %s is out of range", flag, text);
    return false;
}

static bool read_times(const Flags *flags, SolveOptions *options)
{
    double solver_seconds = SOLVER_DEFAULT_TIMEOUT_MS / 1000.0;

    if (!read_seconds("--time", flags->time, 0, MOST_LIMIT_SECONDS, &options->seconds) ||
        !read_seconds("--timeout", flags->timeout, 0.001, MOST_LIMIT_SECONDS,
                      &options->run_seconds) ||
        !read_seconds("--solver-timeout", flags->solver_timeout, 0.001, MOST_SOLVER_SECONDS,
                      &solver_seconds))
        return false;
    options->solver_ms = (unsigned)(solver_seconds * 1000);
    return true;
}

static bool read_flags(const Flags *flags, SolveOptions *options)
{
    uint64_t *memory = &options->target.memory, cap = (uint64_t)FORMULA_MEMORY_DEFAULT << 20;

    if (!flags->input || !*flags->input)
        cli_misuse(&usage, "--input must name a file to start from");
    else if (!flags->folder || !*flags->folder)
        cli_misuse(&usage, "--out must name a folder for the new inputs");
    else if (flags->solver && !*flags->solver)
        cli_misuse(&usage, "--solver must name a program");
    else if (flags->memory && (!quantity_parse_size(flags->memory, memory) || !*memory))
        cli_misuse(&usage, "--memory takes " SIZE_FORM ", not '%s'", flags->memory);
    else if (flags->formula_memory && (!quantity_parse_size(flags->formula_memory, &cap) ||
                                       !(cap >> 20) || cap >> 20 > FORMULA_MEMORY_LIMIT))
        cli_misuse(&usage, "--formula-memory takes a size from 1M to %dM, not '%s'",
                   FORMULA_MEMORY_LIMIT, flags->formula_memory);
    else {
        options->formula_mib = cap >> 20;
        return read_times(flags, options);
    }
    return false;
}

static bool check_outputs(Outputs *outputs, const SolveOptions *options)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    g_strv_builder_addv(builder, (const char **)options->target.argv);
    g_strv_builder_add(builder, options->input);

    g_auto(GStrv) inputs = g_strv_builder_end(builder);
    return outputs_check(outputs, (const char *const *)inputs);
}

static int run_solve(const SolveOptions *options, Outputs *outputs)
{
    g_autoptr(WeirError) error = NULL;
    g_autoptr(Solve) solve = solve_new(options, &error);
    if (!solve)
        return cli_fail(error);
    /* Only now, since a report may go into the folder that has just been made. */
    if (!check_outputs(outputs, options))
        return STATUS_WEIR_FAILED;

    g_atomic_pointer_set(&interruptible, solve);
    cli_catch_interrupts(interrupt);
    bool is_done = solve_run(solve, &error);
    g_atomic_pointer_set(&interruptible, NULL);

    const WeirReport *report = solve_report(solve);
    bool has_results = is_done || (*report_solving(report))->inputs->len;
    bool is_written = !has_results || outputs_write(outputs, report, stderr);
    /* What held it back should not wait in a file. */
    for (size_t i = 0; i < weir_report_incomplete_count(report); i++) {
        if ((!has_results || outputs_are_files(outputs)) && !outputs_are_quiet(outputs))
            cli_say("%s", weir_report_incomplete(report, i));
    }
    if (!is_done)
        return cli_fail(error);
    return is_written ? weir_report_outcome(report)->limit != WEIR_LIMIT_NONE : STATUS_WEIR_FAILED;
}

int command_solve(char **argv)
{
    g_autoptr(Outputs) outputs = outputs_new();
    g_auto(Flags) flags = {0};
    const GOptionEntry own[] = {
        {"input", 0, 0, G_OPTION_ARG_FILENAME, &flags.input, "Start from this input", "FILE"},
        {"out", 0, 0, G_OPTION_ARG_FILENAME, &flags.folder, "Write the new inputs here", "DIR"},
        {"goals", 0, 0, G_OPTION_ARG_NONE, &flags.goals,
         "Also try keywords, and bad indices, lengths and divisors", NULL},
        {"time", 0, 0, G_OPTION_ARG_FILENAME, &flags.time,
         "Stop solving after this long (default 60; 0: never)", "SECONDS"},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &flags.timeout,
         "End one run after this long (default 10)", "SECONDS"},
        {"memory", 0, 0, G_OPTION_ARG_FILENAME, &flags.memory,
         "End one run above this much memory (default 2G)", "SIZE"},
        {"read", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.readable,
         "Let the program read this too", "PATH"},
        {"solver", 0, 0, G_OPTION_ARG_FILENAME, &flags.solver,
         "z3 (the default), cvc5, or a command line", "COMMAND"},
        {"solver-timeout", 0, 0, G_OPTION_ARG_FILENAME, &flags.solver_timeout,
         "Give up one question after this long (default 2)", "SECONDS"},
        {"formula-memory", 0, 0, G_OPTION_ARG_FILENAME, &flags.formula_memory,
         "Past this, values are concrete (default 256M)", "SIZE"},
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
    double due_ms = FIRST_LINE_MS;
    SolveOptions options = {
        .target = {.argv = (const char *const *)command,
                   .policy = policy,
                   .supervisor = supervisor,
                   .memory = DEFAULT_MEMORY},
        .input = flags.input,
        .folder = flags.folder,
        .solver = flags.solver,
        .seconds = DEFAULT_SECONDS,
        .run_seconds = DEFAULT_RUN_SECONDS,
        .goals = flags.goals,
        .progress = flags.quiet ? NULL : show_progress,
        .data = &due_ms,
    };
    for (char **path = flags.readable; path && *path; path++)
        weir_policy_allow_reading(policy, *path);
    if (!read_flags(&flags, &options))
        return STATUS_WEIR_FAILED;

    outputs_set_quiet(outputs, flags.quiet);
    return run_solve(&options, outputs);
}
