#include "cli/record_summary.h"

#include "cli/cli.h"
#include "record/call_tree.h"
#include "report/error.h"
#include "report/words.h"

enum { LAST_CALLS = 12, CRASHES_SHOWN = 3, ARCUS_THREAD_LIMIT = 65535 };

/* ARCUS's decoder unpacks a log from its start for each item. This much takes it about a minute. */
#define SLOW_UNPACKED_BYTES 2e10

static void append_size(GString *out, uint64_t bytes)
{
    g_autofree char *spelled = g_format_size(bytes);

    g_string_replace(g_string_append(out, spelled), "\u00a0", " ", 0);
}

static void say_contents(const Manifest *manifest, const char *name)
{
    g_autoptr(GString) line = g_string_new(NULL);
    const WeirOutcome *outcome = weir_report_outcome(manifest->report);
    CapturedState state = capture_state(manifest->capture);
    const CapturedImage *image;
    size_t traces = 0;
    uint64_t trace_bytes = 0;

    for (size_t i = 0; (image = capture_image(manifest->capture, i)); i++) {
        traces += image->trace != NULL;
        trace_bytes += image->packed_bytes;
    }
    words_append_outcome(g_string_append(line, "the command "), outcome);
    words_append_for_shell(g_string_append(line, "; recorded in "), name);
    words_append_count(g_string_append(line, ": "), traces, "trace");
    if (traces) {
        append_size(g_string_append(line, " ("), trace_bytes);
        g_string_append_c(line, ')');
    }
    words_append_count(g_string_append(line, ", "), state.has_snapshot + state.api_snapshots,
                       "snapshot");
    words_append_count(g_string_append(line, ", "), manifest->saved->file_count, "file");
    append_size(g_string_append(line, " ("), manifest->saved->file_bytes);
    cli_say("%s)%s", line->str, manifest->saved->stdin_data ? " and stdin" : "");
    cli_say("the recording is private to you, since it holds the environment and those contents; "
            "see --drop-env and --exclude");
}

static const WeirProcess *process_of(const WeirReport *report, const CapturedImage *image)
{
    for (size_t i = weir_report_process_count(report); i-- > 0;) {
        if (weir_report_process(report, i)->pid == image->pid)
            return weir_report_process(report, i);
    }
    return NULL;
}

/* A child that a broken pipe or its parent has ended is routine. */
static bool is_worth_showing(const WeirProcess *process, bool is_main)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS};

    if (!process || process->exit.kind != WEIR_EXIT_SIGNAL)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(faults); i++)
        is_main |= process->exit.value == faults[i];
    return is_main;
}

static void say_last_calls(const char *directory, const CapturedImage *image, WeirExit exit)
{
    g_autofree char *trace = g_build_filename(directory, image->trace, NULL);
    g_autofree char *program = weir_printable(basename(image->path));
    g_autoptr(WeirError) error = NULL;
    g_auto(GStrv) lines = calls_last(directory, trace, image->last_thread, LAST_CALLS, &error);
    g_autoptr(GString) ending = g_string_new(NULL);

    words_append_exit(ending, exit);
    cli_say("the last calls before %s (image %s, thread %u) %s:", program, image->name,
            image->last_thread, ending->str);
    for (char **line = lines; line && *line; line++)
        fprintf(stderr, "  %s\n", *line);
    if (error)
        cli_fail(error);
}

static void say_crashes(const Manifest *manifest, const char *directory)
{
    const CapturedImage *main = capture_image(manifest->capture, 0);
    const CapturedImage *image;
    unsigned shown = 0;

    for (size_t i = 0; shown < CRASHES_SHOWN && (image = capture_image(manifest->capture, i));
         i++) {
        if (!image->trace || image->end == IMAGE_EXITED || image->end == IMAGE_EXECUTED)
            continue;
        const WeirProcess *process = process_of(manifest->report, image);
        if (is_worth_showing(process, image->pid == main->pid)) {
            say_last_calls(directory, image, process->exit);
            shown++;
        }
    }
}

static const char *limit_passed(const CapturedImage *main)
{
    if (main->went_deep)
        return "calls nest about 500 deep or more, which crashes ARCUS's decoder";
    if (main->threads->len >= ARCUS_THREAD_LIMIT)
        return "there are 65535 threads or more, which crashes ARCUS's decoder";
    if (main->replaced_code)
        return "code was replaced after it had run, which ARCUS's decoder may get wrong";
    if ((double)main->items * (double)main->plain_bytes / 2 > SLOW_UNPACKED_BYTES)
        return "the trace is long, and ARCUS's decoder takes quadratic time over a gzip file";
    return NULL;
}

static void say_limits(const Manifest *manifest)
{
    const CapturedImage *main = capture_image(manifest->capture, 0);
    if (!main || !main->trace)
        return;

    const char *limit = manifest->options->main_is_aside ? NULL : limit_passed(main);
    if (main->bits != 64)
        cli_say("warning: ARCUS reads only the traces of 64-bit programs");
    else if (limit)
        cli_say("warning: %s; for ARCUS, record with --format perf", limit);
    if (main->threads->len > 1)
        cli_say("the trace has %u threads; give ARCUS's analysis --pid %u", main->threads->len,
                capture_state(manifest->capture).snapshot_thread);
    if (main->end == IMAGE_EXECUTED)
        cli_say("the main trace ends where its program executed another; --wait-exec NAME makes "
                "that the main one");
}

void record_summary(const Manifest *manifest, const char *name, const char *directory, bool quiet)
{
    const char *sentence;

    if (!quiet) {
        say_contents(manifest, name);
        say_crashes(manifest, directory);
    }
    say_limits(manifest);
    for (size_t i = 0; (sentence = weir_report_incomplete(manifest->report, i)); i++)
        cli_say("incomplete: %s", sentence);
    for (guint i = 0; i < manifest->gaps->len; i++)
        cli_say("incomplete: %s", (const char *)manifest->gaps->pdata[i]);
}
