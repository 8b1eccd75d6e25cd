/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "formula_steps.h"

#include "bounds.h"
#include "formula_events.h"
#include "formula_operators.h"
#include "formulas.h"
#include "options.h"
#include "state.h"

/* After these, an instruction's addresses are recorded at powers of two only. */
#define EAGER_ACCESSES 16

typedef struct {
    Cell running[STATE_SIZE];
    Cell interrupted[STATE_SIZE]; /* by the latest signal */
} Registers;

UChar formula_log[FORMULA_LOG_SIZE] __attribute__((aligned(32)));

static Cell log_cells[FORMULA_LOG_SIZE];
/* Whether the slot's cells are set. Those of constants never are. */
static bool varies[FORMULA_LOG_SIZE / 8];
static Cell clean[VECTOR_SIZE];
static Cell *registers;

static Registers *registers_of(ThreadId thread)
{
    static Registers **threads;

    threads = threads ?: VG_(calloc)("weir.cells", VG_N_THREADS, sizeof(*threads));
    return threads[thread] ?: (threads[thread] = VG_(calloc)("weir.cells", 1, sizeof(Registers)));
}

void formulas_handler_entered(ThreadId thread)
{
    VG_(memcpy)
    (registers_of(thread)->interrupted, registers_of(thread)->running, sizeof(Cell[STATE_SIZE]));
}

void formulas_handler_left(ThreadId thread)
{
    VG_(memcpy)
    (registers_of(thread)->running, registers_of(thread)->interrupted, sizeof(Cell[STATE_SIZE]));
}

void formulas_register_written(ThreadId thread, Int offset, SizeT size)
{
    VG_(memset)(registers_of(thread)->running + offset, 0, size * sizeof(Cell));
}

static bool slot_varies(Slot slot)
{
    return varies[slot.at / 8];
}

static Datum operand_at(Slot slot)
{
    return (Datum){formula_log + slot.at, slot_varies(slot) ? log_cells + slot.at : clean,
                   slot.size, slot.is_condition};
}

static Datum result_at(Slot slot)
{
    return (Datum){formula_log + slot.at, log_cells + slot.at, slot.size, slot.is_condition};
}

static Formula formula_in(Slot slot)
{
    return datum_whole(operand_at(slot));
}

static Addr word_in(Slot slot)
{
    return *(const Addr *)(formula_log + slot.at);
}

static bool any_cell(const Cell *cells, UInt size)
{
    Cell any = 0;

    for (UInt i = 0; i < size; i++)
        any |= cells[i];
    return any;
}

static bool copy_cells(Cell *to, const Cell *from, UInt size)
{
    Cell any = 0;

    for (UInt i = 0; i < size; i++)
        any |= to[i] = from[i];
    return any;
}

static bool passes(Slot guard)
{
    if (slot_varies(guard))
        formula_pin(formula_in(guard), false);
    return !guard.size || formula_log[guard.at];
}

/* An index may have left its object already, which the address's constant part still names. */
static void find_bounds(const FormulaStep *step, Formula address, Addr *start, Addr *end)
{
    Addr stack = word_in(step->stack), base_start = 0, base_end = 0;
    bool is_held = bounds_of(address.value, step->instruction, stack, start, end);

    if (formula_shape(address)->op != FORMULA_ADD)
        return;

    Formula base = formula_operand(address, 1);
    if (!base.node && bounds_of(base.value, step->instruction, stack, &base_start, &base_end) &&
        (!is_held || base_start == base.value)) {
        *start = base_start;
        *end = base_end;
    }
}

static Formula note_access(FormulaStep *step, UInt size)
{
    Formula address = formula_in(step->operands[0]);
    Addr start = 0, end = 0;

    if (!address.node)
        return address;
    step->runs++;
    if (options.journal >= 0 && step->runs > EAGER_ACCESSES && step->runs & (step->runs - 1))
        return address;
    find_bounds(step, address, &start, &end);
    formula_event(EVENT_ACCESS, address, &(FormulaEvent){.size = size, .start = start, .end = end});
    return address;
}

static bool load(FormulaStep *step)
{
    Datum result = result_at(step->result);

    if (!passes(step->operands[1]))
        return copy_cells(result.cells, operand_at(step->operands[2]).cells, result.size);

    bool has_cells = cells_load(word_in(step->operands[0]), result.size, result.cells);
    if (!slot_varies(step->operands[0]))
        return has_cells;

    Formula address = note_access(step, result.size);
    if (address.node && formula_look_up(address, result, has_cells))
        return true;
    formula_pin(address, false);
    return has_cells;
}

static void store(FormulaStep *step)
{
    Slot data = step->operands[1];

    if (!passes(step->operands[2]))
        return;
    if (slot_varies(step->operands[0]))
        formula_pin(note_access(step, data.size), false);
    if (slot_varies(data))
        cells_store(word_in(step->operands[0]), data.size, log_cells + data.at);
    else
        formulas_clear(word_in(step->operands[0]), data.size);
}

static bool choose(Datum result, const Datum *operands)
{
    Formula condition = datum_whole(operands[0]);
    UInt lane = MIN(result.size, 8);

    if (!condition.node) {
        copy_cells(result.cells, operands[condition.value ? 1 : 2].cells, result.size);
        return true;
    }
    for (UInt i = 0; i < result.size / lane; i++)
        formula_set_lane(result, i,
                         formula_choose(condition, datum_lane(operands[1], i, lane),
                                        datum_lane(operands[2], i, lane)));
    return true;
}

/* A cell may be stale, or hold a part of its node that cannot vary. */
static bool any_formula(const Datum *operands)
{
    for (UInt i = 0; i < FORMULA_OPERAND_LIMIT; i++) {
        for (UInt byte = 0; byte < operands[i].size; byte++) {
            if (datum_lane(operands[i], byte, 1).node)
                return true;
        }
    }
    return false;
}

static bool compute(const FormulaStep *step)
{
    Datum result = result_at(step->result), operands[FORMULA_OPERAND_LIMIT];
    bool modelled = false;

    for (UInt i = 0; i < FORMULA_OPERAND_LIMIT; i++)
        operands[i] = operand_at(step->operands[i]);
    if (step->action == DO_OPERATE)
        modelled = formula_operate(step->number, result, operands);
    else if (step->action == DO_CHOOSE)
        modelled = choose(result, operands);
    else if (step->action == DO_CALL)
        modelled = formula_call(step->name, result, operands);
    else if (step->action == DO_COMPARE_STRINGS)
        modelled = formula_compare_strings(step->number, result, operands[0], operands[1]);

    if (!modelled && any_formula(operands))
        formula_note_concrete(step->name ?: formula_operator_name(step->number));
    return modelled && any_cell(result.cells, result.size);
}

static void touch_opaquely(const FormulaStep *step)
{
    Cell cells[VECTOR_SIZE];
    bool used = false;

    if (step->action == DO_OPAQUE_REGISTER) {
        used = any_cell(registers + step->number, step->length);
        if (step->effect != Ifx_Read)
            VG_(memset)(registers + step->number, 0, step->length * sizeof(Cell));
    } else if (passes(step->operands[1])) {
        Addr start = word_in(step->operands[0]);

        formula_pin(formula_in(step->operands[0]), false);
        for (UInt done = 0; done < step->length; done += VECTOR_SIZE)
            used |= cells_load(start + done, MIN(step->length - done, VECTOR_SIZE), cells);
        if (step->effect != Ifx_Read)
            formulas_clear(start, step->length);
    }
    if (used && step->effect != Ifx_Write)
        formula_note_concrete(step->name);
}

static void use(const FormulaStep *step)
{
    Formula value = formula_in(step->operands[0]);
    FormulaEvent details = {0};

    if (step->passes)
        details.watch = (Watch){.pass = step->passes->count, .key = step->passes->key};
    if (step->action == DO_BRANCH)
        formula_event(EVENT_BRANCH, formula_with(FORMULA_XOR, value, step->number), &details);
    else if (step->action == DO_JUMP)
        formula_event(EVENT_JUMP, value, &details);
    else
        formula_event(EVENT_ARGUMENT, value, NULL);
    if (step->action == DO_MOVE_STACK)
        formula_pin(value, false);
}

static void begin_search(const FormulaStep *step)
{
    const Slot *operands = step->operands;

    if (slot_varies(operands[1]) &&
        formula_begin_search(formula_in(operands[0]), datum_lane(operand_at(operands[1]), 0, 1),
                             formula_in(operands[2]), step->effect == ROUTINE_STRCHR,
                             word_in(step->stack)))
        VG_(memset)(registers + step->number, 0, sizeof(Cell[sizeof(Addr)]));
}

static void end_search(const FormulaStep *step)
{
    Datum result = operand_at(step->operands[0]);

    result.cells = registers + step->number;
    formula_end_search(result, word_in(step->stack));
}

static bool has_varying_operand(const FormulaStep *step)
{
    const Slot *operands = step->operands;

    return slot_varies(operands[0]) || slot_varies(operands[1]) ||
           (operands[2].size &&
            (slot_varies(operands[2]) || slot_varies(operands[3]) || slot_varies(operands[4])));
}

/* Returns whether the result varies. */
static bool run_step(FormulaStep *step)
{
    switch (step->action) {
    case DO_GET:
        return copy_cells(log_cells + step->result.at, registers + step->number, step->result.size);
    case DO_PUT:
        copy_cells(registers + step->number, operand_at(step->operands[0]).cells, step->length);
        return false;
    case DO_LOAD:
        return load(step);
    case DO_STORE:
        store(step);
        return false;
    case DO_BRANCH ... DO_MOVE_STACK:
        if (slot_varies(step->operands[0]))
            use(step);
        return false;
    case DO_BEGIN_SEARCH:
        begin_search(step);
        return false;
    case DO_END_SEARCH:
        end_search(step);
        return false;
    case DO_OPAQUE_REGISTER:
    case DO_OPAQUE_MEMORY:
        touch_opaquely(step);
        return false;
    default:
        return has_varying_operand(step) && compute(step);
    }
}

void formula_run(const FormulaBlock *block, UWord step_count, Addr caller)
{
    registers = registers_of(VG_(get_running_tid)())->running;
    formula_caller = caller;
    formula_clock++;
    for (UInt at = 0; at < block->constants_size; at += 8)
        *(ULong *)(formula_log + FORMULA_CONSTANTS + at) = *(const ULong *)(block->constants + at);
    for (FormulaStep *step = block->steps; step < block->steps + step_count; step++) {
        formula_instruction = step->instruction;
        /* A step without a result has slot 0, like a missing operand, and gives false. */
        varies[step->result.at / 8] = run_step(step);
    }
}
