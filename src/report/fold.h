/* Saying many paths in few words, by counting those that share a folder or an ending. */
#pragma once

#include "report/layout.h"

/* A row that is folded as far as it takes to fit in max_lines. No name is empty, and a folder's
 * ends in a slash. */
Row *fold_names(const GPtrArray *names, unsigned max_lines);
