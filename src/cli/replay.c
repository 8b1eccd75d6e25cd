#include <inttypes.h>
#include <stdlib.h>

#include "cli/attend.h"
#include "cli/job_options.h"
#include "cli/replaying.h"
#include "policy/quantity.h"
#include "record/compare.h"
#include "record/store.h"
#include "report/error.h"
#include "report/words.h"
#include "sandbox/descriptor.h"

enum { STATUS_DIFFERED = 1, REFUSALS_NAMED = 5 };

static const Usage usage = {
    .name = "replay",
    .operands = "DIR",
    .summary = "Run a recorded program again, on a scratch copy of its recorded files and with no\n"
               "network, and say whether it took the same branches. Clocks, randomness and the\n"
               "order of threads are not replayed.",
    .examples = "Examples:\n"
                "  weir replay trace-output\n"
                "  weir replay --timeout 60 --memory 2G from-a-stranger\n"
                "  weir taint --file input.bin --replay trace-output\n",
};

typedef struct {
    char *timeout;
    char *memory;
} ReplayOptions;

static void replay_options_clear(ReplayOptions *options)
{
    g_free(options->timeout);
    g_free(options->memory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReplayOptions, replay_options_clear)

static bool apply_limits(const ReplayOptions *options, WeirPolicy *policy)
{
    if (options->memory && !quantity_parse_size(options->memory, &policy->memory)) {
        cli_misuse(&usage, "--memory takes " SIZE_FORM ", not '%s'", options->memory);
        return false;
    }
    return job_options_seconds(&usage, "--timeout", options->timeout, &policy->timeout);
}

/* What may explain a difference. */
static void mention_obstacles(const WeirReport *report)
{
    const WeirRefusal *refusal;
    const char *sentence;

    for (size_t i = 0; i < REFUSALS_NAMED && (refusal = weir_report_refusal(report, i)); i++) {
        g_autofree char *target = weir_printable(refusal->target);
        cli_say("a replay may not %s %s", refusal->action, target);
    }
    for (size_t i = 0; (sentence = weir_report_incomplete(report, i)); i++)
        cli_say("incomplete: %s", sentence);
}

static void mention_if_altered(const Recording *recording, const char *path, const char *data)
{
    g_autoptr(WeirError) error = NULL;
    AUTO_CLOSE int fd = data ? recording_open_file(recording, data, &error) : -1;
    g_autofree char *hash = fd < 0 ? NULL : store_hash(fd);
    if (!hash || g_str_equal(hash, basename(data)))
        return;

    g_autofree char *sentence =
        g_strdup_printf("%s, the copy of %s, no longer has that hash", data, path);
    g_autofree char *shown = weir_printable(sentence);
    cli_say("the recording was edited or damaged: %s", shown);
}

static bool check_input(const RecordedInput *input, void *recording, WeirError **error)
{
    (void)error;
    if (input->type == INPUT_FILE)
        mention_if_altered(recording, input->path, input->data);
    return true;
}

/* Hashing is slow, so it waits for a difference to explain. */
static void mention_altered_files(Recording *recording)
{
    g_autoptr(WeirError) error = NULL;

    mention_if_altered(recording, "stdin", recording->streams[STDIN_FILENO].data);
    if (!recording_read_inputs(recording, check_input, recording, &error))
        cli_fail(error);
}

/* Returns whether it ended as it did when recorded. */
static bool append_ending(GString *out, const Recording *recording, const WeirOutcome *outcome)
{
    WeirExit then = recording->exit;
    bool is_same = then.kind == outcome->exit.kind && then.value == outcome->exit.value;

    g_string_append(out, "the program ");
    words_append_outcome(out, outcome);
    g_string_append(out, is_same ? ", as when it was recorded" : "; when recorded, it ");
    if (!is_same)
        words_append_exit(out, then);
    return is_same || then.kind == WEIR_EXIT_UNKNOWN;
}

static int judge(Replaying *replaying, const Capture *capture, const WeirReport *report)
{
    Recording *recording = replaying->recording;
    const WeirOutcome *outcome = weir_report_outcome(report);
    const RecordedImage *first = recording->images->len ? recording->images->pdata[0] : NULL;
    g_autoptr(GString) ending = g_string_new(NULL);
    bool ended_alike = append_ending(ending, recording, outcome);
    g_autoptr(WeirError) error = NULL;
    g_auto(Comparison) found = {.is_partial = outcome->limit != WEIR_LIMIT_NONE};
    int status = ended_alike ? EXIT_SUCCESS : STATUS_DIFFERED;

    mention_obstacles(report);
    cli_say("%s", ending->str);
    if (found.is_partial)
        status = outcome->limit == WEIR_LIMIT_TIME ? STATUS_TIME_OUT : STATUS_OVER_LIMIT;
    if (!first || !first->trace) {
        cli_say("the recording has no trace to compare the control flow with");
        return status;
    }
    if (capture_failure(capture))
        return cli_fail(capture_failure(capture));
    if (!compare_runs(recording, capture, stage_private_folder(replaying->stage), &found, &error))
        return cli_fail(error);
    if (found.difference) {
        cli_say("control flow differed %s", found.difference);
        mention_altered_files(recording);
        return found.is_partial ? status : STATUS_DIFFERED;
    }

    g_autoptr(GString) extent = g_string_new(NULL);
    words_append_count(extent, found.blocks, "block");
    words_append_count(g_string_append(extent, " in "), found.threads, "thread");
    words_append_count(g_string_append(extent, " of "), found.images, "image");
    cli_say("control flow matched%s: %s", found.is_partial ? " as far as both runs went" : "",
            extent->str);
    return status;
}

static int replay(const char *directory, WeirPolicy *policy, Outputs *reports)
{
    g_auto(Replaying) replaying = {0};
    outputs_set_quiet(reports, true);
    if (!replaying_check_outputs(directory, reports) ||
        !replaying_begin(&replaying, directory, policy))
        return STATUS_WEIR_FAILED;

    const Recording *recording = replaying.recording;
    CaptureOptions options = {
        .directory = stage_private_folder(replaying.stage),
        .has_snapshot_address = recording->has_snapshot_address,
        .snapshot_address = recording->snapshot_address,
        .snapshot_api = recording->snapshot_api,
    };
    g_autoptr(Capture) capture = capture_attach(replaying.spec, &options);
    g_autoptr(WeirError) error = NULL;

    weir_spec_set_policy(replaying.spec, policy, WEIR_MODE_ENFORCE);
    g_autoptr(WeirRun) run = attend_silently(replaying.spec, NULL, &error);
    if (!replaying_end(&replaying))
        return STATUS_WEIR_FAILED;
    if (!run)
        return cli_fail(error);

    int status = judge(&replaying, capture, weir_run_report(run));
    return outputs_write(reports, weir_run_report(run), stderr) ? status : STATUS_WEIR_FAILED;
}

int command_replay(char **argv)
{
    g_auto(ReplayOptions) options = {0};
    g_autoptr(Outputs) reports = outputs_new();
    const GOptionEntry own[] = {
        job_options_timeout(&options.timeout),
        {"memory", 0, 0, G_OPTION_ARG_FILENAME, &options.memory,
         "Kill the tree if it uses more, and exit with 137", "SIZE"},
        G_OPTION_ENTRY_NULL,
    };
    char **operands =
        cli_parse(&usage, (const GOptionEntry *[]){outputs_options(reports), own, NULL}, argv);
    if (!operands)
        return STATUS_WEIR_FAILED;
    if (!operands[0] || operands[1])
        return cli_misuse(&usage, "name one recording");

    g_autoptr(WeirPolicy) policy = weir_policy_new();
    return apply_limits(&options, policy) ? replay(operands[0], policy, reports)
                                          : STATUS_WEIR_FAILED;
}
