#include "report/layout.h"

#include <string.h>

#define ELLIPSIS "..."

enum { MAX_ITEMS = 200 };

typedef struct {
    char *text;
    size_t weight;
} Item;

static size_t width_at(const char *text)
{
    gunichar character = g_utf8_get_char(text);

    return g_unichar_iswide(character) ? 2 : !g_unichar_iszerowidth(character);
}

size_t layout_width(const char *text)
{
    size_t width = 0;

    for (; *text; text = g_utf8_next_char(text))
        width += width_at(text);
    return width;
}

/* The end of the longest start of text that fits in columns. */
static const char *advance(const char *text, size_t columns)
{
    for (; *text && width_at(text) <= columns; text = g_utf8_next_char(text))
        columns -= width_at(text);
    return text;
}

void layout_shorten(GString *text, size_t columns)
{
    if (layout_width(text->str) <= columns)
        return;

    size_t room = columns - strlen(ELLIPSIS);
    const char *cut = advance(text->str, room / 3);
    const char *tail = text->str + text->len;
    for (room -= room / 3; width_at(g_utf8_prev_char(tail)) <= room; room -= width_at(tail))
        tail = g_utf8_prev_char(tail);

    gssize position = cut - text->str;
    g_string_erase(text, position, tail - cut);
    g_string_insert(text, position, ELLIPSIS);
}

/* Adds as much of sentence as fits after indent, and returns the rest. */
static const char *take_line(GStrvBuilder *lines, const char *indent, const char *sentence)
{
    size_t length = (size_t)(advance(sentence, ROW_COLUMNS - strlen(indent)) - sentence);
    const char *space = sentence[length] ? memrchr(sentence, ' ', length + 1) : NULL;
    g_autofree char *line = g_strdup_printf(
        "%s%.*s", indent, (int)(space ? (size_t)(space - sentence) : length), sentence);

    g_strv_builder_add(lines, line);
    return space ? space + 1 : sentence + length;
}

GStrv layout_hang(const char *sentence)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();

    for (const char *indent = ""; *sentence; indent = "  ")
        sentence = take_line(lines, indent, sentence);
    return g_strv_builder_end(lines);
}

GStrv layout_wrap(const char *sentence, unsigned max_lines)
{
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();

    for (; max_lines > 1 && *advance(sentence, ROW_COLUMNS); max_lines--)
        sentence = take_line(lines, "", sentence);

    g_autoptr(GString) rest = g_string_new(sentence);
    layout_shorten(rest, ROW_COLUMNS);
    g_strv_builder_add(lines, rest->str);
    return g_strv_builder_end(lines);
}

static void item_clear(void *item)
{
    g_free(((Item *)item)->text);
}

Row *row_new(void)
{
    Row *row = g_new0(Row, 1);

    row->items = g_array_new(false, false, sizeof(Item));
    g_array_set_clear_func(row->items, item_clear);
    return row;
}

void row_free(Row *row)
{
    g_array_unref(row->items);
    g_free(row);
}

void row_add(Row *row, const char *text, size_t weight)
{
    row->total += weight;
    if (row->items->len < MAX_ITEMS)
        g_array_append_vals(row->items, &(Item){g_strdup(text), weight}, 1);
}

/* Returns how many things were left out. */
static size_t flow(const Row *row, unsigned max_lines, GString *out)
{
    size_t left = row->total;
    size_t column = 0;
    unsigned line = 1;

    for (guint i = 0; i < row->items->len; i++) {
        const Item *item = &g_array_index(row->items, Item, i);
        size_t after = left - item->weight;
        /* An item leaves room for what may have to follow it on its line. */
        size_t comma = i + 1 < row->items->len ? strlen(",") : 0;
        size_t more = after ? (size_t)g_snprintf(NULL, 0, " and %zu more", after) : 0;
        g_autoptr(GString) text = g_string_new(item->text);

        size_t end = column + strlen(", ") + layout_width(text->str);
        if (i > 0 && end + (line == max_lines ? more : comma) <= ROW_COLUMNS) {
            g_string_append(out, ", ");
            column = end;
        } else if (i > 0 && line == max_lines) {
            break;
        } else {
            g_string_append(out, i > 0 ? ",\n" : "");
            line += i > 0;
            layout_shorten(text, ROW_COLUMNS - (line == max_lines ? more : comma));
            column = layout_width(text->str);
        }
        g_string_append(out, text->str);
        left = after;
    }
    if (left) {
        g_autofree char *more = g_strdup_printf("and %zu more", left);
        g_string_append_c(out, column + 1 + strlen(more) <= ROW_COLUMNS ? ' ' : '\n');
        g_string_append(out, more);
    }
    return left;
}

bool row_fits(const Row *row, unsigned max_lines)
{
    g_autoptr(GString) scratch = g_string_new(NULL);

    return flow(row, max_lines, scratch) == 0;
}

GStrv row_lines(const Row *row, unsigned max_lines)
{
    g_autoptr(GString) text = g_string_new(NULL);

    flow(row, max_lines, text);
    return g_strsplit(text->str, "\n", -1);
}
