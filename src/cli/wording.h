/* A question in words that the program which caused it cannot disguise. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

/* The strings belong to the run's report. */
typedef struct {
    WeirQuestion question;
    const char *program;
    const char *script; /* or NULL */
    int32_t pid;
} Inquiry;

/* A few lines, in at most most_bytes if each "%" and newline counts as three. What is too long
 * loses its middle, and says so. */
char *wording_of_inquiry(const Inquiry *inquiry, size_t most_bytes);

/* The same for one path, and for a call's line. */
char *wording_of_path(const char *path, size_t most_bytes);
char *wording_of_call(const char *line, size_t most_bytes);
