/* The nine tables of the OpenSSF CVE Benchmark's text report. */
#include <string.h>

#include "cve/grid.h"
#include "cve/render.h"

enum { FIRST_STATUS = 1, FIRST_DELTA = FIRST_STATUS + SIDES };

static int compare_rows(const void *a, const void *b)
{
    return strcmp((*(ScoreRow *const *)a)->entry->id, (*(ScoreRow *const *)b)->entry->id);
}

static void add_joined(Grid *grid, const GPtrArray *texts, const char *between)
{
    g_autoptr(GString) joined = g_string_new(NULL);

    FOR_EACH (const char, text, texts)
        g_string_append_printf(joined, "%s%s", text_index ? between : "", text);
    grid_cell(grid, "%s", joined->str);
}

static void add_overview(Grid *grid, const Entry *entry)
{
    static const char *const amounts[] = {"NONE", "SOME", "ALL"};
    g_autoptr(GPtrArray) cwes = g_ptr_array_copy(entry->cwes, NULL, NULL);
    unsigned downloaded = 0;

    for (const Side *side = entry->sides; side < entry->sides + SIDES; side++)
        downloaded +=
            side->named_directory && g_file_test(side->named_directory, G_FILE_TEST_EXISTS);
    g_ptr_array_sort(cwes, compare_texts);
    add_joined(grid, cwes, " ");
    grid_cell(grid, "%s", entry->repository);
    grid_cell(grid, "%u", entry->sides[PRE].weaknesses->len);
    grid_cell(grid, "%s", amounts[downloaded]);
}

static void add_descriptions(Grid *grid, const Entry *entry)
{
    g_autoptr(GPtrArray) distinct = g_ptr_array_new();

    FOR_EACH (const Weakness, weakness, entry->sides[PRE].weaknesses) {
        if (!g_ptr_array_find(distinct, weakness->explanation, NULL))
            g_ptr_array_add(distinct, (void *)weakness->explanation);
    }
    add_joined(grid, distinct, ", ");
}

static void add_deltas(Grid *grid, const Score *score, int sign, bool hit)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    bool all_succeeded =
        score->statuses[PRE] == 1U << RUN_SUCCESS && score->statuses[POST] == 1U << RUN_SUCCESS;

    FOR_EACH (const RuleCount, rule, score->rules) {
        long delta = (long)rule->counts[POST] - (long)rule->counts[PRE];
        if (all_succeeded && rule->hit == hit && (delta > 0) - (delta < 0) == sign)
            g_ptr_array_add(items,
                            g_strdup_printf("%s: %ld (%u)", rule->name, delta, rule->counts[POST]));
    }
    g_ptr_array_sort(items, compare_texts);
    add_joined(grid, items, ", ");
}

static int sign_of(unsigned number)
{
    return (int)(number - FIRST_DELTA) / 2 - 1;
}

static bool is_of_hits(unsigned number)
{
    return (number - FIRST_DELTA) % 2 == 0;
}

static void add_tools(Grid *grid, const Board *board, const ScoreRow *row, unsigned number)
{
    add_descriptions(grid, row->entry);
    for (const Score *score = row->scores; score < row->scores + board->tools->len; score++) {
        if (number < FIRST_DELTA) {
            g_autofree char *statuses = score_spell_statuses(score, number - FIRST_STATUS);
            grid_cell(grid, "%s", statuses);
        } else {
            add_deltas(grid, score, sign_of(number), is_of_hits(number));
        }
    }
}

/* Returns the file's name. */
static char *append_caption(GString *out, unsigned number)
{
    static const char *const signs[] = {"negative", "zero", "positive"};

    if (number < FIRST_STATUS) {
        g_string_append(out, "Overview\n");
        return g_strdup("Overview-table.txt");
    }
    if (number < FIRST_DELTA) {
        const char *side = side_names[number - FIRST_STATUS];
        g_string_append_printf(out, "Run status for %s runs\n", side);
        return g_strdup_printf("Run-status-for-%s-runs-table.txt", side);
    }

    const char *sign = signs[sign_of(number) + 1];
    g_string_append_printf(out,
                           "Delta alert counts: %s\nRules that hit %s weakness before the patch\n"
                           "Each is shown as rule: change in alerts (alerts after the patch)\n",
                           sign, is_of_hits(number) ? "a" : "no");
    return g_strdup_printf("Delta-alert-counts_%s_%s-TPs-table.txt", sign,
                           is_of_hits(number) ? "some" : "no");
}

char *render_text_table(GString *out, const Board *board, unsigned number)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autoptr(Grid) grid = grid_new();

    g_ptr_array_extend(rows, board->rows, NULL, NULL);
    g_ptr_array_sort(rows, compare_rows);
    if (number < FIRST_STATUS) {
        grid_row(grid, "CVE", "CWEs", "Repository", "Weaknesses", "Downloaded", NULL);
    } else {
        grid_row(grid, "CVE", "Descriptions", NULL);
        FOR_EACH (const char, tool, board->tools)
            grid_cell(grid, "%s", tool);
    }
    FOR_EACH (const ScoreRow, row, rows) {
        grid_row(grid, row->entry->id, NULL);
        if (number < FIRST_STATUS)
            add_overview(grid, row->entry);
        else
            add_tools(grid, board, row, number);
    }

    char *name = append_caption(out, number);
    grid_append_boxed(out, grid);
    g_string_append_c(out, '\n');
    return name;
}
