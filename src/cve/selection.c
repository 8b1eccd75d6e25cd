#include "cve/selection.h"

#include <stdlib.h>
#include <string.h>

#include "report/error.h"

enum { TOP_CWES = 25, FIRST_TOP_YEAR = 2019 };

static const unsigned short top_cwes[][TOP_CWES] = {
    {119, 79,  20,  200, 125, 89,  416, 190, 352, 22,  78,  787, 287,
     476, 732, 434, 611, 94,  798, 400, 772, 426, 502, 269, 295},
    {79,  787, 20,  125, 119, 89,  200, 416, 352, 78,  190, 22, 476,
     287, 434, 732, 94,  522, 611, 798, 502, 269, 400, 306, 862},
};

struct Selection {
    bool all;
    bool incomplete;
    GHashTable *ids;
    GHashTable *cwes;
    GPtrArray *prefixes; /* of ids */
    GPtrArray *suffixes; /* of weak files */
};

void selection_free(Selection *selection)
{
    g_hash_table_unref(selection->ids);
    g_hash_table_unref(selection->cwes);
    g_ptr_array_unref(selection->prefixes);
    g_ptr_array_unref(selection->suffixes);
    g_free(selection);
}

static bool is_like(const char *word, const char *pattern)
{
    return g_regex_match_simple(pattern, word, G_REGEX_DOLLAR_ENDONLY | G_REGEX_RAW, 0);
}

static bool add_selector(Selection *selection, const char *word, WeirError **error)
{
    const char *after_colon = strchrnul(word, ':') + (strchr(word, ':') != NULL);

    if (g_str_equal(word, "*")) {
        selection->all = true;
    } else if (g_str_equal(word, "incomplete")) {
        selection->incomplete = true;
    } else if (is_like(word, "^CVE-(1999|2\\d{3})-(\\d{4}|[1-9]\\d{4,})$")) {
        g_hash_table_add(selection->ids, (void *)g_intern_string(word));
    } else if (is_like(word, "^year:\\d{4}$")) {
        g_ptr_array_add(selection->prefixes, g_strconcat("CVE-", after_colon, "-", NULL));
    } else if (is_like(word, "^ext:.")) {
        g_ptr_array_add(selection->suffixes, g_strconcat(".", after_colon, NULL));
    } else if (g_str_has_prefix(word, "CWE-") && cwe_number(word)) {
        g_hash_table_add(selection->cwes, GUINT_TO_POINTER(cwe_number(word)));
    } else if (is_like(word, "^mitre-cwe-top:(1?\\d|2[0-5]):(2019|2020)$")) {
        long year = strtol(strrchr(word, ':') + 1, NULL, 10);
        for (long i = strtol(after_colon, NULL, 10); i-- > 0;)
            g_hash_table_add(selection->cwes, GUINT_TO_POINTER(top_cwes[year - FIRST_TOP_YEAR][i]));
    } else {
        return error_set(
            error, WEIR_STEP_DESCRIBE, NULL, 0, "'%.80s' is not a selector%s", shown(word),
            g_file_test(word, G_FILE_TEST_EXISTS) ? ", but a file; put * in quotes, as '*'"
                                                  : "; these are: " SELECTOR_FORMS);
    }
    return true;
}

static bool add_from_stdin(Selection *selection, WeirError **error)
{
    g_autofree char *line = NULL;
    size_t size = 0;

    while (getline(&line, &size, stdin) > 0) {
        char *word = line + (g_str_has_prefix(line, "\uFEFF") ? strlen("\uFEFF") : 0);
        g_strstrip(word);
        if (*word && *word != '#' && !add_selector(selection, word, error))
            return false;
    }
    return true;
}

Selection *selection_parse(const char *const *words, WeirError **error)
{
    g_autoptr(Selection) selection = g_new(Selection, 1);

    *selection = (Selection){
        .ids = g_hash_table_new(NULL, NULL),
        .cwes = g_hash_table_new(NULL, NULL),
        .prefixes = g_ptr_array_new_with_free_func(g_free),
        .suffixes = g_ptr_array_new_with_free_func(g_free),
    };
    for (; *words; words++) {
        if (!(g_str_equal(*words, "-") ? add_from_stdin(selection, error)
                                       : add_selector(selection, *words, error)))
            return NULL;
    }
    return g_steal_pointer(&selection);
}

bool selection_matches(const Selection *selection, const Entry *entry)
{
    bool matches = selection->all || g_hash_table_contains(selection->ids, entry->id) ||
                   (selection->incomplete && !entry_is_complete(entry));

    FOR_EACH (const char, prefix, selection->prefixes)
        matches |= g_str_has_prefix(entry->id, prefix);
    FOR_EACH (const char, cwe, entry->cwes)
        matches |= g_hash_table_contains(selection->cwes, GUINT_TO_POINTER(cwe_number(cwe)));
    FOR_EACH (const char, suffix, selection->suffixes) {
        for (SideName side = PRE; side < SIDES; side++) {
            FOR_EACH (const Weakness, weakness, entry->sides[side].weaknesses)
                matches |= g_str_has_suffix(weakness->file, suffix);
        }
    }
    return matches;
}
