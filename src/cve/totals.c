#include "cve/totals.h"

#include <emmintrin.h>

#include "report/words.h"

/* Without libm, which every start of weir would have to load. */
static double square_root(double number)
{
    return _mm_cvtsd_f64(_mm_sqrt_pd(_mm_set_sd(number)));
}

static Rate rate_of(double count, double trials)
{
    const double z = 1.959964;
    if (!trials)
        return (Rate){0, 0, 100};

    double middle = count + z * z / 2;
    double spread = z * square_root(count * (trials - count) / trials + z * z / 4);
    double scale = 100 / (trials + z * z);
    return (Rate){100 * count / trials, MAX(0, (middle - spread) * scale),
                  MIN(100, (middle + spread) * scale)};
}

/* The points that rounding down leaves over go to the largest remainders. */
static void apportion(Total *total)
{
    unsigned remainders[VERDICTS];
    unsigned spare = 100;

    for (Verdict each = 0; each < VERDICTS; each++) {
        total->percentages[each] = 100 * total->counts[each] / total->entries;
        remainders[each] = 100 * total->counts[each] % total->entries;
        spare -= total->percentages[each];
    }
    for (; spare; spare--) {
        Verdict largest = 0;
        for (Verdict each = 1; each < VERDICTS; each++)
            largest = remainders[each] > remainders[largest] ? each : largest;
        total->percentages[largest]++;
        remainders[largest] = 0;
    }
}

bool totals_count_row(const Board *board, const ScoreRow *row)
{
    bool counts = board->scoring == SCORING_STRICT;

    for (guint i = 0; i < board->tools->len; i++)
        counts |= row->scores[i].verdict <= VERDICT_DETECTED;
    return counts;
}

static void add_up(Total *total, const Board *board)
{
    double alerts = 0;
    double lines = 0;

    FOR_EACH (const ScoreRow, row, board->rows) {
        const Score *score = &row->scores[total->column];
        if (totals_count_row(board, row)) {
            total->entries++;
            total->counts[score->verdict]++;
            total->unsupported += score->verdict == VERDICT_FAILED && score_is_unsupported(score);
        }
        if (row->lines && score->statuses[PRE] & 1U << RUN_SUCCESS) {
            alerts += score->alerts[PRE]->len;
            lines += row->lines;
        }
        total->facts.wall_ms += score->facts.wall_ms;
        total->facts.cpu_ms += score->facts.cpu_ms;
        total->facts.max_rss_kb = MAX(total->facts.max_rss_kb, score->facts.max_rss_kb);
        if (score->facts.version)
            total->facts.version = score->facts.version;
    }

    unsigned recognised = total->counts[VERDICT_RECOGNISED];
    total->alerts_per_kloc = lines ? 1000 * alerts / lines : -1;
    total->recognition = rate_of(recognised, total->entries);
    total->detection = rate_of(recognised + total->counts[VERDICT_DETECTED], total->entries);
    if (total->entries)
        apportion(total);
}

static int compare_totals(const void *a, const void *b)
{
    const Total *first = *(Total *const *)a;
    const Total *second = *(Total *const *)b;

    for (Verdict each = 0; each < VERDICTS; each++) {
        if (first->counts[each] != second->counts[each])
            return first->counts[each] > second->counts[each] ? -1 : 1;
    }
    return strcmp(second->tool, first->tool);
}

GPtrArray *totals_rank(const Board *board)
{
    GPtrArray *totals = g_ptr_array_new_with_free_func(g_free);

    FOR_EACH (const char, tool, board->tools) {
        Total *total = g_memdup2(&(Total){.tool = tool, .column = tool_index}, sizeof *total);
        add_up(total, board);
        g_ptr_array_add(totals, total);
    }
    g_ptr_array_sort(totals, compare_totals);
    return totals;
}

GPtrArray *totals_notes(const Board *board)
{
    GPtrArray *notes = g_ptr_array_new_with_free_func(g_free);
    size_t by_counts = board_count_by_counts(board);
    bool has_samples = false;

    if (board->scoring == SCORING_UPSTREAM)
        g_ptr_array_add(notes, g_strdup("Upstream's scoring counts only the entries that some tool "
                                        "detected, and takes a failed run for a quiet one."));
    if (by_counts) {
        GString *note = g_string_new("Without the sources there is no diff to follow, so ");
        words_append_count(note, by_counts, "verdict");
        g_string_append(note, " fell back to upstream's counts of alerts; "
                              "'weir cve download-commits' fetches them.");
        g_ptr_array_add(notes, g_string_free(note, false));
    }
    FOR_EACH (const ScoreRow, row, board->rows)
        has_samples |= entry_is_sample(row->entry);
    if (has_samples)
        g_ptr_array_add(notes, g_strdup("The entries from 'weir cve init' are model-written, are "
                                        "not real CVEs, and favour weir."));
    return notes;
}
