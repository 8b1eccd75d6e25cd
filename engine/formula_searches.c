/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * strchr and memchr of an input byte in a fixed text, as in a decoder's alphabet or a set of
 * separators. Followed inside, the result would only range over the 32 bytes in which this run
 * found it. So the routine is given a plain byte, and its result becomes an entry of a table.
 */
#include "formula_events.h"
#include "formula_operators.h"

#define TEXT_LIMIT 512

static struct {
    Addr stack; /* after the return; 0 if no search is going on */
    Formula byte;
    Int table;
} pending;

static bool is_fixed(Addr address)
{
    Cell cell = 0;

    return VG_(am_is_valid_for_client)(address, 1, VKI_PROT_READ) && !cells_load(address, 1, &cell);
}

bool formula_begin_search(Formula text, Formula byte, Formula length, bool ends_at_nul, Addr stack)
{
    ULong entries[FORMULA_TABLE_SIZE] = {0};

    if (!byte.node || text.node || (!ends_at_nul && length.node))
        return false;
    for (UInt i = 0; ends_at_nul ? !entries[0] : i < length.value; i++) {
        const UChar *at = (const UChar *)(Addr)text.value + i;

        if (i == TEXT_LIMIT || !is_fixed((Addr)at))
            return false;
        entries[*at] = entries[*at] ?: (Addr)at;
    }
    pending.table = formula_table(entries);
    pending.byte = byte;
    pending.stack = pending.table < 0 ? 0 : stack + sizeof(Addr);
    return pending.stack;
}

void formula_end_search(Datum result, Addr stack)
{
    if (stack != pending.stack)
        return;
    pending.stack = 0;
    /* strchrnul is entered alike, but gives the end for a byte that is not there. */
    if (!formula_set_lane(result, 0, formula_entry(pending.table, pending.byte, 8 * result.size)))
        formula_pin(pending.byte, false);
}
