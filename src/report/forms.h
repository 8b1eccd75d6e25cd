/* The forms that a report is written in. A failed write is left in the stream's error flag. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "report/solving.h"
#include "weir/weir.h"

enum { REPORT_FORMAT = 1 };

/* How four of the forms begin, by which an earlier report is told from somebody's data. */
#define JSON_OPENING "{\n  \"format\": "
#define TEXT_OPENING "weir report: "
#define SARIF_OPENING "{\n  \"properties\": {\n    \"weirFormat\": "
#define DOT_OPENING "// weir flows, format 1\ndigraph flows {\n"

void json_write(const WeirReport *report, FILE *stream);
/* The same with no accesses and no flows. */
void json_write_outline(const WeirReport *report, FILE *stream);
/* In quotes, and safe on a terminal. False if text is not UTF-8, and so has lost bytes. */
bool json_append_string(GString *out, const char *text);
void text_write(const WeirReport *report, FILE *stream);
void dot_write(const WeirReport *report, FILE *stream);
void sarif_write(const WeirReport *report, FILE *stream);
/* With excerpts, it reads the inputs, outputs and code that the report names. */
void html_write(const WeirReport *report, bool with_excerpts, FILE *stream);
void summary_write(const WeirReport *report, bool colour, FILE *stream);

/* The parts of those forms that other files write. */
#define IN_ENTRY ", "
/* A NULL text leaves the field out. */
void json_put_string(GString *out, const char *separator, const char *key, const char *text);
void json_put_strings(GString *out, const char *separator, const char *key,
                      const char *const *words);
void json_put_integer(GString *out, const char *separator, const char *key, uint64_t number);
void json_append_location(GString *out, const WeirLocation *location);
/* A NULL location leaves the field out. */
void json_put_location(GString *out, const char *key, const WeirLocation *location);
void json_append_search(GString *out, const WeirSearch *search);
void json_append_solving(GString *out, const Solving *solving);
void json_append_finding(GString *out, const WeirReport *report, size_t index);
void json_append_selector(GString *out, const WeirReport *report, size_t index);
void json_append_source(GString *out, const WeirReport *report, size_t index);
void json_write_flows(const WeirReport *report, GString *out, FILE *stream);
void text_write_flows(const WeirReport *report, GString *out, FILE *stream);
/* The whole of a search's report, after its opening. A summary shortens paths and stacks. */
void text_append_search(GString *out, const WeirReport *report, bool is_summary, bool colour);
void text_append_solving(GString *out, const WeirReport *report, bool is_summary);

/* path is where the depfile will be. targets ends with NULL, or is NULL to have them chosen. */
void depfile_write(const WeirReport *report, const char *path, const char *const *targets,
                   FILE *stream);

/* Writes text out and empties it, so that one buffer serves a report of any length. */
static inline void form_flush(GString *text, FILE *stream)
{
    fwrite(text->str, 1, text->len, stream);
    g_string_truncate(text, 0);
}
