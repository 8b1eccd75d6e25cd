/* The phrases for code and for bytes that the forms of a report share. All are printable. */
#pragma once

#include "report/places.h"
#include "report/ranges.h"

bool file_is_system_header(const char *file);

/* Loses its middle if it is long. */
void words_append_short(GString *out, const char *text);
/* With places, these shorten a path for a screen; with NULL they keep it whole. */
void words_append_name(GString *out, const char *name, const Places *places);
/* "png.c:212" or "gzip+0x4f20" */
void words_append_place(GString *out, const WeirLocation *location, const Places *places);
/* "png.c:212 in read_header" */
void words_append_location(GString *out, const WeirLocation *location, const Places *places);

/* "4,096" */
void words_append_grouped(GString *out, uint64_t number);
/* "1 byte" or "4,096 bytes" */
void words_append_size(GString *out, uint64_t bytes);
/* "byte 7", "bytes 0 to 3 and 16 to 19", or "90 bytes between 16 and 4095". There is at least one
 * range, and the last byte is named, not the one after it. */
void words_append_bytes(GString *out, const Ranges *ranges);
