#include "cve/score.h"

#include <string.h>

#include "cve/checkout.h"
#include "cve/code.h"

const char *const scoring_names[] = {"strict", "upstream", NULL};
const char *const verdict_names[VERDICTS] = {"recognised", "detected", "undetected", "failed",
                                             "missing"};

#define FOR_ALERTS(alert, array)                                                                   \
    for (guint index = 0; index < (array)->len && ((alert) = &g_array_index(array, Alert, index)); \
         index++)

bool row_has_sources(ScoreRow *row)
{
    const Side *sides = row->entry->sides;

    if (row->has_sources < 0)
        row->has_sources = checkout_state(&sides[PRE]) && checkout_state(&sides[POST]);
    return row->has_sources;
}

Trail **row_trails(ScoreRow *row)
{
    const GPtrArray *weaknesses = row->entry->sides[PRE].weaknesses;

    if (!row->trails) {
        row->trails = g_new0(Trail *, weaknesses->len + 1);
        for (guint i = 0; i < weaknesses->len && row_has_sources(row); i++)
            row->trails[i] = trail_follow(row->entry, weaknesses->pdata[i]);
    }
    return row->trails;
}

static int compare_alerts(const void *a, const void *b)
{
    const Alert *first = a;
    const Alert *second = b;

    if (first->file != second->file)
        return strcmp(first->file, second->file);
    if (first->line != second->line)
        return first->line < second->line ? -1 : 1;
    return strcmp(first->rule, second->rule);
}

/* Both are sorted. An alert then counts as often as it does in the run that has it most. */
static void unite(GArray *all, const GArray *more)
{
    guint known = all->len;
    guint at = 0;
    const Alert *alert;

    FOR_ALERTS (alert, more) {
        while (at < known && compare_alerts(&g_array_index(all, Alert, at), alert) < 0)
            at++;
        if (at < known && compare_alerts(&g_array_index(all, Alert, at), alert) == 0)
            at++;
        else
            g_array_append_val(all, *alert);
    }
    if (known)
        g_array_sort(all, compare_alerts);
}

static void gather(Score *score, const Side *side, SideName name, const char *tool, bool strict)
{
    GArray *all = score->alerts[name] = g_array_new(false, false, sizeof(Alert));

    FOR_EACH (const ToolRun, run, side->runs) {
        if (run->tool != tool)
            continue;
        score->statuses[name] |= 1U << run->status;
        if (strict && run->status != RUN_SUCCESS)
            continue;

        g_autoptr(GArray) own = g_array_new(false, false, sizeof(Alert));
        FOR_EACH (const Alert, alert, run->alerts) {
            Alert copy = *alert;
            copy.file = strict ? side_normal_path(side, alert->file) : alert->file;
            g_array_append_val(strict ? own : all, copy);
        }
        g_array_sort(own, compare_alerts);
        unite(all, own);
    }
}

static GHashTable *count_rules(Score *score)
{
    GHashTable *by_name = g_hash_table_new(NULL, NULL);
    const Alert *alert;

    score->rules = g_ptr_array_new_with_free_func(g_free);
    for (SideName side = PRE; side < SIDES; side++) {
        FOR_ALERTS (alert, score->alerts[side]) {
            RuleCount *rule = g_hash_table_lookup(by_name, alert->rule);
            if (!rule && side == PRE) {
                rule = g_memdup2(&(RuleCount){.name = alert->rule}, sizeof *rule);
                g_hash_table_insert(by_name, (void *)alert->rule, rule);
                g_ptr_array_add(score->rules, rule);
            }
            if (rule)
                rule->counts[side]++;
        }
    }
    return by_name;
}

static int compare_rules(const void *a, const void *b)
{
    return strcmp((*(RuleCount *const *)a)->name, (*(RuleCount *const *)b)->name);
}

/* Returns which weaknesses were hit. */
static bool *find_hits(Score *score, const Side *side, bool strict)
{
    g_autoptr(GHashTable) rules = count_rules(score);
    bool *hit = g_new0(bool, side->weaknesses->len + 1);
    const Alert *alert;

    FOR_EACH (const Weakness, weakness, side->weaknesses) {
        const char *file = strict ? side_normal_path(side, weakness->file) : weakness->file;
        FOR_ALERTS (alert, score->alerts[PRE]) {
            if (alert->file != file || alert->line != weakness->line)
                continue;
            ((RuleCount *)g_hash_table_lookup(rules, alert->rule))->hit = true;
            hit[weakness_index] = true;
        }
        score->weaknesses_hit += hit[weakness_index];
    }
    g_ptr_array_sort(score->rules, compare_rules);
    return hit;
}

static Verdict judge_by_counts(const Score *score)
{
    FOR_EACH (const RuleCount, rule, score->rules) {
        if (rule->hit && rule->counts[POST] < rule->counts[PRE])
            return VERDICT_RECOGNISED;
    }
    return VERDICT_DETECTED;
}

/* The tool must be quiet, under any rule, wherever a weak line that it hit has gone. */
static Verdict judge_by_diff(Score *score, ScoreRow *row, const bool *hit)
{
    Verdict verdict = VERDICT_RECOGNISED;
    const Alert *alert;

    score->by_counts = !row_has_sources(row);
    for (guint i = 0; i < row->entry->sides[PRE].weaknesses->len; i++) {
        if (!hit[i] || !score->alerts[POST]->len)
            continue;
        const Trail *trail = row_trails(row)[i];
        score->by_counts |= !trail;
        FOR_ALERTS (alert, score->alerts[POST]) {
            if (trail && trail_holds(trail, alert->file, alert->line))
                verdict = VERDICT_DETECTED;
        }
    }
    return score->by_counts ? judge_by_counts(score) : verdict;
}

static bool has_failed(unsigned statuses)
{
    return statuses && !(statuses & 1U << RUN_SUCCESS);
}

static void judge(Score *score, ScoreRow *row, const char *tool, bool strict)
{
    for (SideName side = PRE; side < SIDES; side++)
        gather(score, &row->entry->sides[side], side, tool, strict);

    g_autofree bool *hit = find_hits(score, &row->entry->sides[PRE], strict);
    if (strict && (has_failed(score->statuses[PRE]) || has_failed(score->statuses[POST])))
        score->verdict = VERDICT_FAILED;
    else if (!score->statuses[PRE] || !score->statuses[POST])
        score->verdict = VERDICT_MISSING;
    else if (!score->weaknesses_hit)
        score->verdict = VERDICT_UNDETECTED;
    else
        score->verdict = strict ? judge_by_diff(score, row, hit) : judge_by_counts(score);
}

Board *board_new(const Catalog *catalog, Scoring scoring)
{
    Board *board = g_new(Board, 1);

    *board = (Board){scoring, catalog_tools(catalog), g_ptr_array_new_with_free_func(g_free)};
    FOR_EACH (const Entry, entry, catalog->entries) {
        ScoreRow *row = g_new(ScoreRow, 1);
        *row = (ScoreRow){entry, g_new0(Score, board->tools->len), .has_sources = -1};
        FOR_EACH (const char, tool, board->tools)
            judge(&row->scores[tool_index], row, tool, scoring == SCORING_STRICT);
        g_ptr_array_add(board->rows, row);
    }
    return board;
}

void board_free(Board *board)
{
    FOR_EACH (ScoreRow, row, board->rows) {
        for (guint i = 0; i < board->tools->len; i++) {
            g_array_unref(row->scores[i].alerts[PRE]);
            g_array_unref(row->scores[i].alerts[POST]);
            g_ptr_array_unref(row->scores[i].rules);
        }
        for (guint i = 0; row->trails && i < row->entry->sides[PRE].weaknesses->len; i++)
            trail_free(row->trails[i]);
        g_free(row->trails);
        g_free(row->scores);
    }
    g_ptr_array_unref(board->rows);
    g_ptr_array_unref(board->tools);
    g_free(board);
}

void board_add_facts(Board *board, const Store *store, GHashTable *real_names)
{
    FOR_EACH (ScoreRow, row, board->rows) {
        FOR_EACH (const char, tool, board->tools) {
            Score *score = &row->scores[tool_index];
            if (store && (score->statuses[PRE] || score->statuses[POST]))
                score->facts = store_get_facts(
                    store, real_names ? g_hash_table_lookup(real_names, tool) : tool, row->entry);
            if (real_names)
                score->facts.version = NULL;
            row->lines = MAX(row->lines, score->facts.lines);
        }
        if (!row->lines && checkout_state(&row->entry->sides[PRE]))
            row->lines = code_count_lines(row->entry);
    }
}

size_t board_count_by_counts(const Board *board)
{
    size_t count = 0;

    FOR_EACH (const ScoreRow, row, board->rows) {
        for (guint i = 0; i < board->tools->len; i++)
            count += row->scores[i].by_counts;
    }
    return count;
}

GPtrArray *board_regressions(const Board *board, const Board *baseline)
{
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (const ScoreRow, row, board->rows)
        g_hash_table_insert(rows, (void *)row->entry->id, (void *)row);
    FOR_EACH (const char, tool, baseline->tools) {
        guint column = 0;
        bool has_runs = g_ptr_array_find(board->tools, tool, &column);
        FOR_EACH (const ScoreRow, old, baseline->rows) {
            const ScoreRow *row = g_hash_table_lookup(rows, old->entry->id);
            Verdict before = old->scores[tool_index].verdict;
            Verdict now = row && has_runs ? row->scores[column].verdict : VERDICT_MISSING;
            if (before < VERDICT_FAILED && now > before)
                g_ptr_array_add(lines, g_strdup_printf("%s on %s: was %s, is %s", shown(tool),
                                                       old->entry->id, verdict_names[before],
                                                       verdict_names[now]));
        }
    }
    return lines;
}

bool score_is_unsupported(const Score *score)
{
    unsigned statuses = score->statuses[PRE] | score->statuses[POST];

    return (statuses & ~(1U << RUN_SUCCESS)) == 1U << RUN_UNSUPPORTED;
}

char *score_spell_statuses(const Score *score, SideName side)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, true);

    for (unsigned status = 0; status_names[status]; status++) {
        if (score->statuses[side] & 1U << status)
            g_ptr_array_add(names, (void *)status_names[status]);
    }
    g_ptr_array_sort(names, compare_texts);
    return names->len ? g_strjoinv(", ", (char **)names->pdata) : g_strdup("");
}
