/* A table of text, in the forms that reports use. Whatever its cells hold stays text in each. */
#pragma once

#include <glib.h>

/* Of rows, which are GPtrArrays of printable strings. The first is the header. */
typedef GPtrArray Grid;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Grid, g_ptr_array_unref)

Grid *grid_new(void);
/* Starts a row with the cells up to NULL. */
void grid_row(Grid *grid, ...) G_GNUC_NULL_TERMINATED;
void grid_cell(Grid *grid, const char *format, ...) G_GNUC_PRINTF(2, 3);

void grid_append_plain(GString *out, const Grid *grid);
void grid_append_boxed(GString *out, const Grid *grid);
void grid_append_markdown(GString *out, const Grid *grid);
void grid_append_csv(GString *out, const Grid *grid);
