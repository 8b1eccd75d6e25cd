/* The closed objects of the OpenSSF CVE Benchmark's formats. */
#pragma once

#include "cve/document.h"

typedef enum { SCHEMA_ENTRY, SCHEMA_LOG, SCHEMA_CONFIG } Schema;

typedef enum {
    RUN_SUCCESS,
    RUN_TIMEOUT,
    RUN_CRASH,
    RUN_UNSUPPORTED,
    RUN_FRAMEWORK_ERROR,
} RunStatus;

/* These end with NULL. */
extern const char *const status_names[];
extern const char *const state_names[];

/* Its index in words, in any letter case, or -1. */
int schema_find_word(const char *const *words, const char *word);

/* The first fault, with its place, as printable text; or NULL. exact minds letter case, as the
 * benchmark's own tools do. */
char *schema_fault(json_object *value, Schema schema, bool exact);
