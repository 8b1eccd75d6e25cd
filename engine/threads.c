/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Valgrind looks after the registers' masks. Their labels are in slots for the running thread, and
 * are put aside here for the others, and for the code that a signal has interrupted.
 */
#include "threads.h"

#include "formulas.h"
#include "frames.h"
#include "guesses.h"
#include "hooks.h"
#include "labels.h"
#include "lanes.h"
#include "options.h"
#include "rewind.h"
#include "shadow.h"
#include "sites.h"
#include "steps.h"
#include "trace.h"

/* Handlers that leave by longjmp never end, so the oldest are forgotten past this depth. */
#define HANDLER_DEPTH 64
/* In units of a node's size: enough to make each collection worth its cost. */
#define LEAST_GARBAGE (1U << 13)

typedef struct Saved {
    struct Saved *outer;
    Addr stack;
    Label labels[STATE_SIZE];
} Saved;

typedef struct {
    Saved *waiting;
    Saved *interrupted;
} Thread;

static Thread *threads;
static ThreadId running = 1;
static ThreadId highest = 1;
ULong threads_collect_at = LEAST_GARBAGE;

static Label *const registers = &slots[SLOT_REGISTERS];

static bool has_labels(void)
{
    return options.origins && shadow_awake;
}

static Saved *save(Saved *saved)
{
    saved = saved ?: VG_(malloc)("weir.registers", sizeof(*saved));
    saved->outer = NULL;
    VG_(memcpy)(saved->labels, registers, sizeof(saved->labels));
    return saved;
}

static void restore(const Saved *saved)
{
    VG_(memcpy)(registers, saved->labels, sizeof(saved->labels));
}

static void forget(Saved **list)
{
    for (Saved *saved; (saved = *list); VG_(free)(saved))
        *list = saved->outer;
}

void threads_start(void)
{
    threads = VG_(calloc)("weir.threads", VG_N_THREADS, sizeof(*threads));
}

void threads_switch_to(ThreadId thread)
{
    if (thread != running && has_labels()) {
        threads[running].waiting = save(threads[running].waiting);
        if (threads[thread].waiting)
            restore(threads[thread].waiting);
    }
    if (options.checks)
        frames_switch_to(thread);
    running = thread;
}

static void forget_thread(ThreadId thread)
{
    forget(&threads[thread].waiting);
    forget(&threads[thread].interrupted);
}

static void created(ThreadId parent, ThreadId child)
{
    if (parent == VG_INVALID_THREADID)
        return;
    threads_switch_to(parent);
    highest = MAX(highest, child);
    forget_thread(child);
    if (options.checks)
        frames_thread_created(child);
    if (has_labels())
        threads[child].waiting = save(NULL);
    trace_thread_created(parent, child);
}

void threads_forked(ThreadId survivor)
{
    threads_switch_to(survivor);
    for (ThreadId thread = 1; thread <= highest; thread++) {
        if (thread != survivor)
            forget_thread(thread);
    }
}

static void entering_handler(ThreadId thread, Int signal, Bool on_other_stack)
{
    (void)signal, (void)on_other_stack;
    threads_switch_to(thread);
    steps_finish(thread);
    trace_handler_entered(thread);
    if (options.formulas)
        formulas_handler_entered(thread);
    if (options.checks)
        frames_handler_entered(thread);
    if (!has_labels())
        return;

    Saved *saved = save(NULL), **link = &threads[thread].interrupted;
    saved->stack = VG_(get_SP)(thread);
    saved->outer = *link;
    *link = saved;
    for (UInt depth = 0; *link && depth < HANDLER_DEPTH; depth++)
        link = &(*link)->outer;
    forget(link);
}

static void left_handler(ThreadId thread, Int signal)
{
    Saved **list = &threads[thread].interrupted, *saved = *list;

    (void)signal;
    threads_switch_to(thread);
    trace_handler_left(thread);
    if (options.formulas)
        formulas_handler_left(thread);
    while (saved && saved->stack != VG_(get_SP)(thread))
        saved = saved->outer;
    /* If none matches, the handler has changed the stack pointer that it returns to. */
    saved = saved ?: *list;
    if (!saved)
        return;
    restore(saved);

    Saved *ended = *list;
    *list = saved->outer;
    saved->outer = NULL;
    forget(&ended);
}

static void register_written(CorePart part, ThreadId thread, PtrdiffT offset, SizeT size)
{
    static const UChar CLEAN[STATE_SIZE];

    (void)part;
    VG_(set_shadow_regs_area)(thread, 1, offset, size, CLEAN);
    if (options.formulas)
        formulas_register_written(thread, offset, size);
}

void threads_collect_sets(void)
{
    sets_begin_keeping();
    labels_keep_all();
    lanes_keep(slots, slots_in_use);
    for (ThreadId thread = 1; thread <= highest; thread++) {
        if (threads[thread].waiting)
            lanes_keep(threads[thread].waiting->labels, STATE_SIZE);
        for (const Saved *saved = threads[thread].interrupted; saved; saved = saved->outer)
            lanes_keep(saved->labels, STATE_SIZE);
    }
    lanes_sweep();
    sites_forget_sets();
    /* A collection reads every label, so the more there are, the longer it is put off. */
    threads_collect_at =
        2 * lanes_weight() + LEAST_GARBAGE + (ULong)labels_pages_in_use * LABEL_PAGE / 16;
}

static void first_instruction(ThreadId thread)
{
    static bool started;

    if (!started)
        sources_first_instruction(thread);
    started = true;
}

static void starting_code(ThreadId thread, ULong blocks_run)
{
    (void)blocks_run;
    threads_switch_to(thread);
}

static void stopped_code(ThreadId thread, ULong blocks_run)
{
    (void)blocks_run;
    steps_finish(thread);
    steps_retire();
    guesses_learn(thread);
    rewind_if_due(thread);
}

void threads_track(void)
{
    VG_(track_pre_thread_ll_create)(created);
    VG_(track_pre_deliver_signal)(entering_handler);
    VG_(track_post_deliver_signal)(left_handler);
    VG_(track_post_reg_write)(register_written);
    VG_(track_pre_thread_first_insn)(first_instruction);
    VG_(track_start_client_code)(starting_code);
    VG_(track_stop_client_code)(stopped_code);
}
