#include "record/capture.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>

#include "instrument/engine_folder.h"
#include "record/dump.h"
#include "record/trace_writer.h"
#include "report/error.h"
#include "report/report.h"
#include "sandbox/descriptor.h"
#include "sandbox/spawn.h"

enum { LONGEST_NAME_IN_PATH = 200, MOST_READS_KEPT = 65536 };

typedef struct {
    CapturedImage told;
    TraceWriter *writer; /* NULL once it has ended, or if there is no trace */
} Entry;

/* Between begin and finish, all of this belongs to the channels' thread. */
struct Capture {
    const CaptureOptions *options;
    Store store;
    Journal *journal;
    Channels *channels;
    Dump *dump;
    GPtrArray *entries;
    GHashTable *by_number; /* the engines' own numbers */
    GHashTable *by_pid;    /* the latest */
    unsigned roots;
    GPtrArray *gaps;
    int stdin_copy;
    GArray *stdin_reads;
};

static void free_entry(void *data)
{
    Entry *entry = data;

    g_free(entry->told.name);
    g_free(entry->told.path);
    g_free(entry->told.trace);
    g_array_unref(entry->told.threads);
    g_free(entry);
}

static char *name_image(Capture *self, const BeginMessage *begin)
{
    Entry *parent = g_hash_table_lookup(self->by_number, GUINT_TO_POINTER(begin->parent));
    Entry *former = g_hash_table_lookup(self->by_pid, GINT_TO_POINTER(begin->pid));

    if (parent)
        return g_strdup_printf("%s.%u", parent->told.name, begin->birth);
    if (!former || former->told.end != IMAGE_KILLED)
        return g_strdup_printf("%u", ++self->roots);
    former->told.end = IMAGE_EXECUTED;
    return g_strconcat(former->told.name, "x", NULL);
}

static char *name_trace(const Capture *self, const char *name)
{
    if (self->options->no_trace)
        return NULL;
    if (!self->entries->len && !self->options->main_is_aside)
        return g_strdup("trace.griffin.gz");
    if (strlen(name) > LONGEST_NAME_IN_PATH)
        return g_strdup_printf("traces/image-%u.griffin.gz", self->entries->len + 1);
    return g_strconcat("traces/", name, ".griffin.gz", NULL);
}

static void begin_image(Capture *self, const Message *message)
{
    const BeginMessage *begin = &message->body.begin;
    Entry *entry = g_new0(Entry, 1);

    entry->told = (CapturedImage){
        .name = name_image(self, begin),
        .path = g_strdup((const char *)message->data),
        .threads = g_array_new(false, true, sizeof(int32_t)),
        .pid = begin->pid,
        .bits = begin->bits,
        .last_thread = 1,
    };
    entry->told.trace = name_trace(self, entry->told.name);
    if (entry->told.trace)
        entry->writer = trace_writer_new(&self->store, &entry->told);
    g_ptr_array_add(self->entries, entry);
    g_hash_table_insert(self->by_number, GUINT_TO_POINTER(message->image), entry);
    g_hash_table_insert(self->by_pid, GINT_TO_POINTER(begin->pid), entry);
}

static bool take_stdin(Capture *self, const Message *message)
{
    const RangeMessage *range = &message->body.range;
    GArray *reads = self->stdin_reads;
    CapturedReads *last = reads->len ? &g_array_index(reads, CapturedReads, reads->len - 1) : NULL;

    if (self->stdin_copy < 0)
        self->stdin_copy = store_open(&self->store, CAPTURE_STDIN, O_WRONLY | O_CREAT);
    store_write(&self->store, CAPTURE_STDIN, self->stdin_copy, message->data, message->size,
                range->start);
    if (!range->length || reads->len == MOST_READS_KEPT)
        return true;
    if (last && last->size == range->length)
        last->repeats++;
    else
        g_array_append_vals(reads, &(CapturedReads){range->length, 1}, 1);
    return true;
}

static bool take_trace(Entry *entry, const Message *message)
{
    const MessageBody *body = &message->body;

    switch (message->kind) {
    case MESSAGE_PACKETS:
        return trace_writer_packets(entry->writer, &body->packets, message->data, message->size);
    case MESSAGE_CODE:
        return trace_writer_code(entry->writer, body->range.start, message->data, message->size);
    case MESSAGE_MODULE:
        trace_writer_module(entry->writer, body->range, (const char *)message->data);
        return true;
    default:
        entry->told.replaced_code = true;
        trace_writer_flush(entry->writer);
        return true;
    }
}

static bool take(const Message *message, void *data)
{
    Capture *self = data;
    Entry *entry = g_hash_table_lookup(self->by_number, GUINT_TO_POINTER(message->image));

    if ((message->kind == MESSAGE_BEGIN) == (entry != NULL))
        return false;
    switch (message->kind) {
    case MESSAGE_BEGIN:
        begin_image(self, message);
        return true;
    case MESSAGE_PACKETS:
    case MESSAGE_CODE:
    case MESSAGE_MODULE:
    case MESSAGE_BARRIER:
        return !entry->writer || take_trace(entry, message);
    case MESSAGE_STDIN:
        return self->dump && take_stdin(self, message);
    case MESSAGE_END:
        entry->told.end = message->body.end.by_signal ? IMAGE_SIGNALLED : IMAGE_EXITED;
        return true;
    default:
        return self->dump && dump_take(self->dump, entry->told.pid, message);
    }
}

static void tick(uint32_t number, void *data)
{
    Capture *self = data;
    Entry *entry = g_hash_table_lookup(self->by_number, GUINT_TO_POINTER(number));

    if (entry && entry->writer)
        trace_writer_tick(entry->writer);
}

static void close_image(uint32_t number, bool is_damaged, void *data)
{
    Capture *self = data;
    Entry *entry = g_hash_table_lookup(self->by_number, GUINT_TO_POINTER(number));

    if (entry)
        g_clear_pointer(&entry->writer, trace_writer_finish);
    if (is_damaged)
        g_ptr_array_add(self->gaps,
                        g_strdup_printf("The trace of image %s ends early, since the program wrote "
                                        "over the engine's memory.",
                                        entry ? entry->told.name : "?"));
}

static GStrv engine_options(const CaptureOptions *options)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *address =
        g_strdup_printf("--weir-snapshot-at=%" PRIx64, options->snapshot_address);

    g_strv_builder_add(words, "--weir-branches=yes");
    if (options->no_trace)
        g_strv_builder_add(words, "--weir-packets=no");
    if (options->saves_state)
        g_strv_builder_add(words, "--weir-state=yes");
    if (options->saves_state && !options->omits_stdin)
        g_strv_builder_add(words, "--weir-keep-stdin=yes");
    if (options->has_snapshot_address)
        g_strv_builder_add(words, address);
    if (options->snapshot_api)
        g_strv_builder_add(words, "--weir-snapshot-api=yes");
    if (g_strcmp0(getenv("WEIR_ENGINE_LOG"), "1") == 0)
        g_strv_builder_add(words, "--weir-log=yes");
    return g_strv_builder_end(words);
}

static void *begin(const WeirSpec *spec, WeirReport *report, EngineSpec *engine, WeirError **error)
{
    Capture *self = spec->description;
    const CaptureOptions *options = self->options;
    g_autofree char *supervisor = spawn_find_supervisor(spec);

    (void)report;
    engine->options = engine_options(options);
    engine->awaited = g_strdup(options->wait_exec);
    engine->most_kept_bytes = options->most_file_bytes;
    if (options->saves_state) {
        engine->keep_in = store_path(&self->store, CAPTURE_KEPT);
        if (mkdir(engine->keep_in, S_IRWXU) < 0) {
            error_set(error, WEIR_STEP_WRITE, engine->keep_in, errno, "cannot make the folder");
            return NULL;
        }
        self->dump = dump_new(&self->store, options->excluded, self->gaps);
    }
    if (!(engine->directory = engine_folder_find(supervisor, error)) ||
        !(self->journal = journal_new(error)))
        return NULL;
    engine->journal = journal_descriptor(self->journal);
    self->channels =
        channels_open(self->journal, (ChannelHandler){take, tick, close_image, self}, error);
    return self->channels ? self : NULL;
}

static WeirProgress progress(const void *capture)
{
    (void)capture;
    return (WeirProgress){0};
}

static void finish(void *data, WeirReport *report)
{
    Capture *self = data;

    g_clear_pointer(&self->channels, channels_close);
    close_fd(&self->stdin_copy);
    for (guint i = 0; i < self->gaps->len; i++)
        report_add_incomplete(report, self->gaps->pdata[i]);
    journal_read(self->journal, report);
}

static void keep(void *capture)
{
    (void)capture;
}

Capture *capture_attach(WeirSpec *spec, const CaptureOptions *options)
{
    static const Analysis analysis = {keep, begin, progress, finish, keep};
    Capture *self = g_new(Capture, 1);

    *self = (Capture){
        .options = options,
        .store = {.directory = options->directory},
        .entries = g_ptr_array_new_with_free_func(free_entry),
        .by_number = g_hash_table_new(NULL, NULL),
        .by_pid = g_hash_table_new(NULL, NULL),
        .gaps = g_ptr_array_new_with_free_func(g_free),
        .stdin_copy = -1,
        .stdin_reads = g_array_new(false, false, sizeof(CapturedReads)),
    };
    spec->analysis = &analysis;
    spec->description = self;
    return self;
}

void capture_free(Capture *capture)
{
    if (!capture)
        return;
    g_clear_pointer(&capture->channels, channels_close);
    g_clear_pointer(&capture->dump, dump_free);
    journal_free(capture->journal);
    g_ptr_array_unref(capture->entries);
    g_hash_table_unref(capture->by_number);
    g_hash_table_unref(capture->by_pid);
    g_ptr_array_unref(capture->gaps);
    g_array_unref(capture->stdin_reads);
    weir_error_free(capture->store.failure);
    g_free(capture);
}

const CapturedImage *capture_image(const Capture *capture, size_t index)
{
    return index < capture->entries->len ? &((Entry *)capture->entries->pdata[index])->told : NULL;
}

const WeirError *capture_failure(const Capture *capture)
{
    return capture->store.failure;
}

CapturedState capture_state(const Capture *capture)
{
    const SnapshotMessage *snapshot = dump_main(capture->dump);

    return (CapturedState){
        .has_snapshot = snapshot != NULL,
        .snapshot_address = snapshot ? snapshot->registers.rip : 0,
        .snapshot_thread = snapshot ? snapshot->thread : 1,
        .api_snapshots = dump_api_count(capture->dump),
        .stdin_reads = capture->stdin_reads,
    };
}
