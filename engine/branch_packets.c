/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "branch_packets.h"

#include "branch_channel.h"
#include "branch_code.h"
#include "branches.h"

enum { TIP = 0x0d, TIP_PGE = 0x11, TIP_PGD = 0x01, FUP = 0x1d, OPCODE_BITS = 0x1f };
enum { TNT_BITS = 6, NO_OUTCOMES = 1 };

/* More than any one function here adds between two looks at the room. */
#define SLACK 128
#define RUN_BYTES (1U << 18)
/* The first runs are shorter, so that packets come between the code of one library and the next. */
#define FIRST_RUN_BYTES (RUN_BYTES >> 8)
/* A kill loses at most about this much, or one of Valgrind's time slices. */
#define BLOCKS_BETWEEN_SENDS 20000
#define NO_RETURN ((Addr)0xfedcba9876543211)

typedef struct __attribute__((packed, may_alias)) {
    ULong value;
} Unaligned;

typedef struct {
    UInt number;
    Int tid;
    Word depth;   /* calls less returns, apart from what Pending counts */
    Addr left_at; /* where it was interrupted, or 0 */
} Thread;

Addr return_addresses[RETURN_SLOTS];
Addr unlisted_address;

static UChar staged[MESSAGE_DATA_LIMIT];
static UChar *end = staged;
static ULong last_address;
static UChar *last_jump, *after_last_jump;

static Thread *threads;
static UInt thread_count;
static ThreadId running;
static bool in_run, enabled;
static UInt flags; /* for the next message */
static SizeT run_bytes, run_limit;
static ULong sent_at_block;
static Word calls; /* Pending's, while tracing is disabled */

static void send(UInt more_flags, Addr resumes_at)
{
    const Thread *thread = &threads[running];
    PacketsMessage message = {thread->number, thread->tid, flags | more_flags, 0, resumes_at};

    channel_send(MESSAGE_PACKETS, &message, staged, end - staged);
    run_bytes += end - staged;
    end = staged;
    flags = 0;
    after_last_jump = NULL;
}

static inline void make_room(void)
{
    if (UNLIKELY(end > staged + sizeof staged - SLACK))
        send(0, 0);
}

static inline UChar *put_address(UChar *at, UChar opcode, ULong address)
{
    ULong changed = address ^ last_address;
    UInt form = changed >> 16 == 0 ? 1 : 2;
    UInt size = 2 * form;

    if (UNLIKELY(changed >> 32)) {
        bool is_canonical = (ULong)((Long)(address << 16) >> 16) == address;
        form = is_canonical ? 3 : 6;
        size = is_canonical ? 6 : 8;
    }
    *at = opcode | form << 5;
    ((Unaligned *)(at + 1))->value = address;
    last_address = address;
    return at + 1 + size;
}

static inline UInt count_outcomes(ULong outcomes)
{
    return 63 - __builtin_clzll(outcomes);
}

/* Writes the oldest OUTCOME_BATCH bits of these as eight full packets. */
static inline void put_batch(UChar *at, ULong bits)
{
    bits = (bits & 0xffffff000000) << 8 | (bits & 0xffffff);
    bits = (bits & 0x00fff00000fff000) << 4 | (bits & 0x00000fff00000fff);
    bits = (bits & 0x0fc00fc00fc00fc0) << 2 | (bits & 0x003f003f003f003f);
    ((Unaligned *)at)->value = __builtin_bswap64(bits << 1 | 0x8080808080808080);
}

static inline UChar *put_outcomes(UChar *at, ULong outcomes)
{
    for (UInt count = count_outcomes(outcomes); UNLIKELY(count > TNT_BITS);) {
        count -= TNT_BITS;
        *at++ = outcomes >> count << 1;
        outcomes = (outcomes & ((1ULL << count) - 1)) | 1ULL << count;
    }
    *at = outcomes << 1;
    return at + (outcomes != NO_OUTCOMES);
}

static inline Pending *pending_of(ThreadRegisters *registers)
{
    return (Pending *)&registers->scratch;
}

void packets_spill(ThreadRegisters *registers)
{
    Pending *pending = pending_of(registers);
    UInt rest = count_outcomes(pending->outcomes) - OUTCOME_BATCH;

    put_batch(end, pending->outcomes >> rest);
    end += OUTCOME_BATCH / TNT_BITS;
    pending->outcomes = (pending->outcomes & ((1U << rest) - 1)) | 1U << rest;
    make_room();
}

static __attribute__((noinline)) void jump_after_sending(ThreadRegisters *registers, Addr target)
{
    send(0, 0);
    packets_jump(registers, target);
}

void packets_jump(ThreadRegisters *registers, Addr target)
{
    Pending *pending = pending_of(registers);

    if (UNLIKELY(end > staged + sizeof staged - SLACK)) {
        jump_after_sending(registers, target);
        return;
    }
    last_jump = put_outcomes(end, pending->outcomes);
    pending->outcomes = NO_OUTCOMES;
    after_last_jump = end = put_address(last_jump, TIP, target);
}

/* Only the last RETURN_SLOTS returns from a deep recursion match, so its depth shows here. */
static void check_depth(Word pending_calls, Word since_deepest)
{
    Word depth = threads[running].depth + pending_calls / VG_WORDSIZE;

    if (depth + since_deepest > UNMATCHED_LIMIT || depth < -UNMATCHED_LIMIT)
        flags |= PACKETS_DEEP;
}

static __attribute__((noinline)) void return_elsewhere(ThreadRegisters *registers, Addr target)
{
    check_depth(pending_of(registers)->calls, RETURN_SLOTS);
    threads[running].depth--;
    packets_jump(registers, target);
}

void packets_return(ThreadRegisters *registers, Addr target)
{
    Pending *pending = pending_of(registers);
    Addr *expected = (Addr *)((UChar *)return_addresses +
                              (pending->calls & (sizeof return_addresses - VG_WORDSIZE)));

    if (UNLIKELY(*expected != target)) {
        return_elsewhere(registers, target);
        return;
    }
    *expected = NO_RETURN;
    pending->calls -= VG_WORDSIZE;
    pending->outcomes += pending->outcomes + 1;
    if (UNLIKELY(pending->outcomes >> OUTCOME_BATCH))
        packets_spill(registers);
}

void packets_forget_calls(void)
{
    for (UInt i = 0; i < RETURN_SLOTS; i++)
        return_addresses[i] = NO_RETURN;
}

static void set_pending(void)
{
    Pending pending = {NO_OUTCOMES, calls};

    VG_(set_shadow_regs_area)(running, 2, 0, sizeof pending, (const UChar *)&pending);
}

static void flush_outcomes(void)
{
    Pending pending;

    VG_(get_shadow_regs_area)(running, (UChar *)&pending, 2, 0, sizeof pending);
    end = put_outcomes(end, pending.outcomes);
    calls = pending.calls;
    check_depth(calls, 0);
    set_pending();
}

static void enable(Addr address)
{
    make_room();
    if (!in_run) {
        for (UInt i = 0; i < 8; i++, end += 2)
            VG_(memcpy)(end, "\x02\x82", 2); /* PSB */
        VG_(memcpy)(end, "\x02\x23", 2);     /* PSBEND */
        end += 2;
        last_address = run_bytes = 0;
        flags |= PACKETS_START_RUN;
        in_run = true;
        packets_forget_calls();
    }
    *end++ = 0x99; /* MODE.Exec */
    *end++ = VG_WORDSIZE == 8 ? 1 : 2;
    end = put_address(end, TIP_PGE, address);
    set_pending();
    enabled = true;
}

static void settle_disabled(void)
{
    enabled = false;
    send(PACKETS_SETTLED, 0);
    if (run_bytes >= run_limit) {
        in_run = false;
        run_limit = MIN(4 * run_limit, RUN_BYTES);
    }
}

static void disable_at(Addr address)
{
    flush_outcomes();
    /* Decoders want code wherever a TIP or a FUP points. */
    if (!branch_code_ensure(address) && end == after_last_jump && last_address == address) {
        *last_jump = (*last_jump & ~OPCODE_BITS) | TIP_PGD;
    } else {
        end = put_address(end, FUP, address);
        *end++ = TIP_PGD;
    }
    threads[running].left_at = address;
    settle_disabled();
}

void packets_enter_kernel(void)
{
    flush_outcomes();
    *end++ = TIP_PGD;
    threads[running].left_at = 0;
    settle_disabled();
}

void packets_redirect(Addr from, Addr to)
{
    if (enabled)
        disable_at(from);
    enable(to);
}

void packets_list(Addr address)
{
    flush_outcomes();
    end = put_address(put_address(end, FUP, address), TIP, address);
    make_room();
}

void packets_add_thread(ThreadId thread)
{
    if (thread == running)
        packets_end_run();
    threads[thread] = (Thread){.number = ++thread_count};
}

void packets_begin_image(ThreadId only_thread)
{
    threads = threads ?: VG_(calloc)("weir.branches", VG_N_THREADS, sizeof *threads);
    end = staged;
    in_run = enabled = false;
    run_limit = FIRST_RUN_BYTES;
    thread_count = flags = calls = 0;
    running = only_thread;
    packets_add_thread(only_thread);
}

void packets_interrupt(ThreadId thread)
{
    if (enabled && thread == running)
        disable_at(VG_(get_IP)(thread));
}

void packets_end_run(void)
{
    packets_interrupt(running);
    in_run = false;
}

void packets_resume(ThreadId thread, ULong blocks_run)
{
    (void)blocks_run;
    if (thread != running) {
        packets_end_run();
        threads[running].depth += calls / VG_WORDSIZE;
        calls = 0;
        running = thread;
    }
    if (enabled || !branch_options.packets)
        return;

    Addr address = VG_(get_IP)(thread);
    threads[thread].tid = threads[thread].tid ?: VG_(gettid)();
    if (address != threads[thread].left_at)
        unlisted_address = address;
    if (branch_code_ensure(address))
        enable(address);
}

void packets_pause(ThreadId thread, ULong blocks_run)
{
    if (!enabled || blocks_run - sent_at_block < BLOCKS_BETWEEN_SENDS)
        return;

    Addr address = VG_(get_IP)(thread);
    if (!branch_code_ensure(address))
        return;
    sent_at_block = blocks_run;
    if (run_bytes >= RUN_BYTES) {
        packets_end_run();
    } else {
        flush_outcomes();
        send(PACKETS_SETTLED, address);
    }
}

UInt packets_thread(void)
{
    return threads[running].number;
}
