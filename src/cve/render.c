#include "cve/render.h"

#include "cve/grid.h"
#include "report/words.h"

enum { SUMMARY_FORMAT = 1, MOST_SUMMARY_ROWS = 30 };

static void add_rate(Grid *grid, const Board *board, const Total *total, const Rate *rate,
                     Verdict worst)
{
    unsigned count = 0;
    unsigned whole = 0;

    for (Verdict each = 0; each <= worst; each++) {
        count += total->counts[each];
        whole += total->percentages[each];
    }
    if (board->scoring == SCORING_UPSTREAM || !total->entries)
        grid_cell(grid, "%u: %u%%", count, whole);
    else
        grid_cell(grid, "%u: %.0f%% (%.0f-%.0f)", count, rate->value, rate->low, rate->high);
}

static Grid *ranking_grid(const Board *board, const GPtrArray *totals)
{
    Grid *grid = grid_new();

    grid_row(grid, "Tool", "Recognised", "Detected at all", "Failed", "No rules", "Not run",
             "Alerts/kLOC", "Time", NULL);
    FOR_EACH (const Total, total, totals) {
        g_autoptr(GString) time = g_string_new(NULL);
        if (total->facts.wall_ms)
            words_append_duration(time, total->facts.wall_ms);
        grid_row(grid, total->tool, NULL);
        add_rate(grid, board, total, &total->recognition, VERDICT_RECOGNISED);
        add_rate(grid, board, total, &total->detection, VERDICT_DETECTED);
        grid_cell(grid, "%u", total->counts[VERDICT_FAILED] - total->unsupported);
        grid_cell(grid, "%u", total->unsupported);
        grid_cell(grid, "%u", total->counts[VERDICT_MISSING]);
        if (total->alerts_per_kloc < 0)
            grid_cell(grid, "-");
        else
            grid_cell(grid, "%.1f", total->alerts_per_kloc);
        grid_cell(grid, "%s", time->len ? time->str : "-");
    }
    return grid;
}

static char *spell_cwes(const Entry *entry)
{
    GString *out = g_string_new(NULL);

    FOR_EACH (const char, cwe, entry->cwes) {
        g_string_append(out, cwe_index ? " " : "");
        if (cwe_number(cwe))
            g_string_append_printf(out, "CWE-%u", cwe_number(cwe));
        else
            g_string_append(out, cwe);
    }
    return g_string_free(out, false);
}

static Grid *verdict_grid(const Board *board, const GPtrArray *totals)
{
    Grid *grid = grid_new();

    grid_row(grid, "Entry", "CWEs", NULL);
    FOR_EACH (const Total, total, totals)
        grid_cell(grid, "%s", total->tool);
    FOR_EACH (const ScoreRow, row, board->rows) {
        g_autofree char *cwes = spell_cwes(row->entry);
        grid_row(grid, row->entry->id, cwes, NULL);
        FOR_EACH (const Total, total, totals) {
            const Score *score = &row->scores[total->column];
            bool declined = score->verdict == VERDICT_FAILED && score_is_unsupported(score);
            grid_cell(grid, "%s", declined ? "no rules" : verdict_names[score->verdict]);
        }
    }
    return grid;
}

static void append_scope(GString *out, const Board *board, const GPtrArray *totals)
{
    unsigned counted = totals->len ? ((const Total *)totals->pdata[0])->entries : board->rows->len;

    g_string_append_printf(out, "%s scoring of %u entr%s",
                           board->scoring == SCORING_STRICT ? "Strict" : "Upstream's", counted,
                           counted == 1 ? "y" : "ies");
    if (board->scoring == SCORING_STRICT)
        g_string_append(out, ", with 95% intervals.\n");
    else
        g_string_append_printf(out, ", out of %u.\n", board->rows->len);
    g_string_append(out,
                    "Recognised: the tool flags the weak line, and is quiet after the patch.\n\n");
}

static void render_tables(GString *out, const Board *board,
                          void (*append)(GString *out, const Grid *grid), bool with_verdicts)
{
    g_autoptr(GPtrArray) totals = totals_rank(board);
    g_autoptr(GPtrArray) notes = totals_notes(board);
    g_autoptr(Grid) ranking = ranking_grid(board, totals);

    append_scope(out, board, totals);
    append(out, ranking);
    if (with_verdicts) {
        g_autoptr(Grid) verdicts = verdict_grid(board, totals);
        append(g_string_append_c(out, '\n'), verdicts);
    }
    FOR_EACH (const char, note, notes)
        g_string_append_printf(out, "\n%s\n", note);
}

void render_summary(GString *out, const Board *board)
{
    render_tables(out, board, grid_append_plain, board->rows->len <= MOST_SUMMARY_ROWS);
}

void render_markdown(GString *out, const Board *board)
{
    g_string_append(out, "# CVE benchmark\n\n");
    render_tables(out, board, grid_append_markdown, true);
}

void render_csv(GString *out, const Board *board)
{
    g_autoptr(Grid) grid = grid_new();

    grid_row(grid, "cve", "tool", "verdict", "cwes", "prePatch", "postPatch", "hit_rules",
             "weaknesses_hit", "weaknesses", "alerts_before", "alerts_after", "by_counts", "lines",
             "wall_ms", NULL);
    FOR_EACH (const ScoreRow, row, board->rows) {
        g_autofree char *cwes = spell_cwes(row->entry);
        FOR_EACH (const char, tool, board->tools) {
            const Score *score = &row->scores[tool_index];
            g_autofree char *before = score_spell_statuses(score, PRE);
            g_autofree char *after = score_spell_statuses(score, POST);
            g_autoptr(GString) rules = g_string_new(NULL);
            FOR_EACH (const RuleCount, rule, score->rules) {
                if (rule->hit)
                    g_string_append_printf(rules, "%s%s", rules->len ? " " : "", rule->name);
            }
            grid_row(grid, row->entry->id, tool, verdict_names[score->verdict], cwes, before, after,
                     rules->str, NULL);
            grid_cell(grid, "%u", score->weaknesses_hit);
            grid_cell(grid, "%u", row->entry->sides[PRE].weaknesses->len);
            grid_cell(grid, "%u", score->alerts[PRE]->len);
            grid_cell(grid, "%u", score->alerts[POST]->len);
            grid_cell(grid, "%s", score->by_counts ? "true" : "false");
            /* A precision of 0 leaves the cell of an unknown figure empty. */
            grid_cell(grid, "%.0lu", (unsigned long)row->lines);
            grid_cell(grid, "%.0lu", (unsigned long)score->facts.wall_ms);
        }
    }
    grid_append_csv(out, grid);
}

static void put_rounded(json_object *parent, const char *key, double number)
{
    put_number(parent, key, (double)(int64_t)(number * 100 + 0.5) / 100);
}

static void put_rate(json_object *parent, const char *key, const Rate *rate)
{
    json_object *object = put_object(parent, key);

    put_rounded(object, "percent", rate->value);
    put_rounded(object, "low", rate->low);
    put_rounded(object, "high", rate->high);
}

static void put_facts(json_object *object, const Facts *facts)
{
    put_text(object, "version", facts->version);
    if (!facts->wall_ms)
        return;
    put_rounded(object, "wall_ms", facts->wall_ms);
    put_rounded(object, "cpu_ms", facts->cpu_ms);
    put_number(object, "max_rss_kb", facts->max_rss_kb);
}

static void put_total(json_object *object, const Total *total)
{
    put_text(object, "tool", total->tool);
    put_number(object, "entries", total->entries);

    json_object *counts = put_object(object, "counts");
    json_object *percentages = put_object(object, "percentages");
    for (Verdict each = 0; each < VERDICTS; each++) {
        put_number(counts, verdict_names[each], total->counts[each]);
        put_number(percentages, verdict_names[each], total->percentages[each]);
    }
    put_number(object, "unsupported", total->unsupported);
    put_rate(object, "recognition", &total->recognition);
    put_rate(object, "detection", &total->detection);
    if (total->alerts_per_kloc >= 0)
        put_rounded(object, "alerts_per_kloc", total->alerts_per_kloc);
    put_facts(object, &total->facts);
}

json_object *render_overview(const Board *board)
{
    g_autoptr(GPtrArray) totals = totals_rank(board);
    g_autoptr(GPtrArray) notes = totals_notes(board);
    json_object *root = json_object_new_object();

    put_number(root, "format", SUMMARY_FORMAT);
    put_text(root, "scoring", scoring_names[board->scoring]);

    json_object *sentences = put_list(root, "notes");
    FOR_EACH (const char, note, notes)
        put_text(sentences, NULL, note);
    json_object *ranking = put_list(root, "ranking");
    FOR_EACH (const Total, total, totals)
        put_total(put_object(ranking, NULL), total);
    return root;
}

void render_score(json_object *object, const Score *score)
{
    put_text(object, "verdict", verdict_names[score->verdict]);
    put_number(object, "weaknesses_hit", score->weaknesses_hit);
    if (score->by_counts)
        put_flag(object, "by_counts", true);
    if (score_is_unsupported(score))
        put_flag(object, "unsupported", true);
    for (SideName side = PRE; side < SIDES; side++) {
        g_autofree char *statuses = score_spell_statuses(score, side);
        json_object *summary = put_object(object, side_names[side]);
        put_text(summary, "status", *statuses ? statuses : NULL);
        put_number(summary, "alerts", score->alerts[side]->len);
    }

    json_object *rules = put_list(object, "hit_rules");
    FOR_EACH (const RuleCount, rule, score->rules) {
        if (!rule->hit)
            continue;
        json_object *item = put_object(rules, NULL);
        put_text(item, "rule", rule->name);
        put_number(item, "before", rule->counts[PRE]);
        put_number(item, "after", rule->counts[POST]);
    }
    put_facts(object, &score->facts);
}

void render_json(GString *out, const Board *board)
{
    g_autoptr(json_object) root = render_overview(board);
    json_object *verdicts = put_list(root, "verdicts");

    FOR_EACH (const ScoreRow, row, board->rows) {
        FOR_EACH (const char, tool, board->tools) {
            json_object *item = put_object(verdicts, NULL);
            put_text(item, "cve", row->entry->id);
            put_text(item, "tool", tool);
            render_score(item, &row->scores[tool_index]);
        }
    }
    document_append(out, root, 0);
    g_string_append_c(out, '\n');
}
