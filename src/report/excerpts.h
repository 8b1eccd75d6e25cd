/* The parts of files that a page shows: bytes of input and output, and lines of code. A report has
 * none of them, so they are read when the page is written. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct Excerpts Excerpts;

/* Relative paths start at cwd. Bytes come only from below root, which stands in for "/" unless it
 * is empty. */
Excerpts *excerpts_new(const char *cwd, const char *root);
void excerpts_free(Excerpts *excerpts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Excerpts, excerpts_free)

/* The strings must outlive excerpts. Those that are asked for first come first to the limits. */
void excerpts_want_bytes(Excerpts *excerpts, const char *path, uint64_t start, uint64_t end);
/* location may be NULL. */
void excerpts_want_code(Excerpts *excerpts, const WeirLocation *location);

/* JSON: [{"path", "size", "chunks": [[START, BASE64]]}], without what cannot be read. */
void excerpts_append_bytes(GString *out, Excerpts *excerpts);
/* JSON: [{"path", "chunks": [[FIRST_LINE, TEXT...]]}], likewise. */
void excerpts_append_code(GString *out, Excerpts *excerpts);
