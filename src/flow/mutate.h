/* Cheap random changes to an input. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct {
    GRand *random;
    size_t limit;           /* on the size of a result */
    const GArray *hot;      /* of uint32_t: the offsets to prefer; may be NULL */
    const GPtrArray *words; /* of GBytes: what the program compares its input with */
    GBytes *other;          /* another input, to take parts of */
} Mutator;

/* Makes one change, or a few. */
void mutate(const Mutator *mutator, GByteArray *input);

/* Puts size bytes in place of the removed bytes at offset. They must not be the input's own. */
void input_splice(GByteArray *input, size_t offset, size_t removed, const void *bytes, size_t size);
void input_assign(GByteArray *input, GBytes *bytes);
