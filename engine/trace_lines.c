/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The lines of the trace, in both layouts.
 */
#include "options.h"
#include "trace.h"
#include "trace_helpers.h"
#include "trace_log.h"
#include "trace_names.h"
#include "trace_step.h"
#include "trace_symbols.h"

/* An event, with the names of what it reads and writes other than operands. */
typedef struct {
    const Event *event;
    const Step *step;
    Name result; /* a temporary; for a put, a register */
    const Name *registers;
    UInt register_count;
    Addr memory;
    const HChar *variable;
    ULong variable_version;
} Line;

static void next_field(void)
{
    put_text(" | ");
}

static void put_name(const HChar *letter, Name name)
{
    put_text(letter);
    put_decimal(name.number);
    put_text("_");
    put_decimal(name.version);
}

static void put_result(const Line *line)
{
    put_name(line->step->result == IRTemp_INVALID ? "r" : "t", line->result);
}

/* A vector constant has one bit for each of its bytes. */
static void put_vector_constant(ULong bits)
{
    UChar bytes[VALUE_SIZE];

    for (UInt i = 0; i < VALUE_SIZE; i++)
        bytes[i] = bits >> i & 1 ? 0xff : 0;
    put_value(bytes, VALUE_SIZE);
}

static void put_operand(const Operand *operand)
{
    if (operand->temporary != IRTemp_INVALID) {
        put_name("t", use_temporary(operand->temporary));
    } else if (operand->type == Ity_V128 || operand->type == Ity_V256) {
        put_vector_constant(operand->constant);
    } else {
        put_text("0x");
        put_hex(operand->constant);
    }
}

static void put_operands(const Step *step, const HChar *separator)
{
    for (UInt i = 0; i < step->operand_count; i++) {
        put_text(i ? separator : "");
        put_operand(&step->operands[i]);
    }
}

static void put_type(IRType type)
{
    static const HChar *const names[] = {
        [Ity_I1 - Ity_INVALID] = "I1",     [Ity_I8 - Ity_INVALID] = "I8",
        [Ity_I16 - Ity_INVALID] = "I16",   [Ity_I32 - Ity_INVALID] = "I32",
        [Ity_I64 - Ity_INVALID] = "I64",   [Ity_I128 - Ity_INVALID] = "I128",
        [Ity_F32 - Ity_INVALID] = "F32",   [Ity_F64 - Ity_INVALID] = "F64",
        [Ity_V128 - Ity_INVALID] = "V128", [Ity_V256 - Ity_INVALID] = "V256",
    };

    put_text(names[type - Ity_INVALID]);
}

static void put_variable_name(const HChar *variable, Addr address)
{
    if (variable) {
        put_text(variable);
    } else {
        put_hex(address);
        put_text("_unknownobj");
    }
}

static void put_variable(const Line *line)
{
    put_variable_name(line->variable, line->memory);
    if (trace.modern && line->variable) {
        put_text(":");
        put_hex(line->memory);
    } else if (line->variable_version) {
        put_text("_");
        put_decimal(line->variable_version);
    }
}

static void put_location(Addr instruction)
{
    put_colour(MAGENTA);
    if (trace.compact) {
        HChar address[20];

        VG_(sprintf)(address, "0x%lX", instruction);
        put_text(address);
    } else {
        put_text(location_of(instruction));
    }
    put_colour(PLAIN);
    next_field();
}

static void put_destination(const Line *line)
{
    if (line->step->kind == STEP_STORE)
        put_variable(line);
    else
        put_result(line);
}

static void put_tainted_sources(const Line *line)
{
    const Step *step = line->step;
    const HChar *between = trace.modern ? " " : ", ";
    const HChar *separator = " ";

    if (step->kind == STEP_LOAD) {
        put_text(separator);
        put_variable(line);
    } else if (step->kind == STEP_STORE) {
        put_text(separator);
        put_operand(&step->operands[1]);
    } else {
        for (UInt i = 0; i < line->register_count; i++, separator = between) {
            put_text(separator);
            put_name("r", line->registers[i]);
        }
        if (line->memory) {
            put_text(separator);
            put_variable(line);
            separator = between;
        }
        for (UInt i = 0; i < step->operand_count; i++) {
            IRTemp temporary = step->operands[i].temporary;

            if (temporary == IRTemp_INVALID || !is_tainted_temporary(temporary))
                continue;
            put_text(separator);
            put_operand(&step->operands[i]);
            separator = between;
        }
    }
}

static void put_classic_address_flow(const Line *line)
{
    const Step *step = line->step;
    bool stores_constant =
        step->kind == STEP_STORE && step->operands[1].temporary == IRTemp_INVALID;

    if (line->event->tainted) {
        put_text("; ");
        put_destination(line);
    }
    put_text(stores_constant ? " <-*- " : " <*- ");
    put_operand(&step->operands[0]);
}

static void put_flow(const Line *line)
{
    const Event *event = line->event;
    const Step *step = line->step;

    if (!event->tainted && !event->address_tainted)
        return;
    if (step->kind == STEP_BRANCH || step->kind == STEP_JUMP) {
        put_operand(&step->operands[0]);
        return;
    }
    put_destination(line);

    /* A select's condition stands for the address, and is among its operands. */
    bool has_sources = event->tainted || step->kind == STEP_SELECT;

    if (has_sources || trace.modern)
        put_text(" <-");
    if (has_sources)
        put_tainted_sources(line);
    if (!event->address_tainted || step->kind == STEP_SELECT)
        return;
    if (trace.modern) {
        put_text(" (");
        put_operand(&step->operands[0]);
        put_text(")");
    } else {
        put_classic_address_flow(line);
    }
}

static void put_expression(const Line *line)
{
    const Step *step = line->step;

    switch (step->kind) {
    case STEP_GET:
        put_name("r", line->registers[0]);
        put_text(" ");
        put_type(step->type);
        break;
    case STEP_LOAD:
        put_text("LOAD ");
        put_type(step->type);
        put_text(" ");
        put_operand(&step->operands[0]);
        break;
    case STEP_RESIZE:
    case STEP_OPERATION:
        put_text(step->name);
        put_text(" ");
        put_operands(step, " ");
        break;
    case STEP_SELECT:
        put_operand(&step->operands[0]);
        put_text(" ? ");
        put_operand(&step->operands[1]);
        put_text(" : ");
        put_operand(&step->operands[2]);
        break;
    case STEP_CALL:
    case STEP_HELPER:
        put_text(step->name);
        put_text("(");
        put_operands(step, ",");
        put_text("):");
        put_type(step->type);
        break;
    default:
        put_operand(&step->operands[0]);
    }
}

static void put_statement(const Line *line)
{
    const Step *step = line->step;

    switch (step->kind) {
    case STEP_STORE:
        put_text("STORE ");
        put_operands(step, " = ");
        break;
    case STEP_BRANCH:
        put_text("IF ");
        put_operands(step, " GOTO ");
        break;
    case STEP_JUMP:
        put_text("JMP ");
        put_operand(&step->operands[0]);
        break;
    default:
        put_colour(line->event->tainted ? RED : PLAIN);
        put_result(line);
        put_colour(PLAIN);
        put_text(" = ");
        put_expression(line);
    }
}

static void put_classic_fields(const Line *line)
{
    put_statement(line);
    next_field();
    put_value(line->event->value, line->step->size);
    next_field();
    put_value(line->event->mask, line->step->size);
    next_field();
}

static void put_instruction(const Step *step)
{
    put_colour(GREEN);
    put_text("instruction@0x");
    put_hex(step->instruction);
    put_colour(PLAIN);
    next_field();
}

static void put_modern_jump(const Operand *target)
{
    put_text("JMP ");
    if (target->temporary == IRTemp_INVALID) {
        put_operand(target);
    } else {
        put_text("t");
        put_decimal(target->temporary);
    }
    next_field();
    put_text(" Jmp");
}

static void put_modern_fields(const Line *line)
{
    const Step *step = line->step;

    switch (step->kind) {
    case STEP_GET:
    case STEP_PUT:
    case STEP_COPY:
    case STEP_RESIZE:
        return;
    case STEP_OPERATION:
        put_text(step->name);
        break;
    case STEP_JUMP:
        put_modern_jump(&step->operands[0]);
        break;
    case STEP_LOAD:
    case STEP_STORE:
        put_instruction(step);
        put_text(step->kind == STEP_LOAD ? "Load:" : "Store:");
        put_decimal(step->size);
        break;
    case STEP_BRANCH:
    case STEP_SELECT:
    case STEP_CALL:
    case STEP_HELPER:
        put_instruction(step);
        put_text(step->name ?: step->kind == STEP_SELECT ? "ITE" : "IfGoto");
    }
    next_field();
    put_colour(line->event->tainted ? RED : PLAIN);
    if (step->type == Ity_V128 || step->type == Ity_V256)
        put_text("na");
    else
        put_value(line->event->value, step->size);
    put_colour(PLAIN);
    next_field();
}

static void name_variable(Line *line, Addr address)
{
    bool stores = line->step->kind == STEP_STORE;

    /* A clean store still makes a version. */
    if (!line->event->tainted && !stores)
        return;
    line->memory = address;
    line->variable = variable_at(address);
    if (trace.modern)
        return;
    if (stores)
        line->variable_version = define_variable(line->variable, address);
    else
        line->variable_version = use_variable(line->variable, address);
}

static bool is_wanted(const Event *event)
{
    if (event->tainted || event->address_tainted) {
        trace.waiting_for_taint = false;
        return true;
    }
    return trace.mode != PRINT_TAINTED && !trace.waiting_for_taint;
}

void trace_print(const Event *event)
{
    if (!is_wanted(event))
        return;

    const Step *step = event->step;
    static Name registers[VALUE_SIZE];
    Line line = {.event = event, .step = step, .registers = registers};

    if (step->result != IRTemp_INVALID)
        line.result = define_temporary(step->result, event->tainted);
    else if (step->kind == STEP_PUT || step->kind == STEP_HELPER)
        line.result = define_register(event);

    if (step->kind == STEP_GET) {
        line.register_count = use_register(event, registers);
    } else if (step->kind == STEP_LOAD || step->kind == STEP_STORE) {
        name_variable(&line, event->address);
    } else if (step->kind == STEP_HELPER) {
        line.registers = helper_inputs.registers;
        line.register_count = helper_inputs.register_count;
        if (helper_inputs.memory)
            name_variable(&line, helper_inputs.memory);
    }

    put_location(step->instruction);
    if (trace.modern)
        put_modern_fields(&line);
    else
        put_classic_fields(&line);
    put_flow(&line);
    end_line();
}

void trace_read(const HChar *call, Addr start, SizeT length, ULong offset)
{
    if (options.journal >= 0 || options.formulas || !trace.modern ||
        (trace.mode == PRINT_ON_REQUEST && !trace_printing))
        return;

    const HChar *variable = variable_at(start);

    put_colour(MAGENTA);
    put_text("0xFFFFFFFF");
    if (!trace.compact) {
        put_text(": _syscall_");
        put_text(call);
    }
    put_colour(PLAIN);
    put_text(" | Read:");
    put_decimal(length);
    put_text(" | 0x");
    put_hex(offset);
    next_field();
    put_variable_name(variable, start);
    put_text(":0x");
    put_hex(start);
    end_line();
}
