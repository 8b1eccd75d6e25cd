#include "cve/grid.h"

#include <string.h>

#include "cve/document.h"
#include "report/layout.h"
#include "report/printable.h"

Grid *grid_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
}

static void add_cell(Grid *grid, const char *text)
{
    g_ptr_array_add(grid->pdata[grid->len - 1], printable_keeping_escapes(text));
}

void grid_row(Grid *grid, ...)
{
    va_list arguments;

    g_ptr_array_add(grid, g_ptr_array_new_with_free_func(g_free));
    va_start(arguments, grid);
    for (const char *text; (text = va_arg(arguments, const char *));)
        add_cell(grid, text);
    va_end(arguments);
}

void grid_cell(Grid *grid, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    add_cell(grid, text);
}

/* Ends with SIZE_MAX. */
static size_t *measure(const Grid *grid)
{
    guint columns = ((const GPtrArray *)grid->pdata[0])->len;
    size_t *widths = g_new0(size_t, columns + 1);

    FOR_EACH (const GPtrArray, row, grid) {
        FOR_EACH (const char, cell, row)
            widths[cell_index] = MAX(widths[cell_index], layout_width(cell));
    }
    widths[columns] = SIZE_MAX;
    return widths;
}

static void append_padded(GString *out, const GPtrArray *row, const size_t *widths,
                          const char *between)
{
    FOR_EACH (const char, cell, row)
        g_string_append_printf(out, "%s%s%*s", cell_index ? between : "", cell,
                               (int)(widths[cell_index] - layout_width(cell)), "");
}

void grid_append_plain(GString *out, const Grid *grid)
{
    g_autofree size_t *widths = measure(grid);

    FOR_EACH (const GPtrArray, row, grid) {
        append_padded(out, row, widths, "  ");
        while (out->len && out->str[out->len - 1] == ' ')
            g_string_truncate(out, out->len - 1);
        g_string_append_c(out, '\n');
    }
}

static void append_rule(GString *out, const size_t *widths, const char *left, const char *line,
                        const char *joint, const char *right)
{
    for (const size_t *width = widths; *width != SIZE_MAX; width++) {
        g_string_append(out, width == widths ? left : joint);
        for (size_t i = 0; i < *width + 2; i++)
            g_string_append(out, line);
    }
    g_string_append_printf(out, "%s\n", right);
}

void grid_append_boxed(GString *out, const Grid *grid)
{
    g_autofree size_t *widths = measure(grid);

    append_rule(out, widths, "╔", "═", "╤", "╗");
    FOR_EACH (const GPtrArray, row, grid) {
        if (row_index == 1)
            append_rule(out, widths, "╟", "─", "┼", "╢");
        g_string_append(out, "║ ");
        append_padded(out, row, widths, " │ ");
        g_string_append(out, " ║\n");
    }
    append_rule(out, widths, "╚", "═", "╧", "╝");
}

static void append_markdown_text(GString *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '<' || *text == '>' || *text == '&')
            g_string_append_printf(out, "&#%d;", *text);
        else
            g_string_append_printf(out, "%s%c", strchr("\\`*_[]|~$@#", *text) ? "\\" : "", *text);
    }
}

void grid_append_markdown(GString *out, const Grid *grid)
{
    FOR_EACH (const GPtrArray, row, grid) {
        FOR_EACH (const char, cell, row) {
            append_markdown_text(g_string_append(out, "| "), cell);
            g_string_append_c(out, ' ');
        }
        g_string_append(out, "|\n");
        for (guint i = 0; row_index == 0 && i < row->len; i++)
            g_string_append(out, i + 1 < row->len ? "|---" : "|---|\n");
    }
}

/* A spreadsheet runs a cell that starts like a formula. Some also split at semicolons. */
void grid_append_csv(GString *out, const Grid *grid)
{
    FOR_EACH (const GPtrArray, row, grid) {
        FOR_EACH (const char, cell, row) {
            char first = cell[strspn(cell, " ")];
            const char *quote = strpbrk(cell, ",\";") ? "\"" : "";
            g_autoptr(GString) text = g_string_new(cell);
            g_string_replace(text, "\"", "\"\"", 0);
            g_string_append_printf(out, "%s%s%s%s%s", cell_index ? "," : "", quote,
                                   first && strchr("=+-@", first) ? "'" : "", text->str, quote);
        }
        g_string_append(out, "\r\n");
    }
}
