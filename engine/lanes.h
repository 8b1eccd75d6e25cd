/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Labels for each bit of a vector comparison's result.
 *
 * String routines compare 32 bytes at once, pack the answers into one word, and then keep only some
 * of its bits. With one set for each byte of that word, they would seem to depend on up to seven
 * bytes that they ignore. So such a byte gets a label that stands for eight, and is settled into a
 * set only when the bits in use are known. It may be copied as it is while its bits keep their
 * places in the byte.
 */
#pragma once

#include "sets.h"

#define LANE_COUNT 32
#define LANES_FLAG (1ULL << 63)

static inline bool label_is_lanes(Label label)
{
    return (label & (LANES_FLAG | ~0U)) == LANES_FLAG;
}

/* Room for the set of each lane, to be filled. Gives the labels of the word's four bytes. */
Label *lanes_new(Label *bytes);
/* The labels of the word after a clean number is added to it, where each bit depends on those
 * below. False if the tainted bytes are not all those of one word. */
bool lanes_carry(const Label *bytes, ULong mask, UInt size, Label *sum);
/* Likewise after a shift to the right, which may copy the top bit. */
bool lanes_shift_down(const Label *bytes, ULong mask, UInt count, Label *shifted);
/* Which of *sets are behind some bits of a byte, as a bit for each. Any of them may be empty. */
UInt lanes_behind(Label label, UChar bits, const Label **sets);
Label lanes_settle(Label label, UChar bits);

/* The set behind some bits of a byte. */
static inline Label label_settle(Label label, UChar bits)
{
    return __builtin_expect(label_is_lanes(label), false) ? lanes_settle(label, bits) : label;
}

/* Reclaiming, as in sets.h. These cover both kinds of label. */
extern UInt lanes_in_use;
void lanes_keep(const Label *labels, SizeT count);
void lanes_sweep(void);

/* The memory that both take, in nodes of a set. */
static inline ULong lanes_weight(void)
{
    return sets_in_use + 4ULL * lanes_in_use;
}
