#include "policy/nearest.h"

#include <glib.h>
#include <string.h>

enum { LONGEST = 40, SHORTEST_PART = 3 };

/* Insertions, deletions, substitutions and swaps of neighbours. */
static size_t count_edits(const char *a, const char *b)
{
    size_t rows = strlen(a);
    size_t columns = strlen(b);
    size_t edits[LONGEST + 1][LONGEST + 1] = {0};

    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            size_t fewest = MIN(edits[i - 1][j], edits[i][j - 1]) + 1;
            fewest = MIN(fewest, edits[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                fewest = MIN(fewest, edits[i - 2][j - 2] + 1);
            edits[i][j] = fewest;
        }
    }
    return edits[rows][columns];
}

static char *fold(const char *word)
{
    return g_ascii_strdown(word, (gssize)strnlen(word, LONGEST));
}

/* In half edits, so that "mem" and "allow-read" come between one slip and two. */
static size_t distance(const char *typed, const char *word)
{
    g_autofree char *a = fold(typed);
    g_autofree char *b = fold(word);
    bool overlaps = MIN(strlen(a), strlen(b)) >= SHORTEST_PART && (strstr(a, b) || strstr(b, a));
    size_t halves = 2 * count_edits(a, b);

    return overlaps ? MIN(halves, 3) : halves;
}

const char *nearest_word(const char *typed, const char *const *words, bool *is_close)
{
    const char *nearest = *words;

    while (*++words) {
        if (distance(typed, *words) < distance(typed, nearest))
            nearest = *words;
    }
    *is_close = distance(typed, nearest) <= MAX(3, strlen(nearest) * 4 / 5);
    return nearest;
}
