/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "plan.h"

#include "instrument.h"

#define REGISTERS 1 /* the storage that outlives the block */
#define LOG_WORDS (sizeof(((Scratch *)0)->log) / sizeof(ULong))
#define LOG_WORDS_FOR_A_STEP (4 * (sizeof(Addr) == 8 ? 4 : 2))

typedef enum { ENTRY_STEP, ENTRY_CHECKPOINT, ENTRY_FLUSH } EntryKind;

typedef struct {
    EntryKind kind;
    Int position; /* the number of statements before it */
    bool needed;
    Draft draft;
} Entry;

typedef struct {
    UInt size;
    Int copy_of;   /* the offset of the register that it starts as, or -1 */
    Int first_use; /* entries */
    Int last_read; /* -1 if no step that is needed reads it */
    Int slot;      /* 0 until it has one */
} Storage;

/* The steps from one call to the next. */
typedef struct {
    Step *first, *next;
    Step *checkpoint;
    Int first_entry;
    UInt log_used;
    UInt logged_count;
    struct {
        IRExpr *atom;
        UChar place;
    } logged[LOG_WORDS];
} Run;

static XArray *entries;
static XArray *storages;
static Int slots_used;

static Entry *entry_at(Int index)
{
    return VG_(indexXA)(entries, index);
}

static Storage *storage_of(View view)
{
    return VG_(indexXA)(storages, view.storage);
}

View plan_storage(UInt size, UInt bytes)
{
    Storage storage = {size, -1, VG_(sizeXA)(entries), -1, 0};

    return (View){VG_(addToXA)(storages, &storage), 0, bytes};
}

void plan_begin(void)
{
    if (!entries) {
        entries = VG_(newXA)(VG_(malloc), "weir.plan", VG_(free), sizeof(Entry));
        storages = VG_(newXA)(VG_(malloc), "weir.plan", VG_(free), sizeof(Storage));
    }
    VG_(dropTailXA)(entries, VG_(sizeXA)(entries));
    VG_(dropTailXA)(storages, VG_(sizeXA)(storages));
    storage_of(plan_storage(0, 0))->slot = SLOT_REGISTERS;
    storage_of(plan_storage(0, 0))->slot = SLOT_REGISTERS;
    slots_used = SLOT_TEMPORARIES;
}

View plan_register(Int offset, UInt bytes)
{
    return (View){REGISTERS, offset, bytes};
}

View plan_get(Int offset, UInt size, IRExpr *mask)
{
    View view = plan_storage(size, all_bytes(size));

    storage_of(view)->copy_of = offset;
    plan_add_chunks(&(Draft){STEP_COPY, .to = view, .a = plan_register(offset, 0), .gate = mask},
                    view.bytes);
    return view;
}

static void add_entry(EntryKind kind, const Draft *draft)
{
    VG_(addToXA)(entries, &(Entry){kind, emit_count(), false, *draft});
}

void plan_add(const Draft *draft)
{
    if (!is_zeros(draft->gate))
        add_entry(ENTRY_STEP, draft);
}

void plan_add_chunks(const Draft *draft, UInt bytes)
{
    Draft part = *draft;

    for (; bytes; bytes >>= 8, part.chunk++) {
        if ((UChar)bytes) {
            part.size = 32 - __builtin_clz((UChar)bytes);
            plan_add(&part);
        }
        part.to.offset += 8;
        part.a.offset += part.kind == STEP_PERMUTE ? 0 : 8;
        part.b.offset += part.kind == STEP_OVERLAY ? 0 : 8;
        if (part.kind == STEP_LOAD || part.kind == STEP_STORE)
            part.constant += 8;
    }
}

void plan_checkpoint(void)
{
    add_entry(ENTRY_CHECKPOINT, &(Draft){0});
}

void plan_flush(void)
{
    add_entry(ENTRY_FLUSH, &(Draft){0});
}

static bool has_effect(const Draft *draft)
{
    return draft->to.storage <= REGISTERS;
}

/* Finds the steps whose results are used, and returns how many. */
static UInt mark_needed(void)
{
    UInt count = 0;

    for (Int index = VG_(sizeXA)(entries) - 1; index >= 0; index--) {
        Entry *entry = entry_at(index);
        Storage *a = storage_of(entry->draft.a), *b = storage_of(entry->draft.b);

        entry->needed = entry->kind == ENTRY_STEP &&
                        (has_effect(&entry->draft) || storage_of(entry->draft.to)->last_read >= 0);
        if (entry->needed) {
            a->last_read = MAX(a->last_read, index);
            b->last_read = MAX(b->last_read, index);
            count++;
        }
    }
    return count;
}

static bool may_overwrite(const Entry *entry, Int offset, Int size)
{
    const Draft *draft = &entry->draft;

    if (entry->kind != ENTRY_STEP)
        return entry->kind == ENTRY_FLUSH;
    if (draft->kind == STEP_PUT_X87)
        return STATE_BETWEEN(offset, guest_FPREG, guest_FPREG);
    return draft->to.storage == REGISTERS && draft->to.offset < offset + size &&
           offset < draft->to.offset + draft->size;
}

/* A register that does not change while its value is in use need not be copied. */
static void place_storage(Storage *storage)
{
    bool in_place = storage->copy_of >= 0;

    for (Int index = storage->first_use; in_place && index < storage->last_read; index++)
        in_place = !may_overwrite(entry_at(index), storage->copy_of, storage->size);
    if (in_place) {
        storage->slot = SLOT_REGISTERS + storage->copy_of;
        return;
    }
    storage->slot = slots_used;
    slots_used += VG_ROUNDUP(storage->size, 8);
    slots_in_use = MAX(slots_in_use, slots_used);
    tl_assert(slots_used <= SLOT_LIMIT);
}

static UShort slot_of(View view)
{
    Storage *storage = storage_of(view);

    if (!storage->slot)
        place_storage(storage);
    return storage->slot + view.offset;
}

static void put_in_log(UInt place, IRExpr *atom)
{
    emit(IRStmt_Put(STATE_OFFSET(scratch.log) + place * sizeof(ULong), atom));
}

static UChar log_atom(Run *run, IRExpr *atom, UInt chunk)
{
    if (!atom || is_zeros(atom))
        return 0;

    IRType type = type_of(atom);
    UInt words = (size_of(type) + 7) / 8, place = run->log_used;
    if (words == 1)
        chunk = 0;
    for (UInt i = 0; i < run->logged_count; i++) {
        if (eqIRAtom(run->logged[i].atom, atom))
            return run->logged[i].place + chunk;
    }

    if (type == Ity_I128) {
        put_in_log(place, unop(Iop_128to64, atom));
        put_in_log(place + 1, unop(Iop_128HIto64, atom));
    } else {
        put_in_log(place, words == 1 ? resize(Ity_I64, atom) : atom);
    }
    run->logged[run->logged_count].atom = atom;
    run->logged[run->logged_count++].place = place;
    run->log_used += words;
    return place + chunk;
}

static void write_step(Run *run, Entry *entry)
{
    const Draft *draft = &entry->draft;
    Step *step = run->next;

    *step = (Step){draft->kind,
                   draft->size,
                   draft->lane,
                   .to = slot_of(draft->to),
                   .a = slot_of(draft->a),
                   .b = slot_of(draft->b)};
    if (draft->kind == STEP_COPY && step->to == step->a) {
        entry->needed = false;
        return;
    }
    step->gate = log_atom(run, draft->gate, draft->chunk);
    step->x = log_atom(run, draft->x, draft->chunk);
    step->y = log_atom(run, draft->y, draft->chunk);
    step->z = log_atom(run, draft->z, draft->chunk);
    step->constant = draft->constant;
    if (draft->kind == STEP_SINK) {
        step->instruction = draft->instruction;
        step->sink = draft->sink;
    }
    run->next++;
}

static void start_run(Run *run, Step *stop, Int entry, Addr own)
{
    *stop = (Step){STEP_STOP, .block = own};
    run->first = run->next = run->checkpoint = stop + 1;
    run->first_entry = entry;
    run->log_used = 1;
    run->logged_count = 0;
}

static void note_progress(const Step *next)
{
    emit(IRStmt_Put(STATE_OFFSET(scratch.next_step), word((HWord)next)));
}

/* Whether any step before the entry at end leaves something tainted behind. */
static IRExpr *run_matters(const Run *run, Int end)
{
    IRExpr *gates[LOG_WORDS], *any = word(0);
    UInt count = 0;

    for (Int index = run->first_entry; index < end; index++) {
        const Entry *entry = entry_at(index);
        const Draft *draft = &entry->draft;
        UInt seen = 0;

        if (!entry->needed || (!has_effect(draft) && storage_of(draft->to)->last_read < end))
            continue;
        while (seen < count && !eqIRAtom(gates[seen], draft->gate))
            seen++;
        if (seen == count)
            any = bit_or(any, squeeze(gates[count++] = draft->gate));
    }
    return any_bit(any);
}

static void end_run(Run *run, Int entry, Addr own)
{
    if (run->next == run->first)
        return;
    if (run->checkpoint != run->first)
        note_progress(NULL);

    IRExpr **arguments = mkIRExprVec_2(word((HWord)run->first), IRExpr_GSPTR());
    touches_registers(CALL(run_matters(run, entry), steps_run, arguments), STATE_OFFSET(scratch),
                      sizeof(Scratch));
    start_run(run, run->next, entry, own);
}

void plan_end(Addr own)
{
    UInt needed = mark_needed(), stops = 2 + needed * LOG_WORDS_FOR_A_STEP / (LOG_WORDS / 2);
    Int position = 0;
    Run run;

    if (!needed)
        return;
    plan_flush();
    for (Int index = 0; index < VG_(sizeXA)(entries); index++)
        stops += entry_at(index)->kind == ENTRY_FLUSH;

    IRStmt **statements = emit_again();
    start_run(&run, instrument_allocate((needed + stops) * sizeof(Step)), 0, own);
    for (Int index = 0; index < VG_(sizeXA)(entries); index++) {
        Entry *entry = entry_at(index);

        while (position < entry->position)
            emit(statements[position++]);
        if (entry->kind == ENTRY_FLUSH || run.log_used > LOG_WORDS - LOG_WORDS_FOR_A_STEP)
            end_run(&run, index, own);
        if (entry->needed)
            write_step(&run, entry);
        if (entry->kind == ENTRY_CHECKPOINT && run.checkpoint != run.next)
            note_progress(run.checkpoint = run.next);
    }
}
