/* The values of limits, as flags and policy files spell them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What each takes, for messages. */
#define SECONDS_FORM "a number of seconds"
#define SIZE_FORM "a size such as 512M or 1.5G"
#define COUNT_FORM "a whole number"

enum { MOST_LIMIT_SECONDS = 1000000000 };

/* Any number: the range is the caller's to check. */
bool quantity_parse_seconds(const char *text, double *seconds);
/* Bytes, or K, M, G or T, with an optional B or iB. All are powers of 1024, in any letter case. */
bool quantity_parse_size(const char *text, uint64_t *bytes);
bool quantity_parse_count(const char *text, uint32_t *count);
/* Also as JSON writers spell a count, such as "8.0" or "1e3". text may be NULL. */
bool quantity_parse_whole(const char *text, uint32_t *count);

/* In the largest unit that keeps it exact. The caller frees it. */
char *quantity_spell_size(uint64_t bytes);
