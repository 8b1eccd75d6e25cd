/* Taking typed values out of a policy file's tree, with errors that name the place. */
#pragma once

#include "policy/json_tree.h"
#include "policy/policy.h"

typedef struct {
    JsonScan place;
    const char *name; /* printable */
    const char *base;
    WeirPolicy *policy;
    void *section; /* what the object that is being read has said so far */
} Reader;

/* This and the functions below give false, NULL or -1 after setting the error. */
typedef bool ValueReader(Reader *reader, const JsonNode *value);

typedef struct {
    const char *name;
    ValueReader *read;
    bool is_list; /* read takes each entry, or a lone value */
} Key;

bool reader_fail(Reader *reader, const JsonNode *node, const char *format, ...) G_GNUC_PRINTF(3, 4);
bool reader_expect(Reader *reader, const JsonNode *node, json_type type, const char *what);
bool reader_expect_text(Reader *reader, const JsonNode *value, const char *what);
bool reader_expect_hex(Reader *reader, const JsonNode *value, size_t digits);

/* keys ends with a NULL name. */
bool reader_take_object(Reader *reader, const JsonNode *object, const Key *keys);
bool reader_take_member(Reader *reader, const JsonNode *value, const Key *key);
bool reader_take_flag(Reader *reader, const JsonNode *value, gboolean *flag);
bool reader_take_errno(Reader *reader, const JsonNode *value, int *number);
char *reader_take_expanded(Reader *reader, const JsonNode *value, const char *what);
/* Its index in words. */
int reader_find_word(Reader *reader, const JsonNode *node, const char *what,
                     const char *const *words);

/* In any letter case, and with "-" for "_". */
bool reader_is_word(const JsonNode *node, const char *word);
/* The value of that key, or NULL. */
const JsonNode *reader_find_member(const JsonNode *object, const char *key);

char *reader_from_base(const Reader *reader, const char *path);
char *reader_origin(const Reader *reader, const char *key, const JsonNode *value);

/* The value of "calls". */
bool read_calls(Reader *reader, const JsonNode *value);
