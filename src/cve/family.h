/* Kinds of weakness. Tools and entries seldom give one fault the same CWE, so rules are chosen by
 * these. */
#pragma once

#include "cve/entry.h"

enum {
    FAMILY_BOUNDS = 1 << 0,
    FAMILY_LIFETIME = 1 << 1,
    FAMILY_NULL = 1 << 2,
    FAMILY_UNINITIALISED = 1 << 3,
    FAMILY_RESOURCES = 1 << 4,
    FAMILY_ARITHMETIC = 1 << 5,
    FAMILY_DIVISION = 1 << 6,
    FAMILY_FORMAT = 1 << 7,
    FAMILY_COMMAND = 1 << 8,
    FAMILY_FILES = 1 << 9, /* paths, races and privileges */
    FAMILY_SECRETS = 1 << 10,
    FAMILY_WEB = 1 << 11,
    FAMILY_OTHER = 1 << 12,

    FAMILIES_MEMORY = FAMILY_BOUNDS | FAMILY_LIFETIME | FAMILY_NULL | FAMILY_UNINITIALISED,
    FAMILIES_ALL = (FAMILY_OTHER << 1) - 1,
};

/* 0 for a CWE that says too little. */
unsigned family_of_cwe(unsigned cwe);
/* The kinds of alert that could point at the entry's fault: all, if its CWEs say too little. */
unsigned family_wanted(const Entry *entry);

/* A table of these ends with a NULL pattern. */
typedef struct {
    const char *pattern; /* with * for any text */
    unsigned families;
} RuleFamily;

unsigned family_of_rule(const RuleFamily *table, const char *rule);
