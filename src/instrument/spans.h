/* Finding which of many things covers an address. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The first member of each element of a table. */
typedef struct {
    uint64_t start;
    uint64_t end;
} Span;

static inline int span_compare(const void *left, const void *right)
{
    const Span *a = left;
    const Span *b = right;

    return (a->start > b->start) - (a->start < b->start);
}

/* In a table sorted by start: the last element to start at or below address, if it covers that. */
static inline void *span_find(GArray *table, uint64_t address)
{
    size_t size = g_array_get_element_size(table);
    guint low = 0;
    guint high = table->len;

    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (((Span *)(table->data + middle * size))->start <= address)
            low = middle + 1;
        else
            high = middle;
    }

    Span *last = low ? (Span *)(table->data + (low - 1) * size) : NULL;
    return last && address < last->end ? last : NULL;
}
