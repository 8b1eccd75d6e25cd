/* Definition files, which give each call's line its name and the types of its arguments. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

enum { MOST_PARAMETERS = 6 };

/* One letter for each argument. */
enum {
    TYPE_INT = 'i',
    TYPE_UNSIGNED = 'u',
    TYPE_LONG = 'l',
    TYPE_UNSIGNED_LONG = 'U',
    TYPE_POINTER = 'p',
    TYPE_UNKNOWN = '?',
    TYPE_STRING = 's',

    /* Only weir's own table has these. */
    TYPE_OFFSET = 'L',  /* 64 bits, for which a 32-bit call takes two registers */
    TYPE_BYTES = 'b',   /* their number comes next */
    TYPE_STRINGS = 'v', /* a list that ends with NULL */
    TYPE_OPEN_HOW = 'h',
    TYPE_ADDRESS = 'A', /* its length comes next */
    TYPE_MESSAGE = 'M',
    TYPE_MESSAGES = 'V', /* their number comes next */
};

typedef struct {
    char *name;
    char types[MOST_PARAMETERS + 1];
} CallDefinition;

/* Of CallDefinition, by the call's number on x86-64. path is for messages. */
GHashTable *call_definitions_parse(const char *path, const char *text, WeirError **error);
