/* Saving a report in the form that a file's ending names. */
#pragma once

#include "weir/weir.h"

typedef enum {
    FORM_UNKNOWN,
    FORM_JSON,
    FORM_TEXT,
    FORM_DEPFILE,
    FORM_DOT,
    FORM_SARIF,
    FORM_HTML,
} ReportForm;

ReportForm save_form(const char *path);

/* Finds what would make save_report fail, as far as that can be known beforehand. */
bool save_check(const char *path, WeirError **error);

typedef struct {
    const char *const *targets; /* of a depfile, or NULL */
    bool no_excerpts;           /* a page holds nothing of any file */
} SaveOptions;

bool save_report(const WeirReport *report, const char *path, SaveOptions options,
                 WeirError **error);

/* Whether the regular file at path begins as weir's reports do. */
bool save_holds_report(const char *path);
