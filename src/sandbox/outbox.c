#include "sandbox/outbox.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "sandbox/lock.h"

enum {
    BATCH_MICROSECONDS = 20 * 1000,
    BATCH_MESSAGES = 1024,
    BATCH_BYTES = 96 * 1024,
    MESSAGE_ALIGNMENT = 8,
};

struct Outbox {
    int socket;
    GByteArray *draft;
    GByteArray *settled;   /* whole messages, which merge no more, and go before those that wait */
    GQueue waiting;        /* of WireHeader, each followed by its message */
    GHashTable *mergeable; /* those of them that only count */
    GHashTable *sentences; /* each is sent once */
    GByteArray *sending;
    gint64 due;
};

G_STATIC_ASSERT(sizeof(WireAccess) == sizeof(WireConnection));
G_STATIC_ASSERT(sizeof(WireAccess) == sizeof(WireRefusal));

static bool only_counts(const WireHeader *header)
{
    return header->kind == WIRE_ACCESS || header->kind == WIRE_CONNECTION ||
           header->kind == WIRE_REFUSAL;
}

/* Each of those starts with a process, and has its name next. */
static guint hash_message(const void *key)
{
    const WireAccess *body = (const WireAccess *)((const WireHeader *)key + 1);

    return g_str_hash(body + 1) + body->process;
}

static gboolean same_message(const void *left, const void *right)
{
    const WireHeader *a = left;
    const WireHeader *b = right;

    return a->size == b->size && a->kind == b->kind &&
           memcmp(a + 1, b + 1, a->size - sizeof *a) == 0;
}

Outbox *outbox_new(int socket)
{
    Outbox *outbox = g_new0(Outbox, 1);

    outbox->socket = socket;
    outbox->draft = g_byte_array_new();
    outbox->mergeable = g_hash_table_new(hash_message, same_message);
    outbox->sentences = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    outbox->settled = g_byte_array_new();
    outbox->sending = g_byte_array_new();
    outbox->due = G_MAXINT64;
    return outbox;
}

static void begin(Outbox *outbox, WireKind kind, const void *body, size_t size)
{
    WireHeader header = {.kind = kind, .count = 1};

    g_byte_array_set_size(outbox->draft, 0);
    g_byte_array_append(outbox->draft, (const guint8 *)&header, sizeof header);
    if (body)
        g_byte_array_append(outbox->draft, body, size);
}

static void add_string(Outbox *outbox, const char *string)
{
    if (!string)
        string = "";
    g_byte_array_append(outbox->draft, (const guint8 *)string, strlen(string) + 1);
}

static void settle(Outbox *outbox)
{
    while (outbox->waiting.length > 0 && outbox->settled->len < BATCH_BYTES) {
        g_autofree WireHeader *message = g_queue_pop_head(&outbox->waiting);
        if (only_counts(message))
            g_hash_table_remove(outbox->mergeable, message);
        g_byte_array_append(outbox->settled, (const guint8 *)message, message->size);
    }
}

static void schedule(Outbox *outbox, bool is_full)
{
    if (is_full && outbox->due != 0) {
        outbox_hurry(outbox);
        doorbell_ring();
    } else if (outbox->due == G_MAXINT64) {
        outbox->due = g_get_monotonic_time() + BATCH_MICROSECONDS;
        doorbell_ring();
    }
}

static WireHeader *finish(Outbox *outbox)
{
    static const guint8 padding[MESSAGE_ALIGNMENT];
    GByteArray *draft = outbox->draft;

    g_byte_array_append(draft, padding, -draft->len % MESSAGE_ALIGNMENT);
    WireHeader *header = (WireHeader *)draft->data;
    header->size = draft->len;
    return header;
}

/* Spares the search for a repeat, unless the host has fallen behind. */
static bool post_unmerged(Outbox *outbox)
{
    const WireHeader *header = finish(outbox);

    settle(outbox);
    if (outbox->settled->len >= BATCH_BYTES)
        return false;
    g_byte_array_append(outbox->settled, (const guint8 *)header, header->size);
    schedule(outbox, outbox->settled->len >= BATCH_BYTES / 2);
    return true;
}

static void post(Outbox *outbox)
{
    WireHeader *header = finish(outbox);
    bool merges = only_counts(header);
    WireHeader *earlier = merges ? g_hash_table_lookup(outbox->mergeable, header) : NULL;
    if (earlier) {
        earlier->count += header->count;
        return;
    }

    void *message = g_memdup2(header, header->size);
    g_queue_push_tail(&outbox->waiting, message);
    if (merges)
        g_hash_table_add(outbox->mergeable, message);
    schedule(outbox, outbox->waiting.length >= BATCH_MESSAGES);
}

void outbox_process(Outbox *outbox, WireKind kind, const WeirProcess *process)
{
    WireProcess body = {*process, g_strv_length((char **)process->argv)};

    begin(outbox, kind, &body, sizeof body);
    add_string(outbox, process->path);
    add_string(outbox, process->script);
    for (const char *const *argument = process->argv; *argument; argument++)
        add_string(outbox, *argument);
    post(outbox);
}

void outbox_access(Outbox *outbox, const WeirAccess *access, uint64_t stamp, bool is_merged)
{
    WireAccess body = {access->process, access->kind, access->type, access->exists,
                       access->allowed};

    begin(outbox, WIRE_ACCESS, &body, sizeof body);
    ((WireHeader *)outbox->draft->data)->stamp = stamp;
    ((WireHeader *)outbox->draft->data)->count = access->count;
    add_string(outbox, access->path);
    add_string(outbox, access->other_path);
    add_string(outbox, access->operation);
    if (!is_merged || !post_unmerged(outbox))
        post(outbox);
}

void outbox_connection(Outbox *outbox, const WeirConnection *connection)
{
    WireConnection body = {connection->process, connection->kind, connection->family,
                           connection->allowed};

    begin(outbox, WIRE_CONNECTION, &body, sizeof body);
    add_string(outbox, connection->address);
    post(outbox);
}

void outbox_refusal(Outbox *outbox, const WeirRefusal *refusal)
{
    begin(outbox, WIRE_REFUSAL, &(WireRefusal){.process = refusal->process}, sizeof(WireRefusal));
    ((WireHeader *)outbox->draft->data)->count = refusal->count;
    add_string(outbox, refusal->target);
    add_string(outbox, refusal->action);
    add_string(outbox, refusal->rule);
    add_string(outbox, refusal->remedy);
    post(outbox);
}

void outbox_closure(Outbox *outbox, const WeirClosure *closure)
{
    WireClosure body = {closure->at_ms, closure->process,
                        closure->cut ? g_strv_length((char **)closure->cut) : 0};

    begin(outbox, WIRE_CLOSURE, &body, sizeof body);
    add_string(outbox, closure->path);
    for (uint32_t i = 0; i < body.cut_count; i++)
        add_string(outbox, closure->cut[i]);
    post(outbox);
}

void outbox_question(Outbox *outbox, WireKind kind, const WeirQuestion *question)
{
    WireQuestion body = {question->id,     question->process,      question->rights,
                         question->answer, question->whole_folder, question->is_new_name};

    begin(outbox, kind, &body, sizeof body);
    add_string(outbox, question->action);
    add_string(outbox, question->target);
    add_string(outbox, question->detail);
    add_string(outbox, question->folder);
    post(outbox);
    outbox_hurry(outbox);
}

void outbox_incomplete(Outbox *outbox, const char *sentence)
{
    if (!g_hash_table_add(outbox->sentences, g_strdup(sentence)))
        return;
    begin(outbox, WIRE_INCOMPLETE, NULL, 0);
    add_string(outbox, sentence);
    post(outbox);
}

void outbox_stopped(Outbox *outbox)
{
    begin(outbox, WIRE_STOPPED, NULL, 0);
    post(outbox);
    outbox_hurry(outbox);
}

void outbox_failure(Outbox *outbox, const WeirError *error)
{
    WireFailure body = {error->step, error->number};

    begin(outbox, WIRE_FAILED, &body, sizeof body);
    add_string(outbox, error->path);
    add_string(outbox, error->message);
    post(outbox);
    outbox_hurry(outbox);
}

void outbox_outcome(Outbox *outbox, const WireOutcome *outcome)
{
    begin(outbox, WIRE_FINISHED, outcome, sizeof *outcome);
    post(outbox);
    outbox_hurry(outbox);
}

void outbox_hurry(Outbox *outbox)
{
    outbox->due = 0;
}

gint64 outbox_due(const Outbox *outbox)
{
    return outbox_is_stalled(outbox) ? G_MAXINT64 : outbox->due;
}

bool outbox_is_stalled(const Outbox *outbox)
{
    return outbox->sending->len > 0;
}

bool outbox_is_empty(const Outbox *outbox)
{
    return !outbox_is_stalled(outbox) && outbox->settled->len == 0 && outbox->waiting.length == 0;
}

static void take_batch(Outbox *outbox)
{
    GByteArray *emptied = outbox->sending;

    settle(outbox);
    outbox->sending = outbox->settled;
    outbox->settled = emptied;
    if (outbox->waiting.length == 0)
        outbox->due = G_MAXINT64;
}

void outbox_send(Outbox *outbox)
{
    if (outbox->sending->len == 0 && outbox->due <= g_get_monotonic_time())
        take_batch(outbox);

    GByteArray *sending = outbox->sending;
    if (sending->len == 0)
        return;

    ssize_t sent = send(outbox->socket, sending->data, sending->len, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0)
        sent = errno == EAGAIN ? 0 : sending->len;
    g_byte_array_remove_range(sending, 0, sent);
}
