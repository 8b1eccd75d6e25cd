/* A decoder of hexadecimal branches on whether each digit is a letter, so the path holds every
 * digit to its own half of the alphabet. Here each may take all sixteen values, as if its half went
 * on, and is spelled properly afterwards. */
#pragma once

#include "flow/path.h"

typedef struct {
    Path *path;
    GArray *digits;   /* nodes */
    GArray *wants;    /* the goal's, and a range for each digit */
    GArray *released; /* of Change: a condition on one digit, and its kept_by */
} HexDigits;

/* wants is empty unless the goal is about several digits and nothing else. Until hex_digits_clear,
 * the path lacks the conditions on each. */
HexDigits hex_digits_release(Path *path, Goal goal);
/* Only while nothing is changed. */
void hex_digits_clear(HexDigits *hex);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HexDigits, hex_digits_clear)

/* The input as it now stands; release it with g_free. */
uint8_t *hex_digits_spell(const HexDigits *hex);
