/* The selectors of the command line, any one of which chooses an entry. */
#pragma once

#include "cve/entry.h"

#define SELECTOR_FORMS "'*', CVE-2020-4066, year:2020, ext:js, CWE-79, mitre-cwe-top:25:2020"

typedef struct Selection Selection;

/* A lone "-" among the words stands for the lines of stdin. */
Selection *selection_parse(const char *const *words, WeirError **error);
void selection_free(Selection *selection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Selection, selection_free)

bool selection_matches(const Selection *selection, const Entry *entry);
