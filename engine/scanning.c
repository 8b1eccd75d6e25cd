/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The strings that scanf and its kin store, which they do by loops of their own.
 */
#include "routines.h"

#define MOST_CONVERSIONS 16

/* Of the latest call. */
static struct {
    Addr stack;
    Addr strings[MOST_CONVERSIONS]; /* 0 for a conversion that stores no string */
} scan;

/* After the %. NULL at the end, or at a numbered argument. */
static const HChar *find_conversion(const HChar *at, bool *stores, bool *is_plain)
{
    *stores = *at != '*' && *at != '%';
    at += VG_(strspn)(at, "*'0123456789");

    SizeT modifiers = VG_(strspn)(at, "mhlLqjzt");
    *is_plain = !modifiers;
    return at[modifiers] && *at != '$' ? at + modifiers : NULL;
}

static const HChar *end_of_set(const HChar *at)
{
    at += 1 + (at[1] == '^');
    return *at ? VG_(strchr)(at + 1, ']') : NULL;
}

void scanning_begin(const Entered *call, UInt format)
{
    const HChar *at = (const HChar *)routine_argument(call, format);
    UInt argument = format, count = 0;
    bool stores, is_plain;

    VG_(memset)(&scan, 0, sizeof scan);
    scan.stack = call->stack;
    while (at && count < MOST_CONVERSIONS && (at = VG_(strchr)(at, '%')) &&
           (at = find_conversion(at + 1, &stores, &is_plain))) {
        argument += stores;
        if (stores && is_plain && (*at == 's' || *at == '['))
            scan.strings[count] = routine_argument(call, argument);
        count += stores && *at != 'n';
        at = *at == '[' ? end_of_set(at) : at + 1;
    }
}

Addr scanning_string(Addr stack, UInt conversion)
{
    return stack == scan.stack && conversion < MOST_CONVERSIONS ? scan.strings[conversion] : 0;
}
