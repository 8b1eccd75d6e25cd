#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "policy/canonical.h"
#include "record/call_tree.h"
#include "record/drcov.h"
#include "record/timeline.h"
#include "report/error.h"
#include "report/printable.h"
#include "report/replace.h"

enum { STATUS_DAMAGED = 1, MOST_THREADS_LISTED = 1 << 16, STDOUT_BUFFER_BYTES = 64 * 1024 };

static const Usage usage = {
    .name = "decode",
    .operands = "DIR|TRACE",
    .summary = "Read the control flow of a recording, or of a Griffin or perf trace. With none of\n"
               "the first five options, list its processes and threads.",
    .examples = "Examples:\n"
                "  weir decode --calls --depth 6 trace-output\n"
                "  weir decode --blocks --thread 1 trace-output | sort | uniq -c | sort -rn\n"
                "  weir decode --all --drcov run.drcov --perfetto run.json trace-output\n"
                "  weir decode --count last.griffin.gz\n",
};

typedef struct {
    gboolean blocks;
    gboolean count;
    gboolean calls;
    gboolean all;
    char *drcov;
    char *perfetto;
    char *image;
    gint64 thread; /* or -1 */
    int depth;
} DecodeOptions;

static void decode_options_clear(DecodeOptions *options)
{
    g_free(options->drcov);
    g_free(options->perfetto);
    g_free(options->image);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(DecodeOptions, decode_options_clear)

typedef struct {
    const DecodeOptions *options;
    const char *operand;
    Recording *recording; /* for a lone trace, the one that it lies in, or NULL */
    GPtrArray *images;    /* those that were chosen; NULL for a lone trace */
    bool lists_threads;
    Drcov *drcov;
    Timeline *timeline;
    uint64_t blocks;
    bool met_thread;
    int status;
} Job;

typedef struct {
    uint64_t id;
    uint64_t blocks;
    uint64_t instructions;
} Tally;

static void fail(Job *job, const WeirError *error, int status)
{
    fflush(stdout);
    cli_fail(error);
    job->status = MAX(job->status, status);
}

static void print_address(uint64_t address)
{
    char line[2 * sizeof address + 1];
    char *start = line + sizeof line;

    *--start = '\n';
    do
        *--start = "0123456789abcdef"[address % 16];
    while (address /= 16);
    fwrite_unlocked(start, 1, line + sizeof line - start, stdout);
}

static void list_threads(Job *job, Decoder *decoder)
{
    g_autoptr(GPtrArray) tallies = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_id = g_hash_table_new(g_int64_hash, g_int64_equal);
    Tally *tally = NULL;

    for (Step step; decoder_next(decoder, &step);) {
        if (!tally || tally->id != step.thread)
            tally = g_hash_table_lookup(by_id, &step.thread);
        if (!tally && tallies->len == MOST_THREADS_LISTED)
            continue;
        if (!tally) {
            tally = g_memdup2(&(Tally){.id = step.thread}, sizeof *tally);
            g_ptr_array_add(tallies, tally);
            g_hash_table_insert(by_id, &tally->id, tally);
        }
        tally->blocks += step_is_block(&step);
        tally->instructions += step.instructions;
    }
    for (guint i = 0; i < tallies->len; i++) {
        tally = tallies->pdata[i];
        printf("  thread %" PRIu64 ": %" PRIu64 " blocks", tally->id, tally->blocks);
        printf(tally->instructions ? ", %" PRIu64 " instructions\n" : "\n", tally->instructions);
    }
    job->met_thread |= tallies->len > 0;
}

static void walk(Job *job, Decoder *decoder, const char *title, const char *path)
{
    const DecodeOptions *options = job->options;
    bool needs_stacks = options->calls || job->timeline;
    g_autoptr(Stacks) stacks = needs_stacks ? stacks_new(decoder) : NULL;
    g_autoptr(CallTree) tree =
        options->calls ? call_tree_new(stacks, stdout, options->depth) : NULL;
    g_autoptr(WeirError) error = NULL;
    Step step;
    bool more = decoder_next(decoder, &step);

    job->met_thread |= more;
    if (job->timeline)
        timeline_add_process(job->timeline, stacks, title);
    if (job->drcov)
        drcov_begin(job->drcov, decoder);
    if (more && step.arrival == ARRIVAL_LISTED && (stacks || job->drcov)) {
        error_set(&error, WEIR_STEP_READ, path, 0,
                  "a perf trace holds only addresses, which give --blocks and --count");
        fail(job, error, STATUS_WEIR_FAILED);
        return;
    }

    for (; more && !ferror_unlocked(stdout); more = decoder_next(decoder, &step)) {
        job->blocks += step_is_block(&step);
        if (options->blocks && step_is_block(&step))
            print_address(step.address);
        if (stacks)
            stacks_take(stacks, &step);
        if (job->drcov)
            drcov_take(job->drcov, &step);
    }
    if (stacks)
        stacks_finish(stacks);
}

static void decode_trace(Job *job, Decoder *decoder, const char *title, const char *path)
{
    if (job->options->thread >= 0)
        decoder_follow(decoder, job->options->thread, 0);
    if (job->lists_threads || (job->options->calls && job->options->all))
        puts(title);
    if (job->lists_threads)
        list_threads(job, decoder);
    else
        walk(job, decoder, title, path);

    if (decoder_damage(decoder))
        fail(job, decoder_damage(decoder), STATUS_DAMAGED);
    if (decoder_overflows(decoder))
        cli_say("%s: the processor lost packets, so the trace has gaps (%" PRIu64 ")", title,
                decoder_overflows(decoder));
}

static void decode_image(Job *job, const RecordedImage *image)
{
    g_autoptr(WeirError) error = NULL;
    g_autofree char *path = g_build_filename(job->recording->directory, image->trace, NULL);
    int fd = recording_open_file(job->recording, image->trace, &error);
    g_autoptr(Decoder) decoder = fd < 0 ? NULL : decoder_new(fd, path, job->recording, &error);
    g_autofree char *title =
        g_strconcat("image ", image->name, image->path ? ": " : NULL, image->path, NULL);
    g_autofree char *shown = weir_printable(title);

    if (decoder)
        decode_trace(job, decoder, shown, path);
    else
        fail(job, error, fd < 0 ? STATUS_DAMAGED : STATUS_WEIR_FAILED);
}

static void decode_all(Job *job)
{
    for (guint i = 0; job->images && i < job->images->len; i++)
        decode_image(job, job->images->pdata[i]);
    if (job->images)
        return;

    g_autoptr(WeirError) error = NULL;
    g_autoptr(Decoder) decoder = decoder_open(job->operand, job->recording, &error);
    g_autofree char *title = weir_printable(job->operand);
    if (decoder)
        decode_trace(job, decoder, title, job->operand);
    else
        fail(job, error, STATUS_WEIR_FAILED);
}

/* Whether there is anything to take the place of an earlier file. */
static bool has_result(const void *data)
{
    const Job *job = data;

    return job->status == 0 || (job->status == STATUS_DAMAGED && job->met_thread);
}

static void write_timeline(FILE *stream, const void *data)
{
    Job *job = (Job *)data;
    g_autoptr(Timeline) timeline = job->timeline = timeline_new(stream, job->options->depth);

    decode_all(job);
}

static void write_drcov(FILE *stream, const void *drcov)
{
    drcov_write(drcov, stream);
}

static bool is_input(const Job *job, const char *output)
{
    g_autofree char *written = canonical_path(output, NULL);
    g_autofree char *read = canonical_path(job->operand, NULL);

    if (!job->images || !canonical_is_within(written, read))
        return g_str_equal(written, read);

    const char *name = written + strlen(read) + strspn(written + strlen(read), "/");
    return g_strv_contains(recording_json_files, name) ||
           g_regex_match_simple("^((bin|mem|files|api|traces)/|trace\\.(griffin|perf))", name,
                                G_REGEX_RAW, 0);
}

static bool check_output(const Job *job, const char *path, WeirError **error)
{
    if (path && is_input(job, path))
        return error_set(error, WEIR_STEP_WRITE, path, 0,
                         "this would overwrite what is being read");
    return !path || replace_check(path, error);
}

static bool choose_images(Job *job, WeirError **error)
{
    const DecodeOptions *options = job->options;
    const GPtrArray *images = job->recording->images;
    bool takes_all = options->all || (job->lists_threads && !options->image);

    for (guint i = 0; i < images->len; i++) {
        RecordedImage *image = images->pdata[i];
        if (image->trace &&
            (options->image ? g_str_equal(image->name, options->image) : takes_all || i == 0))
            g_ptr_array_add(job->images, image);
    }
    if (job->images->len)
        return true;

    g_autofree char *name = options->image ? weir_printable(options->image) : NULL;
    if (name)
        return error_set(error, WEIR_STEP_READ, job->operand, 0,
                         "no image '%s' has a trace; 'weir decode DIR' lists them", name);
    return error_set(error, WEIR_STEP_READ, job->operand, 0, "this recording has no trace");
}

/* A lone trace gets its symbols from the recording that holds it, as trace.* or in traces/. */
static Recording *find_recording(const char *trace)
{
    g_autofree char *canonical = canonical_path(trace, NULL);
    g_autofree char *folder = g_path_get_dirname(canonical);
    g_autofree char *above = g_path_get_dirname(folder);

    return recording_open_files(g_str_has_suffix(folder, "/traces") ? above : folder, NULL);
}

static void finish(Job *job)
{
    const DecodeOptions *options = job->options;
    g_autoptr(WeirError) error = NULL;

    if (options->thread >= 0 && !job->met_thread && !job->status)
        job->status = cli_misuse(&usage, "the trace has no thread %" PRId64, options->thread);
    if (options->count && has_result(job))
        printf("%" PRIu64 "\n", job->blocks);
    if (job->drcov && has_result(job) &&
        !replace_file(options->drcov, write_drcov, job->drcov, &error))
        fail(job, error, STATUS_WEIR_FAILED);
    else if (job->drcov && drcov_is_partial(job->drcov))
        cli_say("drcov has no place for code that lies in no file, so that is left out");
    if (job->images && job->recording->is_weirs && !job->recording->complete) {
        g_autofree char *name = weir_printable(job->operand);
        cli_say("%s: this recording was not finished, so its end may be missing", name);
        job->status = MAX(job->status, STATUS_DAMAGED);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        cli_say("cannot write to stdout: %s", g_strerror(errno));
        job->status = STATUS_WEIR_FAILED;
    }
}

static int decode(const DecodeOptions *options, const char *operand)
{
    static char buffer[STDOUT_BUFFER_BYTES];
    g_autoptr(WeirError) error = NULL;
    bool is_folder = g_file_test(operand, G_FILE_TEST_IS_DIR);
    if (!is_folder && options->image)
        return cli_misuse(&usage, "--image needs a recording's directory");

    g_autoptr(Recording) recording =
        is_folder ? recording_open(operand, &error) : find_recording(operand);
    g_autoptr(GPtrArray) images = is_folder ? g_ptr_array_new() : NULL;
    g_autoptr(Drcov) drcov = options->drcov ? drcov_new() : NULL;
    Job job = {options, operand, recording, images, .drcov = drcov};
    job.lists_threads =
        !(options->blocks || options->count || options->calls || drcov || options->perfetto);
    if (error || (is_folder && !choose_images(&job, &error)) ||
        !check_output(&job, options->drcov, &error) ||
        !check_output(&job, options->perfetto, &error))
        return cli_fail(error);

    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    if (!options->perfetto)
        decode_all(&job);
    else if (!replace_file_if(options->perfetto, write_timeline, has_result, &job, &error))
        fail(&job, error, STATUS_WEIR_FAILED);
    finish(&job);
    return job.status;
}

int command_decode(char **argv)
{
    g_auto(DecodeOptions) options = {.thread = -1};
    const GOptionEntry own[] = {
        {"blocks", 0, 0, G_OPTION_ARG_NONE, &options.blocks,
         "Print the address of each block, as ARCUS lists them", NULL},
        {"count", 0, 0, G_OPTION_ARG_NONE, &options.count, "Print the number of blocks", NULL},
        {"calls", 0, 0, G_OPTION_ARG_NONE, &options.calls, "Print the call tree", NULL},
        {"drcov", 0, 0, G_OPTION_ARG_FILENAME, &options.drcov,
         "Write coverage, for Lighthouse and its like", "FILE"},
        {"perfetto", 0, 0, G_OPTION_ARG_FILENAME, &options.perfetto,
         "Write a timeline of the calls", "FILE"},
        {"depth", 0, 0, G_OPTION_ARG_INT, &options.depth, "Show only this many levels of calls",
         "N"},
        {"thread", 0, 0, G_OPTION_ARG_INT64, &options.thread, "Read only this thread", "N"},
        {"image", 0, 0, G_OPTION_ARG_FILENAME, &options.image,
         "Read this process image, and not the main one", "NAME"},
        {"all", 0, 0, G_OPTION_ARG_NONE, &options.all, "Read every process image", NULL},
        G_OPTION_ENTRY_NULL,
    };
    char **operands = cli_parse(&usage, (const GOptionEntry *[]){own, NULL}, argv);

    if (!operands)
        return STATUS_WEIR_FAILED;
    if (!operands[0] || operands[1])
        return cli_misuse(&usage, "name one recording or trace");
    if (options.blocks + options.count + options.calls > 1)
        return cli_misuse(&usage, "choose one of --blocks, --count and --calls");
    if (options.image && options.all)
        return cli_misuse(&usage, "choose one of --image and --all");
    if (options.depth < 0 || options.thread < -1)
        return cli_misuse(&usage, "--depth and --thread take no negative number");
    if (options.drcov && g_strcmp0(options.drcov, options.perfetto) == 0)
        return cli_misuse(&usage, "--drcov and --perfetto name the same file");
    return decode(&options, operands[0]);
}
