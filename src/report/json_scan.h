/* Stepping through JSON as people write it, with comments, and with errors that name the place. */
#pragma once

#include <glib.h>
#include <json.h>

#include "weir/weir.h"

#define JSON_BLANKS " \t\r\n"

enum { JSON_MAX_NESTING = 32 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

typedef struct {
    const char *path; /* for messages */
    const char *text;
    const char *at;
    const char *end;
    json_tokener *tokener;
    WeirError **error;
    int most_tree_mib; /* if set, a limit on kept */
    size_t kept;       /* the weight of the values read; whoever frees one takes its part off */
} JsonScan;

/* Sets the error, with the line and column of scan->at. Returns false. */
bool scan_fail(const JsonScan *scan, const char *what);

void scan_skip_blanks(JsonScan *scan);
/* Steps over the mark if it comes next. */
bool scan_mark(JsonScan *scan, char mark);
/* *value is NULL for a JSON null. */
bool scan_value(JsonScan *scan, json_object **value);
bool scan_name(JsonScan *scan, json_object **name);
bool scan_colon(JsonScan *scan);
/* What follows an item: a comma, or else the closing mark, which is left for the caller. */
bool scan_separator(JsonScan *scan, char closing);
bool scan_end(JsonScan *scan);
