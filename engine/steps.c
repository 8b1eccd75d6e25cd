/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "steps.h"

#include "blame.h"
#include "labels.h"
#include "lanes.h"
#include "options.h"
#include "sites.h"
#include "threads.h"

#define RUNS_BEFORE_RETIRING 1024

typedef Label Two __attribute__((vector_size(16), aligned(8)));

Label slots[SLOT_LIMIT + 64] __attribute__((aligned(64)));
Int slots_in_use = SLOT_TEMPORARIES;

static Addr retiring[64];
static UInt retiring_count;

/* The set behind the lowest byte of a mask. */
static inline Label set_of(const Label *label, ULong mask)
{
    return (UChar)mask ? label_settle(*label, mask) : 0;
}

static inline bool has_lanes(const Label *labels, ULong mask)
{
    return mask && label_is_lanes(labels[__builtin_ctzll(mask) / 8]);
}

/* A bit for each byte that is not 0. */
static inline UInt bytes_of(ULong mask)
{
    ULong low = 0x7f7f7f7f7f7f7f7fULL, tops = (((mask & low) + low) | mask) & ~low;

    return tops * 0x0002040810204081ULL >> 56;
}

static inline Label gather(const Label *labels, ULong mask)
{
    Label set = 0;

    for (UInt chosen = bytes_of(mask); chosen;) {
        ULong bits = mask >> 8 * __builtin_ctz(chosen);

        set = label_union(set, label_settle(labels_take_run(labels, &chosen), bits));
    }
    return set;
}

/* Reads all before it writes any, since a register may be copied onto a part of itself. */
static inline void copy(Label *to, const Label *from, UInt size)
{
    if (size == 1) {
        *to = *from;
        return;
    }

    Two first = *(const Two *)from, last = *(const Two *)(from + size - 2);
    if (size > 4) {
        Two second = *(const Two *)(from + 2), third = *(const Two *)(from + size - 4);

        *(Two *)(to + 2) = second;
        *(Two *)(to + size - 4) = third;
    }
    *(Two *)to = first;
    *(Two *)(to + size - 2) = last;
}

static inline void load(Label *to, Addr address, UInt size)
{
    PageEntry entry = *labels_entry(address);

    if (address % LABEL_PAGE > LABEL_PAGE - size || !entry) {
        labels_load(address, size, to);
    } else if (entry & PAGE_NUMBERED) {
        Label label = numbered_label(entry, address);

        for (UInt i = 0; i < size; i++, label += LABEL_STEP)
            to[i] = label;
    } else {
        copy(to, (const Label *)(Addr)entry + address % LABEL_PAGE, size);
    }
}

static inline void store(Addr address, const Label *from, UInt size)
{
    PageEntry entry = *labels_entry(address);

    if (address % LABEL_PAGE > LABEL_PAGE - size || !entry || (entry & PAGE_NUMBERED))
        labels_write(address, size, from);
    else
        copy((Label *)(Addr)entry + address % LABEL_PAGE, from, size);
}

static Label *x87_register(ULong number)
{
    return &slots[SLOT_REGISTERS + STATE_OFFSET(values.guest_FPREG) + number % 8 * 8];
}

static void reach_lanes(Site *site, Label label, UChar bits)
{
    const Label *sets;

    for (UInt chosen = lanes_behind(label, bits, &sets); chosen;)
        site_reach(site, labels_take_run(sets, &chosen));
}

static inline Site *site_of(Step *step, const Scratch *scratch)
{
    if (__builtin_expect(!step->site, false))
        step->site = site_at(step->instruction, step->sink);

    Site *site = site_for_caller(step->site, scratch->caller);
    if (__builtin_expect(!site->reported, false))
        site->record->tainted = site->reported = true;
    return site;
}

static inline void reach(Site *site, const Label *labels, ULong mask)
{
    Label previous = 0;

    for (UInt chosen = bytes_of(mask); chosen;) {
        ULong bits = mask >> 8 * __builtin_ctz(chosen);
        Label label = labels_take_run(labels, &chosen);

        if (label_is_lanes(label))
            reach_lanes(site, label, bits);
        else if (label != previous)
            site_reach(site, previous = label);
    }
}

static inline void merge(Label *to, const Label *a, ULong x, const Label *b, ULong y)
{
    for (; x | y; x >>= 8, y >>= 8, to++, a++, b++) {
        if ((UChar)x && (UChar)y)
            *to = label_union(label_settle(*a, x), label_settle(*b, y));
        else
            *to = (UChar)x ? *a : *b;
    }
}

static inline void carry(Label *to, ULong gate, const Label *a, ULong x, const Label *b, ULong y,
                         ULong carries)
{
    Label carried = 0;

    for (; gate; gate >>= 8, x >>= 8, y >>= 8, carries >>= 8, to++, a++, b++) {
        Label own = label_union(set_of(a, x), set_of(b, y));

        *to = carries & 1 ? label_union(own, carried) : own;
        /* A carry that is clean at any bit of this byte lets nothing through from below. */
        carried = (UChar)carries == 0xff ? *to : own;
    }
}

/* A byte of the result takes its high bits from one byte, and its low bits from the one below. */
static inline void shift(Label *to, ULong gate, const Label *a, Int lane, Int bits)
{
    UChar from_below = (1U << (bits & 7)) - 1;

    for (Int i = 0; gate; gate >>= 8, i++) {
        Int top = i | (lane - 1), source = i - (bits >> 3);
        Label high = gate & (UChar)~from_below ? label_settle(a[MIN(source, top)], 0xff) : 0;
        Label low = gate & from_below ? label_settle(a[MIN(source - 1, top)], 0xff) : 0;

        to[i] = label_union(high, low);
    }
}

static void in_lanes(Label *to, const Label *a, ULong x, const Label *b, ULong y, UInt lane)
{
    if (lane <= 1) {
        for (; x | y; x >>= 8, y >>= 8)
            *to++ = label_union(set_of(a++, x), set_of(b++, y));
        return;
    }
    for (UInt start = 0; start < 8; start += lane) {
        ULong in_lane = ~0ULL >> (64 - 8 * lane);
        Label set = label_union(gather(a + start, x >> 8 * start & in_lane),
                                gather(b + start, y >> 8 * start & in_lane));

        for (UInt i = 0; i < lane; i++)
            to[start + i] = set;
    }
}

static void extend(Label *to, ULong gate, const Label *a, UInt from, UInt size)
{
    Label sign = gate >> 8 * from ? label_settle(a[from - 1], 0xff) : 0;

    for (UInt i = 0; i < size; i++)
        to[i] = i < from ? a[i] : sign;
}

static void permute(Label *to, const Label *a, ULong control, UInt lane, UInt lanes)
{
    for (UInt i = 0; i < 8; i++)
        to[i] = a[(control >> 8 * (i & -lane) & (lanes - 1)) * lane + (i & (lane - 1))];
}

static void overlay(Label *to, const Label *a, ULong x, const Label *b, ULong y)
{
    for (; x | y; x >>= 8, y >>= 8, to++, a++)
        *to = (UChar)y ? label_union(set_of(a, x), *b) : *a;
}

static void pack(Label *to, ULong gate, const Label *a, const Label *b, UInt half)
{
    Label *lanes = lanes_new(to);

    for (UInt i = 0; i < LANE_COUNT; i++, gate >>= 1)
        lanes[i] = gate & 1 ? label_settle(i < half ? a[i] : b[i - half], 0x80) : 0;
}

/* The steps that hot loops seldom have. */
static __attribute__((noinline)) void run_other(const Step *step, const ULong *log)
{
    Label *to = &slots[step->to];
    const Label *a = &slots[step->a], *b = &slots[step->b];
    ULong x = log[step->x], y = log[step->y];

    switch (step->kind) {
    case STEP_GET_X87:
        copy(to, x87_register(x + step->constant), 8);
        break;
    case STEP_PUT_X87:
        copy(x87_register(x + step->constant), a, 8);
        break;
    case STEP_PICK:
        for (UInt i = 0; i < step->size; i++)
            to[i] = (step->picks[i] < PICK_SECOND ? a : b)[step->picks[i] % PICK_SECOND];
        break;
    case STEP_PERMUTE:
        permute(to, a, x, step->lane, step->constant);
        break;
    case STEP_LANES:
        in_lanes(to, a, x, b, y, step->lane);
        break;
    default:
        pack(to, log[step->gate], a, b, step->lane);
    }
}

static void run_with_origins(Step *step, const Scratch *scratch)
{
    const ULong *log = scratch->log;

    for (; step->kind != STEP_STOP; step++) {
        ULong gate = log[step->gate];

        if (!gate)
            continue;

        Label *to = &slots[step->to];
        const Label *a = &slots[step->a];
        ULong x = log[step->x];
        switch (step->kind) {
        case STEP_SINK:
            if (options.checks)
                blame_notice(step->instruction, step->sink, gather(a, x));
            else
                reach(site_of(step, scratch), a, x);
            break;
        case STEP_COPY:
            copy(to, a, step->size);
            break;
        case STEP_CHOOSE:
            copy(to, x ? a : &slots[step->b], step->size);
            break;
        case STEP_LOAD:
            load(to, x + step->constant, step->size);
            break;
        case STEP_STORE:
            store(x + step->constant, a, step->size);
            break;
        case STEP_EXTEND:
            extend(to, gate, a, step->lane, step->size);
            break;
        case STEP_SHIFT: {
            Int bits = step->constant * (step->x ? (Int)x & (8 * step->lane - 1) : 1);

            if (!step->y || !has_lanes(a, log[step->y]) ||
                !lanes_shift_down(a, log[step->y], -bits, to))
                shift(to, gate, a, step->lane, bits);
            break;
        }
        case STEP_MERGE:
            merge(to, a, x, &slots[step->b], log[step->y]);
            break;
        case STEP_CARRY:
            if (has_lanes(a, x) && !log[step->y] && lanes_carry(a, x, step->size, to))
                break;
            carry(to, gate, a, x, &slots[step->b], log[step->y],
                  step->z ? x ^ log[step->y] ^ log[step->z] : ~0ULL);
            break;
        case STEP_GATHER:
            *to = label_union(gather(a, x), step->lane ? slots[step->b] : 0);
            break;
        case STEP_OVERLAY:
            overlay(to, a, x, &slots[step->b], log[step->y]);
            break;
        default:
            run_other(step, log);
        }
    }
    if (lanes_weight() >= threads_collect_at)
        threads_collect_sets();
}

static void run_without_origins(Step *step, const Scratch *scratch)
{
    Step *head = step - 1;

    if (head->block && ++head->runs % RUNS_BEFORE_RETIRING == 0 &&
        retiring_count < COUNT_OF(retiring) &&
        (!retiring_count || retiring[retiring_count - 1] != head->block)) {
        retiring[retiring_count++] = head->block;
    }
    for (; step->kind != STEP_STOP; step++) {
        if (scratch->log[step->gate])
            site_of(step, scratch);
    }
}

void steps_run(Step *step, const ThreadRegisters *registers)
{
    if (options.origins)
        run_with_origins(step, &registers->scratch);
    else
        run_without_origins(step, &registers->scratch);
}

void steps_finish(ThreadId thread)
{
    static ThreadRegisters registers;
    Scratch *scratch = &registers.scratch;

    VG_(get_shadow_regs_area)(thread, (UChar *)scratch, 2, 0, sizeof(scratch->next_step));
    if (!scratch->next_step)
        return;
    VG_(get_shadow_regs_area)(thread, (UChar *)scratch, 2, 0, sizeof(*scratch));

    Step *end = (Step *)(Addr)scratch->next_step, *first = end;
    StepKind kind = end->kind;
    while (first[-1].kind != STEP_STOP)
        first--;
    end->kind = STEP_STOP;
    steps_run(first, &registers);
    end->kind = kind;

    scratch->next_step = 0;
    VG_(set_shadow_regs_area)(thread, 2, 0, sizeof(scratch->next_step), (UChar *)scratch);
}

void steps_retire(void)
{
    while (retiring_count)
        VG_(discard_translations)(retiring[--retiring_count], 1, "weir.retire");
}
