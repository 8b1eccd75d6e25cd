#include "record/call_tree.h"

#include <fcntl.h>
#include <inttypes.h>

#include "record/griffin.h"
#include "record/items.h"
#include "report/error.h"

enum { INDENT = 2, MOST_INDENTED_LEVELS = 100, BUFFERS_FOR_LAST_CALLS = 2 };

/* Calls in a row of one function that calls nothing. */
typedef struct {
    CallEvent event;
    uint64_t count;
} Line;

struct CallTree {
    FILE *stream;
    unsigned depth;
    Line held;
    GString *text;
    bool has_thread;
    uint64_t thread;
};

static bool repeats(const Line *line, const CallEvent *event)
{
    const CallEvent *first = &line->event;

    return line->count && first->thread == event->thread && first->depth == event->depth &&
           first->entry == event->entry && first->function.start == event->function.start &&
           first->function.name == event->function.name &&
           first->function.mapping == event->function.mapping;
}

static void append_line(GString *out, const Line *line, unsigned level)
{
    static const char *const remarks[] = {[ENTRY_FIRST] = "",
                                          [ENTRY_CALL] = "",
                                          [ENTRY_TAIL_CALL] = "  (tail call)",
                                          [ENTRY_SIGNAL] = "  (signal handler)",
                                          [ENTRY_ASTRAY] = "  (no code there)"};
    const Function *function = &line->event.function;
    size_t start = out->len;

    g_string_set_size(out, start + (size_t)MIN(level, MOST_INDENTED_LEVELS) * INDENT);
    memset(out->str + start, ' ', out->len - start);
    if (level > MOST_INDENTED_LEVELS)
        g_string_append_printf(out, "[%u] ", level);
    function_append_name(out, function);
    if (function->name && function->mapping) {
        g_string_append(g_string_append(out, "  ["), function->mapping->name);
        g_string_append_c(out, ']');
    }
    g_string_append(out, remarks[line->event.entry]);
    if (line->count > 1)
        g_string_append_printf(out, "  x%" PRIu64, line->count);
}

static void write_held(CallTree *self)
{
    const CallEvent *event = &self->held.event;
    if (!self->held.count)
        return;

    g_string_truncate(self->text, 0);
    if (!self->has_thread || self->thread != event->thread)
        g_string_append_printf(self->text, "thread %" PRIu64 "\n", event->thread);
    self->has_thread = true;
    self->thread = event->thread;
    append_line(self->text, &self->held, event->depth + 1);
    g_string_append_c(self->text, '\n');
    fwrite_unlocked(self->text->str, 1, self->text->len, self->stream);
}

static void print_entry(const CallEvent *event, void *data)
{
    CallTree *self = data;

    if (self->depth && event->depth >= self->depth)
        return;
    if (repeats(&self->held, event)) {
        self->held.count++;
        return;
    }

    /* Only the last of the row made this call, so it gets a line of its own. */
    if (self->held.count > 1 && event->thread == self->held.event.thread &&
        event->depth > self->held.event.depth) {
        self->held.count--;
        write_held(self);
        self->held.count = 1;
    }
    write_held(self);
    self->held = (Line){*event, 1};
}

CallTree *call_tree_new(Stacks *stacks, FILE *stream, unsigned depth)
{
    CallTree *tree = g_new(CallTree, 1);

    *tree = (CallTree){stream, depth, .text = g_string_new(NULL)};
    stacks_listen(stacks, (CallListener){print_entry, NULL, tree});
    return tree;
}

void call_tree_free(CallTree *tree)
{
    write_held(tree);
    g_string_free(tree->text, true);
    g_free(tree);
}

typedef struct {
    Line *lines; /* a ring */
    unsigned size;
    uint64_t count;
} Latest;

static void keep_entry(const CallEvent *event, void *data)
{
    Latest *latest = data;
    Line *last = &latest->lines[(latest->count - 1) % latest->size];

    if (latest->count && repeats(last, event))
        last->count++;
    else
        latest->lines[latest->count++ % latest->size] = (Line){*event, 1};
}

static uint64_t count_buffers(const char *path, uint64_t thread)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return 0;

    ItemReader *reader = item_reader_new(fd, path);
    uint64_t count = 0;
    for (Item item; item_reader_next(reader, &item);)
        count += item.kind == ITEM_PACKETS && item.thread == thread;
    item_reader_free(reader);
    return count;
}

static void add_latest(GStrvBuilder *lines, const Latest *latest)
{
    uint64_t first = MAX(latest->count, latest->size) - latest->size;
    unsigned shallowest = UINT_MAX;

    for (uint64_t i = first; i < latest->count; i++)
        shallowest = MIN(shallowest, latest->lines[i % latest->size].event.depth);
    for (uint64_t i = first; i < latest->count; i++) {
        const Line *line = &latest->lines[i % latest->size];
        g_autoptr(GString) text = g_string_new(NULL);
        append_line(text, line, line->event.depth - shallowest);
        g_strv_builder_add(lines, text->str);
    }
}

GStrv calls_last(const char *directory, const char *trace_path, uint64_t thread, unsigned most,
                 WeirError **error)
{
    g_autoptr(Recording) recording = directory ? recording_open_files(directory, NULL) : NULL;
    g_autoptr(Decoder) decoder = decoder_open(trace_path, recording, error);
    if (!decoder)
        return NULL;

    uint64_t buffers = count_buffers(trace_path, thread);
    g_autofree Line *ring = g_new0(Line, MAX(most, 1));
    Latest latest = {ring, MAX(most, 1), 0};
    g_autoptr(Stacks) stacks = stacks_new(decoder);
    Step step;
    uint64_t last = 0;

    bool is_long = buffers > GRIFFIN_EARLY_BUFFERS + BUFFERS_FOR_LAST_CALLS;
    decoder_follow(decoder, thread, is_long ? buffers - BUFFERS_FOR_LAST_CALLS : 0);
    stacks_listen(stacks, (CallListener){keep_entry, NULL, &latest});
    while (decoder_next(decoder, &step)) {
        stacks_take(stacks, &step);
        if (code_inspect(decoder_code(decoder), step.last).size)
            last = step.last;
    }
    stacks_finish(stacks);

    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    add_latest(lines, &latest);
    if (last) {
        g_autoptr(GString) end = g_string_new("ended at ");
        modules_append_place(decoder_modules(decoder), end, last);
        g_strv_builder_add(lines, end->str);
    }
    return g_strv_builder_end(lines);
}
