/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lanes.h"

#define BLOCK_WORDS (1U << 12)
#define BLOCK_LIMIT (1U << 15)

/* Above the low half of a label: the byte's place, whether it was carried into, and the word. */
#define BYTE_SHIFT 32
#define BYTE_FIELD (7ULL << BYTE_SHIFT)
#define CARRIED (1ULL << 35)
#define WORD_SHIFT 36

typedef struct {
    Label lanes[LANE_COUNT];
    UInt next_free;
    bool used;
    bool kept;
} LaneWord;

UInt lanes_in_use;

static LaneWord *blocks[BLOCK_LIMIT];
static UInt words_made = 1;
static UInt free_words;

static LaneWord *word_at(UInt index)
{
    return &blocks[index / BLOCK_WORDS][index % BLOCK_WORDS];
}

static UInt index_of(Label label)
{
    return (label & ~LANES_FLAG) >> WORD_SHIFT;
}

Label *lanes_new(Label *bytes)
{
    UInt index = free_words;

    if (index) {
        free_words = word_at(index)->next_free;
    } else {
        index = words_made++;
        tl_assert(index / BLOCK_WORDS < BLOCK_LIMIT);
        if (!blocks[index / BLOCK_WORDS])
            blocks[index / BLOCK_WORDS] = allocate_dense(BLOCK_WORDS * sizeof(LaneWord));
    }
    lanes_in_use++;
    word_at(index)->used = true;
    for (ULong byte = 0; byte < LANE_COUNT / 8; byte++)
        bytes[byte] = LANES_FLAG | (Label)index << WORD_SHIFT | byte << BYTE_SHIFT;
    return word_at(index)->lanes;
}

/* The word whose bytes these are, each in its place; else 0. */
static Label word_of(const Label *bytes, ULong mask, Label ignored)
{
    Label word = bytes[__builtin_ctzll(mask) / 8] & ~(BYTE_FIELD | CARRIED);

    for (ULong byte = 0; mask; byte++, mask >>= 8) {
        if ((UChar)mask && (bytes[byte] & ~ignored) != (word | byte << BYTE_SHIFT))
            return 0;
    }
    return word;
}

bool lanes_carry(const Label *bytes, ULong mask, UInt size, Label *sum)
{
    Label word = word_of(bytes, mask, CARRIED);

    for (ULong byte = 0; word && byte < size; byte++)
        sum[byte] = word | CARRIED | byte << BYTE_SHIFT;
    return word;
}

bool lanes_shift_down(const Label *bytes, ULong mask, UInt count, Label *shifted)
{
    Label word = mask >> LANE_COUNT ? 0 : word_of(bytes, mask, 0);

    if (!word)
        return false;

    const Label *old = word_at(index_of(word))->lanes;
    Label *lanes = lanes_new(shifted);
    for (UInt lane = 0; lane < LANE_COUNT; lane++) {
        UInt source = MIN(lane + count, LANE_COUNT - 1);

        lanes[lane] = mask >> source & 1 ? old[source] : 0;
    }
    return true;
}

UInt lanes_behind(Label label, UChar bits, const Label **sets)
{
    ULong chosen = (ULong)bits << 8 * ((label & BYTE_FIELD) >> BYTE_SHIFT);

    *sets = word_at(index_of(label))->lanes;
    return label & CARRIED ? ~0ULL >> __builtin_clzll(chosen) : chosen;
}

Label lanes_settle(Label label, UChar bits)
{
    const Label *sets;
    Label settled = 0;

    for (UInt chosen = lanes_behind(label, bits, &sets); chosen;)
        settled = label_union(settled, labels_take_run(sets, &chosen));
    return settled;
}

static void keep_word(UInt index)
{
    if (!index || index >= words_made)
        return;

    LaneWord *word = word_at(index);
    if (word->kept || !word->used)
        return;
    word->kept = true;
    for (UInt lane = 0; lane < LANE_COUNT; lane++)
        sets_keep(word->lanes[lane]);
}

void lanes_keep(const Label *labels, SizeT count)
{
    for (SizeT i = 0; i < count; i++) {
        if ((UInt)labels[i] || !labels[i])
            continue;
        if (label_is_lanes(labels[i]))
            keep_word(index_of(labels[i]));
        else
            sets_keep(labels[i]);
    }
}

void lanes_sweep(void)
{
    free_words = lanes_in_use = 0;
    for (UInt index = words_made - 1; index; index--) {
        LaneWord *word = word_at(index);

        word->used = word->kept;
        word->kept = false;
        if (word->used) {
            lanes_in_use++;
        } else {
            word->next_free = free_words;
            free_words = index;
        }
    }
    sets_sweep();
}
