/* Telling the names that a program makes up, from chance, its pid or the time, from chosen ones.
 *
 * No one name can say which it is, so names are sorted by shape and then judged in pairs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    SHAPE_NUMBERS, /* without its numbers: "log-#.txt" */
    SHAPE_LETTERS, /* without its long words: "tmp.??????????" */
    SHAPE_LENGTHS, /* without any word: "????????.?" */
} Shape;

char *chance_shape(const char *name, Shape shape);

/* It has a number, or a word that nobody would spell. */
bool chance_may_have_made(const char *name);

/* Whether two names of one shape differ by chance alone. pids has the set of each name's run. */
bool chance_tells_apart(const char *const names[2], Shape shape, GHashTable *const pids[2]);

/* The private TMPDIR of a confined run. */
bool chance_is_private_folder(const char *name);
