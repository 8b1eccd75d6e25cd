/* The data of the page, which benchmark.js draws. */
#include <string.h>

#include "cve/code.h"
#include "cve/render.h"
#include "report/page.h"

enum {
    LINES_AROUND = 300, /* each weak line; a shorter file is there whole */
    LONGEST_LINE = 400,
    MOST_MARKS = 2000, /* in one file */
};

/* Made by the build. */
extern const Embedded cve_page_files[];

static bool is_near(const GArray *weak, double line)
{
    for (guint i = 0; i < weak->len; i++) {
        if (ABS(line - g_array_index(weak, guint, i)) <= LINES_AROUND)
            return true;
    }
    return false;
}

/* Stretches of lines, each as its first number and then its texts. */
static void put_text_near(json_object *view, GMappedFile *mapped, const GArray *weak)
{
    const char *at = g_mapped_file_get_contents(mapped);
    const char *end = at ? at + g_mapped_file_get_length(mapped) : NULL;
    json_object *stretches = put_list(view, "text");
    json_object *stretch = NULL;

    for (unsigned number = 1; at != end; number++) {
        const char *newline = memchr(at, '\n', end - at);
        size_t length = (newline ? newline : end) - at;
        if (!is_near(weak, number)) {
            stretch = NULL;
        } else {
            g_autofree char *start = g_utf8_make_valid(at, (gssize)MIN(length, LONGEST_LINE));
            g_autofree char *line =
                g_strconcat(g_strchomp(start), length > LONGEST_LINE ? "…" : "", NULL);
            if (!stretch)
                put_number(stretch = put_list(stretches, NULL), NULL, number);
            put_text(stretch, NULL, line);
        }
        at = newline ? newline + 1 : end;
    }
}

/* Each is the tool, the rule and the line. */
static void put_marks(json_object *view, const Board *board, const ScoreRow *row, SideName side,
                      const char *file, const GArray *focus)
{
    json_object *marks = put_list(view, "alerts");

    FOR_EACH (const char, tool, board->tools) {
        const GArray *alerts = row->scores[tool_index].alerts[side];
        size_t count = 0;
        for (guint i = 0; i < alerts->len; i++) {
            const Alert *alert = &g_array_index(alerts, Alert, i);
            if (alert->file != file || !is_near(focus, alert->line) || count++ >= MOST_MARKS)
                continue;
            json_object *mark = put_list(marks, NULL);
            put_text(mark, NULL, tool);
            put_text(mark, NULL, alert->rule);
            put_number(mark, NULL, alert->line);
        }
    }
}

/* focus is where to look if no line is weak. */
static void put_view(json_object *view, const Board *board, const ScoreRow *row, SideName side,
                     const char *file, const GArray *weak, const GArray *focus)
{
    const char *checkout = row->entry->sides[side].directory;
    g_autoptr(GMappedFile) mapped = checkout ? code_map(checkout, file) : NULL;
    json_object *lines = put_list(view, "weak");

    put_text(view, "file", file);
    for (guint i = 0; i < weak->len; i++)
        put_number(lines, NULL, g_array_index(weak, guint, i));
    if (mapped)
        put_text_near(view, mapped, weak->len ? weak : focus);
    put_marks(view, board, row, side, file, weak->len ? weak : focus);
}

/* One weak file, before and after. */
static void put_file(json_object *object, const Board *board, ScoreRow *row, const char *file)
{
    const Side *side = &row->entry->sides[PRE];
    g_autoptr(GArray) before = g_array_new(false, false, sizeof(guint));
    g_autoptr(GArray) after = g_array_new(false, false, sizeof(guint));
    const char *new_name = file;

    FOR_EACH (const Weakness, weakness, side->weaknesses) {
        if (side_normal_path(side, weakness->file) != file)
            continue;
        const Trail *trail = row_trails(row)[weakness_index];
        guint line = (guint)CLAMP(weakness->line, 0, G_MAXINT);
        g_array_append_val(before, line);
        if (trail) {
            new_name = trail->file;
            g_array_append_vals(after, trail->lines->data, trail->lines->len);
        }
    }
    put_view(put_object(object, side_names[PRE]), board, row, PRE, file, before, before);
    if (new_name)
        put_view(put_object(object, side_names[POST]), board, row, POST, new_name, after, before);
}

static void put_entry(json_object *list, const Board *board, ScoreRow *row)
{
    const Side *side = &row->entry->sides[PRE];
    json_object *object = put(list, NULL, entry_to_json(row->entry, false));
    json_object *scores = put_list(object, "scores");
    json_object *files = put_list(object, "files");
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    for (SideName each = PRE; each < SIDES; each++)
        json_object_object_del(get(object, side_names[each]), "localSourceDirectory");
    put_flag(object, "sample", entry_is_sample(row->entry));
    put_flag(object, "counted", totals_count_row(board, row));
    FOR_EACH (const char, tool, board->tools) {
        json_object *score = put_object(scores, NULL);
        put_text(score, "tool", tool);
        render_score(score, &row->scores[tool_index]);
    }
    FOR_EACH (const Weakness, weakness, side->weaknesses) {
        const char *file = side_normal_path(side, weakness->file);
        if (g_hash_table_add(seen, (void *)file))
            put_file(put_object(files, NULL), board, row, file);
    }
}

void render_html(GString *out, const Board *board)
{
    g_autoptr(json_object) data = render_overview(board);
    g_autoptr(GString) text = g_string_new(NULL);
    json_object *entries = put_list(data, "entries");

    FOR_EACH (ScoreRow, row, board->rows)
        put_entry(entries, board, row);
    document_append(text, data, COMPACT);
    page_append(out, &(Page){
                         .title = "CVE benchmark",
                         .data = text->str,
                         .style = embedded_find(cve_page_files, "benchmark.css")->text,
                         .script = embedded_find(cve_page_files, "benchmark.js")->text,
                     });
}
