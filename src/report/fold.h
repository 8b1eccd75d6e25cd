/* Saying many paths in few words, by counting those that share a folder or an ending. */
#pragma once

#include "report/footprint.h"
#include "report/layout.h"

/* A row of paths, relative to cwd, that is folded no more than it takes to fit in max_lines. */
Row *fold_paths(const GPtrArray *paths, const Footprint *footprint, const char *cwd,
                unsigned max_lines);
