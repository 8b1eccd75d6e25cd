/* A JSON value that remembers where each of its parts was written, as json-c's own do not. */
#pragma once

#include "report/json_scan.h"

typedef struct JsonNode {
    json_type type;
    const char *at; /* in the text */
    const char *end;
    size_t line;
    json_object *scalar;
    GPtrArray *items;     /* of JsonNode: a list's entries, or an object's values */
    struct JsonNode *key; /* if it is an object's value */
} JsonNode;

/* The object in text, with any duplicate keys. path is for messages. */
JsonNode *json_tree_parse(const char *path, const char *text, WeirError **error);
/* With has_more, text after the object is noted there, and is no error. */
JsonNode *json_tree_parse_start(const char *path, const char *text, bool *has_more,
                                WeirError **error);
void json_tree_free(JsonNode *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JsonNode, json_tree_free)

/* A scalar as text. Empty for any other node. */
const char *json_tree_text(const JsonNode *node);
