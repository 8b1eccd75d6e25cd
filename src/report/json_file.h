/* Reading a file that holds one JSON object, whose lists may be too long to keep as a tree. */
#pragma once

#include "report/json_scan.h"

/* The file's text, without a byte order mark. kind is for messages: "report" or "policy". */
char *json_file_read(const char *path, const char *kind, int limit_mib, WeirError **error);
/* The same from bytes that have been read already. */
char *json_file_text(const char *path, const char *kind, GBytes *bytes, WeirError **error);

typedef struct JsonLists {
    const char *const *keys; /* of the top-level lists to hand over; ends with NULL */
    /* root holds the members that came before the list. entry is freed afterwards. */
    void (*take)(json_object *root, const char *key, size_t index, json_object *entry, void *data);
    void *data;
    /* If set, it is called before each entry is read. It may give the entry's own lists to hand
     * over in the same way, with the entry for their root. */
    const struct JsonLists *(*enter)(json_object *root, const char *key, size_t index, void *data);
    int most_tree_mib; /* for a stranger's file: how much of the text may be a tree at once */
} JsonLists;

/* The object in text, in which each of lists is left empty. path is for messages. */
json_object *json_file_parse(const char *path, const char *text, const JsonLists *lists,
                             WeirError **error);
