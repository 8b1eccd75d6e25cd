/* JSON files as whole trees. The getters take any value, and give NULL for one of another type. */
#pragma once

#include <stdio.h>

#include "report/json_scan.h"

enum { DOCUMENT_MIB = 64, EXPORT_MIB = 2047 };

/* Prints one line of a warning. Its arguments are printable. */
typedef void Say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The file's text, without a byte order mark. */
char *document_text(const char *path, int limit_mib, WeirError **error);
/* name is for messages. */
json_object *document_parse(const char *name, const char *text, WeirError **error);
json_object *document_read(const char *path, WeirError **error);
/* The same for a file that was only found, and so may be a FIFO or a folder. */
json_object *document_read_found(const char *path, WeirError **error);

typedef void ItemReader(json_object *item, size_t index, void *data);
/* Reads a file that holds one list, which may be too long to keep as a tree. */
bool document_read_list(const char *path, ItemReader *take, void *data, WeirError **error);

/* The paths of a folder's items, in order of name. */
GPtrArray *document_list_folder(const char *folder, WeirError **error);

enum { COMPACT = -1 };
/* Safe on a terminal. depth is COMPACT, or how far the value's own line is indented. */
void document_append(GString *out, json_object *value, int depth);
bool document_save(const char *path, json_object *value, int depth, WeirError **error);
bool document_save_text(const char *path, const GString *text, WeirError **error);

json_object *get(json_object *object, const char *key);
const char *as_text(json_object *value);
const char *get_text(json_object *object, const char *key);
bool is_number(json_object *value);
double get_number(json_object *object, const char *key, double absent);
size_t length_of(json_object *list);
json_object *item_of(json_object *list, size_t index);

/* NOLINTBEGIN(bugprone-macro-parentheses): item is a name */
#define FOR_ITEMS(item, list)                                                                      \
    for (size_t item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                   \
        for (json_object *item##_list = (list), *item = NULL;                                      \
             item = item_of(item##_list, item##_index), item##_index < length_of(item##_list);     \
             item##_index++)

/* The same over a GPtrArray. */
#define FOR_EACH(Type, item, array)                                                                \
    for (guint item##_index = 0, item##_once = 1; item##_once; item##_once = 0)                    \
        for (Type *item = NULL;                                                                    \
             item##_index < (array)->len && (item = (array)->pdata[item##_index], true);           \
             item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A NULL key appends to a list. These return the new value; a NULL text is left out. */
json_object *put(json_object *parent, const char *key, json_object *value);
json_object *put_object(json_object *parent, const char *key);
json_object *put_list(json_object *parent, const char *key);
void put_text(json_object *parent, const char *key, const char *text);
void put_number(json_object *parent, const char *key, double number);
void put_flag(json_object *parent, const char *key, bool flag);

/* For sorting a GPtrArray of strings. */
int compare_texts(const void *a, const void *b);
/* weir_printable for the arguments of a message: the copy lives as long as the program. */
const char *shown(const char *text);
