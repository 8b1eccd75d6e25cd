/* Fitting printable text into the summary's rows, to the right of their labels. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    SCREEN_LINES = 23, /* and one for the prompt */
    SCREEN_COLUMNS = 80,
    LABEL_COLUMNS = 14,
    ROW_COLUMNS = SCREEN_COLUMNS - LABEL_COLUMNS,
};

/* The items of a row. Only as many are kept as a screen could show; the rest are counted. */
typedef struct {
    GArray *items;
    size_t total; /* how many things the items stand for, kept or not */
} Row;

Row *row_new(void);
void row_free(Row *row);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Row, row_free)

/* text is printable, and stands for weight things. */
void row_add(Row *row, const char *text, size_t weight);
bool row_fits(const Row *row, unsigned max_lines);
/* The items, with commas between them and "and N more" for those that do not fit. */
GStrv row_lines(const Row *row, unsigned max_lines);

size_t layout_width(const char *text);
/* Cuts the middle out of text that is wider than columns. */
void layout_shorten(GString *text, size_t columns);
/* Breaks a sentence at its spaces. */
GStrv layout_wrap(const char *sentence, unsigned max_lines);
/* The same without a limit, and with the later lines indented. */
GStrv layout_hang(const char *sentence);
