/* Reading the typed fields of a JSON object, with errors that name the place. */
#pragma once

#include <json.h>

#include "report/words.h"

/* A place in a file. The first fault is kept in error; after it the functions below give harmless
 * values, so a caller reads a whole entry and checks once. */
typedef struct {
    const char *path;
    json_object *object;
    const char *within; /* the top-level key that object is under, or NULL */
    gssize index;       /* its place in that list, or -1 */
    const char *member; /* its key in that entry, or NULL */
    WeirError *error;
} JsonCursor;

/* key is NULL for the cursor's own object. */
void field_fail(JsonCursor *cursor, const char *key, const char *what, ...) G_GNUC_PRINTF(3, 4);

/* A null counts as absent. A function requires its field unless its name says otherwise. */
bool field_present(const JsonCursor *cursor, const char *key);

json_object *field_of_type(JsonCursor *cursor, const char *key, json_type type);
bool field_flag(JsonCursor *cursor, const char *key);
uint64_t field_integer(JsonCursor *cursor, const char *key, uint64_t least, uint64_t most);
double field_ms(JsonCursor *cursor, const char *key);
/* The value that the field names, in any letter case. */
int field_word(JsonCursor *cursor, const char *key, const Vocabulary *vocabulary);
/* These take the exact bytes from KEY_hex where there is one. The caller frees the result. */
char *field_string(JsonCursor *cursor, const char *key);
GStrv field_strings(JsonCursor *cursor, const char *key);

char *field_optional_string(JsonCursor *cursor, const char *key);
uint64_t field_optional_count(JsonCursor *cursor, const char *key, uint64_t absent);
