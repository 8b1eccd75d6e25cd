#include "sandbox/questions.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "policy/call_rules.h"
#include "sandbox/descriptor.h"
#include "sandbox/dispositions.h"
#include "sandbox/lock.h"
#include "sandbox/procfs.h"
#include "sandbox/servers.h"

enum {
    LOOK_UP_MS = 20,
    WHOLE_TARGET = 1 << 30, /* stands for the rights of an address or a call */
};

/* Reference-counted: by the queue, and by each caller that waits. */
typedef struct {
    WeirQuestion shown; /* its strings are a waiting caller's, copied */
    GStringChunk *strings;
    unsigned waiting;
    int closed; /* an eventfd */
} Pending;

/* Paths and folders, addresses and lines, to the rights that lasting answers allowed or denied. */
typedef struct {
    GHashTable *exact;
    GHashTable *folders;
} Memory;

static struct {
    Outbox *outbox;
    bool host_answers;
    uint32_t last_id;
    GQueue queue; /* of Pending; the host has the first */
    Memory allowed;
    Memory denied;
} questions;

/* A call may use one path in two ways, and is asked once. */
static _Thread_local struct {
    uint64_t call;
    char path[PATH_MAX];
    unsigned rights;
} just_allowed;

static Memory new_memory(void)
{
    return (Memory){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
}

void questions_init(Outbox *outbox, bool host_answers)
{
    questions.outbox = outbox;
    questions.host_answers = host_answers;
    questions.allowed = new_memory();
    questions.denied = new_memory();
}

static unsigned recall(const Memory *memory, const char *key)
{
    unsigned rights = GPOINTER_TO_UINT(g_hash_table_lookup(memory->exact, key));
    g_autofree char *folder = *key == '/' ? g_strdup(key) : NULL;

    for (char *end = folder ? strchr(folder, '\0') : NULL; end; end = strrchr(folder, '/')) {
        *end = '\0';
        rights |= GPOINTER_TO_UINT(g_hash_table_lookup(memory->folders, *folder ? folder : "/"));
    }
    return rights;
}

static void memorise(GHashTable *table, const char *key, unsigned rights)
{
    rights |= GPOINTER_TO_UINT(g_hash_table_lookup(table, key));
    g_hash_table_insert(table, g_strdup(key), GUINT_TO_POINTER(rights));
}

/* Connecting and sending are one question, and so are binding and listening. */
static char *key_of(const WeirQuestion *question)
{
    const char *action = question->action;

    if (question->rights)
        return g_strdup(question->target);
    if (g_str_equal(action, "call"))
        return call_pattern_of_line(question->target);
    if (g_str_equal(action, "send") || g_str_equal(action, "bind"))
        action = *action == 's' ? "connect" : "listen";
    return g_strconcat(action, " ", question->target, NULL);
}

/* The right that a denial is about: refusing to let a file be written does not refuse reading it.
 */
static unsigned chief_right(const WeirQuestion *question)
{
    if (question->rights & WEIR_RIGHTS_WRITING)
        return question->rights & WEIR_RIGHTS_WRITING;
    if (question->rights & WEIR_RIGHT_EXECUTE)
        return WEIR_RIGHT_EXECUTE;
    return question->rights ? question->rights : WHOLE_TARGET;
}

/* What earlier answers say, or WEIR_ANSWER_OPEN. */
static WeirAnswer standing_answer(const WeirQuestion *question)
{
    g_autofree char *key = key_of(question);
    unsigned wanted = question->rights ? question->rights : WHOLE_TARGET;

    if (recall(&questions.denied, key) & chief_right(question))
        return WEIR_ANSWER_DENY_FOR_RUN;
    return wanted & ~recall(&questions.allowed, key) ? WEIR_ANSWER_OPEN : WEIR_ANSWER_ALLOW_FOR_RUN;
}

static void remember(const WeirQuestion *question)
{
    bool allows = question->answer >= WEIR_ANSWER_ALLOW_FOR_RUN;
    if (!allows && question->answer != WEIR_ANSWER_DENY_FOR_RUN &&
        question->answer != WEIR_ANSWER_NOBODY)
        return;

    g_autofree char *key = key_of(question);
    const Memory *memory = allows ? &questions.allowed : &questions.denied;
    unsigned rights = allows && question->rights ? question->rights : chief_right(question);
    if (question->whole_folder)
        memorise(memory->folders, question->folder, rights);
    else
        memorise(memory->exact, key, rights);
}

static void clear_pending(void *data)
{
    Pending *pending = data;

    g_string_chunk_free(pending->strings);
    close_fd(&pending->closed);
}

static void close_pending(Pending *pending, WeirAnswer answer)
{
    pending->shown.answer = answer;
    if (pending->shown.id) {
        remember(&pending->shown);
        outbox_question(questions.outbox, WIRE_ANSWER, &pending->shown);
    }
    eventfd_write(pending->closed, 1);
    g_queue_remove(&questions.queue, pending);
    g_rc_box_release_full(pending, clear_pending);
}

/* An answer for a folder may have settled many of those that wait. */
static void show_next(void)
{
    for (Pending *next; (next = g_queue_peek_head(&questions.queue)) && !next->shown.id;) {
        WeirAnswer earlier = standing_answer(&next->shown);
        if (earlier == WEIR_ANSWER_OPEN) {
            next->shown.id = ++questions.last_id;
            outbox_question(questions.outbox, WIRE_QUESTION, &next->shown);
        }
        if (earlier != WEIR_ANSWER_OPEN || !questions.host_answers)
            close_pending(next, earlier != WEIR_ANSWER_OPEN ? earlier : WEIR_ANSWER_NOBODY);
    }
    doorbell_ring();
}

static const char *keep(GStringChunk *strings, const char *text)
{
    return text ? g_string_chunk_insert(strings, text) : NULL;
}

/* Joins an identical question, or queues a new one. */
static Pending *join(const WeirQuestion *question)
{
    Pending *pending = NULL;

    for (const GList *each = questions.queue.head; each && !pending; each = each->next) {
        const WeirQuestion *other = &((Pending *)each->data)->shown;
        if (g_str_equal(other->action, question->action) &&
            g_str_equal(other->target, question->target) &&
            g_strcmp0(other->detail, question->detail) == 0 && other->rights == question->rights &&
            other->is_new_name == question->is_new_name)
            pending = each->data;
    }
    if (!pending) {
        pending = g_rc_box_new(Pending);
        *pending = (Pending){*question, g_string_chunk_new(PATH_MAX), 0, eventfd(0, EFD_CLOEXEC)};
        pending->shown.action = keep(pending->strings, question->action);
        pending->shown.target = keep(pending->strings, question->target);
        pending->shown.detail = keep(pending->strings, question->detail);
        pending->shown.folder = keep(pending->strings, question->folder);
        g_queue_push_tail(&questions.queue, pending);
    }
    pending->waiting++;
    return g_rc_box_acquire(pending);
}

/* A received call hears no signal. Most can wait for the answer, but not those meant to end it. */
static bool caller_must_go(const Call *call)
{
    uint64_t ending =
        signal_bit(SIGINT) | signal_bit(SIGTERM) | signal_bit(SIGHUP) | signal_bit(SIGQUIT);
    uint64_t harmless = signal_bit(SIGCHLD) | signal_bit(SIGWINCH) | signal_bit(SIGURG) |
                        signal_bit(SIGCONT) | signal_bit(SIGSTOP) | signal_bit(SIGTSTP) |
                        signal_bit(SIGTTIN) | signal_bit(SIGTTOU);
    g_autoptr(GString) status = procfs_read(call->view.tid, "status");
    uint64_t pending = procfs_number(status, "SigPnd", 16) | procfs_number(status, "ShdPnd", 16);

    pending &= ~(procfs_number(status, "SigBlk", 16) | procfs_number(status, "SigIgn", 16));
    pending &= ending | ~(procfs_number(status, "SigCgt", 16) | harmless);
    return !call_is_live(call) || (pending && procfs_state(call->view.tid) == 'D');
}

static WeirAnswer await_answer(const Call *call, Pending *pending)
{
    struct pollfd closed = {.fd = pending->closed, .events = POLLIN};

    servers_cover();
    for (;;) {
        poll(&closed, 1, LOOK_UP_MS);
        bool leaves = caller_must_go(call);

        LOCK_FOR_THIS_BLOCK;
        WeirAnswer answer = pending->shown.answer;
        if (answer == WEIR_ANSWER_OPEN && !leaves)
            continue;
        if (answer == WEIR_ANSWER_OPEN && --pending->waiting == 0) {
            close_pending(pending, WEIR_ANSWER_WITHDRAWN);
            show_next();
        }
        g_rc_box_release_full(pending, clear_pending);
        return answer == WEIR_ANSWER_OPEN ? WEIR_ANSWER_WITHDRAWN : answer;
    }
}

bool questions_ask(Call *call, WeirQuestion question)
{
    if (!call->confinement->enforces || call->answer != ANSWER_CONTINUE)
        return false;

    g_rec_mutex_lock(&supervisor_lock);
    question.process = call->task->process->record.id;
    g_autofree char *consent =
        g_strdup_printf("%s %u %s", question.action, question.rights, question.target);
    WeirAnswer answer = g_slist_find_custom(call->task->consents, consent, (GCompareFunc)strcmp)
                            ? WEIR_ANSWER_ALLOW_ONCE
                            : standing_answer(&question);
    Pending *pending = answer == WEIR_ANSWER_OPEN ? join(&question) : NULL;
    if (pending)
        show_next();
    g_rec_mutex_unlock(&supervisor_lock);

    if (pending)
        answer = await_answer(call, pending);
    if (answer == WEIR_ANSWER_WITHDRAWN)
        call_answer(call, -ERESTARTNOINTR);
    if (answer == WEIR_ANSWER_ALLOW_ONCE)
        call->consents = g_slist_prepend(call->consents, g_steal_pointer(&consent));
    if (answer == WEIR_ANSWER_ALLOW_ONCE && question.rights) {
        just_allowed.call = call->id;
        just_allowed.rights = question.rights;
        g_strlcpy(just_allowed.path, question.target, sizeof just_allowed.path);
    }
    return answer >= WEIR_ANSWER_ALLOW_ONCE;
}

/* Stopping the tree for one question breaks the wait of a call that another has allowed. */
void questions_conclude(Call *call)
{
    bool restarts = call->answer == ANSWER_RESULT &&
                    (call->result == -ERESTARTSYS || call->result == -ERESTARTNOINTR);

    g_clear_slist(&call->task->consents, g_free);
    if (restarts)
        call->task->consents = g_steal_pointer(&call->consents);
    g_clear_slist(&call->consents, g_free);
}

unsigned questions_granted(const Call *call, const char *path)
{
    LOCK_FOR_THIS_BLOCK;
    bool just_now = call && just_allowed.call == call->id && g_str_equal(just_allowed.path, path);

    return (recall(&questions.allowed, path) & ~recall(&questions.denied, path)) |
           (just_now ? just_allowed.rights : 0);
}

uint32_t questions_open(void)
{
    const Pending *first = g_queue_peek_head(&questions.queue);

    return first ? first->shown.id : 0;
}

void questions_answer(uint32_t id, WeirAnswer answer, bool whole_folder)
{
    Pending *first = g_queue_peek_head(&questions.queue);

    if (!id || id != questions_open() || answer < WEIR_ANSWER_NOBODY ||
        answer > WEIR_ANSWER_ALLOW_ALWAYS)
        return;
    first->shown.whole_folder = whole_folder && first->shown.folder;
    close_pending(first, answer);
    show_next();
}
