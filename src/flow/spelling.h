/* The ways in which a number that a program compares may stand in its input. */
#pragma once

#include "instrument/runner.h"

typedef enum {
    SPELLING_BIG_ENDIAN,
    SPELLING_LITTLE_ENDIAN,
    SPELLING_DECIMAL,
    SPELLING_SIGNED_DECIMAL,
    SPELLING_LOWER_HEX,
    SPELLING_UPPER_HEX,
    SPELLING_OCTAL,
    SPELLING_COUNT,
} Spelling;

/* In bytes. A field is often narrower than the register that it is compared in. */
unsigned spelling_width(const ComparedNumbers *pair);
/* False if an earlier spelling gives the same for every number of that width. */
bool spelling_is_distinct(Spelling spelling, unsigned width);
ComparedSide spelling_of(uint64_t number, unsigned width, Spelling spelling);
