/* The files of a checkout. They are a stranger's, so no link leads out of it. */
#pragma once

#include "cve/entry.h"

typedef enum {
    LANGUAGE_C = 1 << 0,
    LANGUAGE_CXX = 1 << 1,
    LANGUAGE_HEADER = 1 << 2,
    LANGUAGE_JAVASCRIPT = 1 << 3,
    LANGUAGE_TYPESCRIPT = 1 << 4,
    LANGUAGE_WEB = 1 << 5,       /* what tools for JavaScript may also read: pages and YAML */
    LANGUAGE_NO_SUFFIX = 1 << 6, /* a script, most likely */
    LANGUAGE_OTHER = 1 << 7,

    LANGUAGES_C = LANGUAGE_C | LANGUAGE_CXX | LANGUAGE_HEADER,
    LANGUAGES_ALL = (LANGUAGE_OTHER << 1) - 1,
} Language;

/* Without its dot; empty if there is none. */
const char *code_extension(const char *path);
const char *code_weak_extension(const Weakness *weakness);
Language code_language(const char *extension);
/* Those of its weak files. */
unsigned code_languages(const Entry *entry);

/* The relative paths of the regular files in these languages, sorted. */
GPtrArray *code_files(const char *checkout, unsigned languages);
/* The real path of a regular file inside the checkout, or NULL. */
char *code_locate(const char *checkout, const char *file);
/* NULL if it is not there. */
GMappedFile *code_map(const char *checkout, const char *file);
/* The lines of the unpatched code in the entry's language. */
double code_count_lines(const Entry *entry);
