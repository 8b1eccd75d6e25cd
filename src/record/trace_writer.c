#include "record/trace_writer.h"

#include "record/griffin.h"
#include "record/gzip_writer.h"

enum {
    TGID = 1,
    BUFFER_BYTES = 2 << 20,
    MOST_HELD_BYTES = 16 << 20,
    MOST_RUN_BYTES = 256 << 20,
    MOST_THREADS = 1 << 24,
    DRAFT_MICROSECONDS = 500000, /* and one more for each byte, so that drafts cost little */
};

typedef struct {
    GByteArray *packets; /* whole runs */
    uint64_t sequence;
} Thread;

struct TraceWriter {
    CapturedImage *image;
    GzipWriter file;
    GByteArray *items; /* ready to be written */
    GTree *pages;      /* of code that is not among them yet, by address */
    GArray *threads;
    GArray *waiting; /* the numbers of the threads that may have packets */
    size_t held;

    GByteArray *run; /* the latest, which may not have ended */
    uint32_t run_thread;
    uint64_t runs_ended;
    size_t settled_size;
    uint64_t resumes_at;

    gint64 written_at;
    bool has_news;
};

static int compare_addresses(const void *a, const void *b, void *unused)
{
    (void)unused;
    return (a > b) - (a < b);
}

/* The item's size has yet to be set. */
static void add_item(TraceWriter *writer, void *fields, size_t size, const void *tail,
                     size_t tail_size)
{
    ((GriffinItem *)fields)->size = size + tail_size;
    g_byte_array_append(writer->items, fields, size);
    g_byte_array_append(writer->items, tail, tail_size);
    writer->image->items++;
}

static void add_thread_item(TraceWriter *writer, uint32_t number)
{
    add_item(writer, &(GriffinThread){{GRIFFIN_THREAD, 0}, TGID, number}, sizeof(GriffinThread),
             NULL, 0);
}

TraceWriter *trace_writer_new(Store *store, CapturedImage *image)
{
    TraceWriter *writer = g_new(TraceWriter, 1);
    g_autofree char *name = g_utf8_make_valid(image->path, -1);
    GriffinProcess process = {{GRIFFIN_PROCESS, 0}, TGID, strlen(name)};

    *writer = (TraceWriter){
        .image = image,
        .file = {.store = store, .name = g_strdup(image->trace)},
        .items = g_byte_array_new(),
        .pages = g_tree_new_full(compare_addresses, NULL, NULL, g_free),
        .threads = g_array_new(false, true, sizeof(Thread)),
        .waiting = g_array_new(false, false, sizeof(uint32_t)),
        .run = g_byte_array_new(),
        .written_at = g_get_monotonic_time(),
    };
    g_byte_array_append(writer->items, (void *)&(GriffinHeader){GRIFFIN_MAGIC, GRIFFIN_VERSION},
                        sizeof(GriffinHeader));
    add_item(writer, &process, sizeof process, name, process.length + 1);
    add_thread_item(writer, 1);
    return writer;
}

/* Pages that adjoin become one item. */
static void add_pages(TraceWriter *writer)
{
    g_autoptr(GByteArray) code = g_byte_array_new();

    for (GTreeNode *page = g_tree_node_first(writer->pages), *next; page; page = next) {
        uint64_t end = (uintptr_t)g_tree_node_key(page) + GRIFFIN_PAGE_SIZE;
        next = g_tree_node_next(page);
        g_byte_array_append(code, g_tree_node_value(page), GRIFFIN_PAGE_SIZE);
        if (next && (uintptr_t)g_tree_node_key(next) == end)
            continue;

        GriffinXpage item = {{GRIFFIN_XPAGE, 0}, TGID, end - code->len, code->len};
        add_item(writer, &item, sizeof item, code->data, code->len);
        g_byte_array_set_size(code, 0);
    }
    writer->held -= (size_t)g_tree_nnodes(writer->pages) * GRIFFIN_PAGE_SIZE;
    g_tree_remove_all(writer->pages);
}

static Thread *thread_of(const TraceWriter *writer, uint32_t number)
{
    return &g_array_index(writer->threads, Thread, number - 1);
}

static void add_packets(TraceWriter *writer, uint32_t number, const GByteArray *packets)
{
    if (!packets || !packets->len)
        return;

    GriffinBuffer item = {
        {GRIFFIN_BUFFER, 0}, TGID, number, thread_of(writer, number)->sequence, packets->len};
    add_thread_item(writer, number);
    add_item(writer, &item, sizeof item, packets->data, packets->len);
}

static void add_buffer(TraceWriter *writer, uint32_t number)
{
    Thread *thread = thread_of(writer, number);
    g_autoptr(GByteArray) packets = g_steal_pointer(&thread->packets);

    add_packets(writer, number, packets);
    thread->sequence += packets != NULL;
}

static void write_items(TraceWriter *writer)
{
    gzip_writer_add(&writer->file, writer->items->data, writer->items->len);
    g_byte_array_set_size(writer->items, 0);
    writer->image->plain_bytes = writer->file.plain_size;
    writer->written_at = g_get_monotonic_time();
}

static void add_everything(TraceWriter *writer)
{
    add_pages(writer);
    for (guint i = 0; i < writer->waiting->len; i++)
        add_buffer(writer, g_array_index(writer->waiting, uint32_t, i));
    g_array_set_size(writer->waiting, 0);
    writer->held = 0;
    if (writer->items->len >= BUFFER_BYTES)
        write_items(writer);
}

static void count_held(TraceWriter *writer, size_t size)
{
    writer->held += size;
    if (writer->held > MOST_HELD_BYTES)
        add_everything(writer);
}

/* FUP with the whole address, and TIP.PGD. */
static void interrupt_run(GByteArray *run, uint64_t address)
{
    g_byte_array_append(run, (const uint8_t[]){0xdd}, 1);
    g_byte_array_append(run, (const uint8_t *)&address, sizeof address);
    g_byte_array_append(run, (const uint8_t[]){0x01}, 1);
}

static void end_run(TraceWriter *writer)
{
    GByteArray *run = g_byte_array_set_size(writer->run, writer->settled_size);
    uint32_t number = writer->run_thread;

    if (writer->resumes_at)
        interrupt_run(run, writer->resumes_at);
    writer->run_thread = writer->settled_size = writer->resumes_at = 0;
    if (!run->len)
        return;

    Thread *thread = thread_of(writer, number);
    if (!thread->packets) {
        g_array_append_val(writer->waiting, number);
    } else if (thread->packets->len + run->len > BUFFER_BYTES) {
        writer->held -= thread->packets->len;
        add_pages(writer);
        add_buffer(writer, number);
        write_items(writer);
    }
    thread->packets = thread->packets ? thread->packets : g_byte_array_new();
    g_byte_array_append(thread->packets, run->data, run->len);
    count_held(writer, run->len);
    g_byte_array_set_size(run, 0);
    if (writer->runs_ended++ < GRIFFIN_EARLY_BUFFERS)
        add_everything(writer);
}

bool trace_writer_packets(TraceWriter *writer, const PacketsMessage *message,
                          const uint8_t *packets, size_t size)
{
    CapturedImage *image = writer->image;
    uint32_t number = message->thread;

    if (number == 0 || number > MOST_THREADS)
        return false;
    if (message->flags & PACKETS_START_RUN) {
        end_run(writer);
        writer->run_thread = number;
        g_array_set_size(writer->threads, MAX(writer->threads->len, number));
        g_array_set_size(image->threads, writer->threads->len);
        g_array_index(image->threads, int32_t, number - 1) = message->tid;
    }
    if (number != writer->run_thread || writer->run->len > MOST_RUN_BYTES)
        return false;

    g_byte_array_append(writer->run, packets, size);
    if (message->flags & PACKETS_SETTLED) {
        writer->settled_size = writer->run->len;
        writer->resumes_at = message->resumes_at;
        writer->has_news = true;
    }
    image->last_thread = number;
    image->went_deep |= (message->flags & PACKETS_DEEP) != 0;
    return true;
}

bool trace_writer_code(TraceWriter *writer, uint64_t start, const uint8_t *page, size_t size)
{
    if (size != GRIFFIN_PAGE_SIZE || start % GRIFFIN_PAGE_SIZE)
        return false;

    int before = g_tree_nnodes(writer->pages);
    g_tree_insert(writer->pages, GSIZE_TO_POINTER(start), g_memdup2(page, size));
    count_held(writer, (g_tree_nnodes(writer->pages) - before) * size);
    return true;
}

void trace_writer_module(TraceWriter *writer, RangeMessage range, const char *path)
{
    g_autofree char *name = g_utf8_make_valid(path, -1);
    GriffinImage item = {{GRIFFIN_IMAGE, 0}, TGID, range.start, MIN(range.length, UINT32_MAX), 0,
                         strlen(name)};

    add_item(writer, &item, sizeof item, name, item.length + 1);
    if (writer->items->len >= BUFFER_BYTES)
        write_items(writer);
}

void trace_writer_flush(TraceWriter *writer)
{
    end_run(writer);
    add_everything(writer);
}

void trace_writer_tick(TraceWriter *writer)
{
    if (!writer->has_news ||
        g_get_monotonic_time() < writer->written_at + DRAFT_MICROSECONDS + (gint64)writer->held)
        return;
    add_pages(writer);
    write_items(writer);

    uint64_t items = writer->image->items;
    g_autoptr(GByteArray) run =
        g_byte_array_append(g_byte_array_new(), writer->run->data, writer->settled_size);
    if (writer->resumes_at)
        interrupt_run(run, writer->resumes_at);
    for (guint i = 0; i < writer->waiting->len; i++) {
        uint32_t number = g_array_index(writer->waiting, uint32_t, i);
        add_packets(writer, number, thread_of(writer, number)->packets);
    }
    add_packets(writer, writer->run_thread, run);
    gzip_writer_draft(&writer->file, writer->items->data, writer->items->len);
    g_byte_array_set_size(writer->items, 0);
    writer->image->items = items;
    writer->has_news = false;
}

void trace_writer_finish(TraceWriter *writer)
{
    trace_writer_flush(writer);
    write_items(writer);
    gzip_writer_finish(&writer->file);
    writer->image->packed_bytes = writer->file.size;
    g_byte_array_unref(writer->items);
    g_tree_unref(writer->pages);
    g_array_unref(writer->threads);
    g_array_unref(writer->waiting);
    g_byte_array_unref(writer->run);
    g_free(writer);
}
