/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "formula_cells.h"

#include "formulas.h"

#define PAGE 4096U
#define PAGE_LIMIT (sizeof(Addr) == 8 ? 1UL << 25 : 1UL << 20)
/* With the byte's position among all that were read. Otherwise a cell is node << 3 | byte. */
#define CELL_INPUT (1U << 31)

typedef struct {
    UInt position;
    UInt source;
    ULong offset;
} Reading;

/* 0, the address of a page's cells, or 1 with the first of its consecutive input cells above. */
static ULong *directory;
static XArray *readings;
static XArray *sources;
static UInt next_position;

const HChar *cells_source(UInt source)
{
    return input_name(*(const Input **)VG_(indexXA)(sources, source));
}

static Formula input_byte(UInt position, UChar value)
{
    Word low = 0, high = VG_(sizeXA)(readings);

    while (high - low > 1) {
        Word middle = (low + high) / 2;

        if (((const Reading *)VG_(indexXA)(readings, middle))->position <= position)
            low = middle;
        else
            high = middle;
    }

    const Reading *reading = VG_(indexXA)(readings, low);
    return formula_input(reading->source, reading->offset + (position - reading->position), value);
}

/* The longest first part that is all clean, or all from one node. */
static Formula read_piece(const Cell *cells, const UChar *bytes, UInt size)
{
    Cell first = cells[0];
    ULong value = bytes[0];
    UInt length = 1;

    if (first & CELL_INPUT)
        return input_byte(first - CELL_INPUT, value);
    for (; length < size && cells[length] == (first ? first + length : 0) && first % 8 + length < 8;
         length++)
        value |= (ULong)bytes[length] << 8 * length;

    if (first) {
        Formula whole = formula_at(first / 8);

        if ((whole.value >> first % 8 * 8 & formula_ones(8 * length)) == value)
            return formula_extract(whole, first % 8 * 8, 8 * length);
    }
    return formula_constant(value, 8 * length);
}

Formula cells_read(const Cell *cells, const UChar *bytes, UInt size)
{
    Formula result = read_piece(cells, bytes, size);

    for (UInt done; (done = result.width / 8) < size;)
        result = formula_concat(read_piece(cells + done, bytes + done, size - done), result);
    return result;
}

void cells_write(Cell *cells, Formula formula)
{
    if (formula.width == 1)
        formula = formula_resize(formula, 8, false);
    for (UInt i = 0; i < formula.width / 8; i++)
        cells[i] = formula.node ? formula.node * 8 + i : 0;
}

static ULong *entry_of(Addr address)
{
    return &directory[address / PAGE % PAGE_LIMIT];
}

/* NULL past the cap, when the page becomes clean. */
static Cell *page_for_writing(Addr address)
{
    ULong *entry = entry_of(address), old = *entry;

    if (old && !(old & 1))
        return (Cell *)(Addr)old;

    Cell *page =
        formula_spend(PAGE * sizeof(Cell)) ? VG_(calloc)("weir.cells", PAGE, sizeof(Cell)) : NULL;
    for (UInt i = 0; page && old && i < PAGE; i++)
        page[i] = (old >> 32) + i;
    *entry = (Addr)page;
    return page;
}

bool cells_load(Addr start, UInt size, Cell *cells)
{
    Cell any = 0;

    if (!directory || !(*entry_of(start) | *entry_of(start + size - 1)))
        return false;
    for (UInt i = 0; i < size; i++) {
        ULong entry = *entry_of(start + i);
        UInt at = (start + i) % PAGE;

        any |= cells[i] = !entry ? 0 : entry & 1 ? (entry >> 32) + at : ((Cell *)(Addr)entry)[at];
    }
    return any;
}

void cells_store(Addr start, UInt size, const Cell *cells)
{
    for (UInt i = 0; i < size; i++) {
        Cell *page = cells[i] || *entry_of(start + i) ? page_for_writing(start + i) : NULL;

        if (page)
            page[(start + i) % PAGE] = cells[i];
    }
}

/* Cells count up from first, unless that is 0. */
static void fill(Addr start, SizeT length, Cell first)
{
    for (SizeT part; length; start += part, length -= part, first += first ? part : 0) {
        ULong *entry = entry_of(start);

        part = MIN(length, PAGE - start % PAGE);
        if (!*entry && !first)
            continue;
        if (part == PAGE && (!*entry || *entry & 1)) {
            *entry = first ? (ULong)first << 32 | 1 : 0;
            continue;
        }

        Cell *page = page_for_writing(start);
        for (UInt i = 0; page && i < part; i++)
            page[start % PAGE + i] = first ? first + i : 0;
    }
}

void formulas_clear(Addr start, SizeT length)
{
    if (directory)
        fill(start, length, 0);
}

void formulas_move(Addr from, Addr to, SizeT length)
{
    Cell cells[VECTOR_SIZE];

    formulas_clear(to, length);
    for (SizeT done = 0; done < length; done += VECTOR_SIZE) {
        UInt size = MIN(length - done, VECTOR_SIZE);

        if (cells_load(from + done, size, cells))
            cells_store(to + done, size, cells);
    }
}

static UInt source_of(const Input *input)
{
    for (Word source = VG_(sizeXA)(sources); source--;) {
        if (*(const Input **)VG_(indexXA)(sources, source) == input)
            return source;
    }
    return VG_(addToXA)(sources, &input);
}

void formulas_input(const Input *input, Span bytes, Addr start)
{
    ULong length = bytes.end - bytes.start;

    if (!directory) {
        directory = allocate_pages(PAGE_LIMIT * sizeof(*directory));
        readings = VG_(newXA)(VG_(malloc), "weir.readings", VG_(free), sizeof(Reading));
        sources = VG_(newXA)(VG_(malloc), "weir.sources", VG_(free), sizeof(input));
    }
    /* More input than can be numbered counts as reaching the cap. */
    if (!formula_spend(length < CELL_INPUT - next_position ? sizeof(Reading) : 1U << 31)) {
        fill(start, length, 0);
        return;
    }
    VG_(addToXA)(readings, &(Reading){next_position, source_of(input), bytes.start});
    fill(start, length, CELL_INPUT + next_position);
    next_position += length;
}
