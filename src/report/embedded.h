/* Files that scripts/embed.sh has put into the program. */
#pragma once

#include <stddef.h>
#include <string.h>

/* A table of these ends with a NULL name. */
typedef struct {
    const char *name;
    const char *text; /* a NUL follows its bytes */
    size_t size;
} Embedded;

static inline const Embedded *embedded_find(const Embedded *table, const char *name)
{
    while (table->name && strcmp(table->name, name) != 0)
        table++;
    return table->name ? table : NULL;
}
