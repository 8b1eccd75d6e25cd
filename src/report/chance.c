#include "report/chance.h"

#include <stdlib.h>
#include <string.h>

#define WORD G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"
#define HEX G_CSET_DIGITS "abcdefABCDEF"

enum {
    RANDOM_LETTERS = 6, /* of mkstemp */
    UUID_GROUP = 4,
    LONG_NUMBER = 4,
    TIME_DIGITS = 6,
    LEAST_CHANGED = 3,
};

static size_t count_digits(const char *text)
{
    return strspn(text, G_CSET_DIGITS);
}

char *chance_shape(const char *name, Shape shape)
{
    GString *out = g_string_new(NULL);

    while (*name) {
        size_t length = shape == SHAPE_NUMBERS ? count_digits(name) : strspn(name, WORD);
        bool is_group =
            shape == SHAPE_LETTERS && length == UUID_GROUP && strspn(name, HEX) == length;
        if (length && count_digits(name) == length && !is_group) {
            g_string_append(out, "/#");
        } else if (length && (shape == SHAPE_LENGTHS || length >= RANDOM_LETTERS || is_group)) {
            g_string_append_printf(out, "/%zu", length);
        } else {
            length = MAX(length, 1);
            g_string_append_len(out, name, (gssize)length);
        }
        name += length;
    }
    return g_string_free(out, false);
}

/* Such as "readFile", "sha256", "test_main" or "README". */
static bool is_spelled(const char *word, size_t length)
{
    static GRegex *spelled;

    if (g_once_init_enter(&spelled)) {
        g_once_init_leave(
            &spelled, g_regex_new("^(?!tmp.{6}|.*[b-df-hj-np-tv-xz]{5})(?:_*+(?:[A-Z]?[a-z]{2,}+"
                                  "(?:[A-Z][a-z]{2,}+)*+|[A-Z]++)[0-9]*+(?=_|$))++_*+$",
                                  G_REGEX_RAW, 0, NULL));
    }
    return length < RANDOM_LETTERS ||
           g_regex_match_full(spelled, word, (gssize)length, 0, 0, NULL, NULL);
}

bool chance_may_have_made(const char *name)
{
    if (strpbrk(name, G_CSET_DIGITS))
        return true;
    for (size_t length; *name; name += MAX(length, 1)) {
        if (!is_spelled(name, length = strspn(name, WORD)))
            return true;
    }
    return false;
}

static bool is_pid(const char *digits, GHashTable *pids)
{
    return g_hash_table_contains(pids, GSIZE_TO_POINTER(strtoul(digits, NULL, 10)));
}

static bool numbers_are_chance(const char *a, const char *b, GHashTable *const pids[2])
{
    size_t digits = 0;
    bool are_counters = false;

    while (*a) {
        size_t in_a = count_digits(a);
        size_t in_b = count_digits(b);
        if (in_a != in_b || strncmp(a, b, in_a) != 0)
            are_counters |=
                MIN(in_a, in_b) < LONG_NUMBER && !(is_pid(a, pids[0]) && is_pid(b, pids[1]));
        digits += MIN(in_a, in_b);
        a += MAX(in_a, 1);
        b += MAX(in_b, 1);
    }
    return !are_counters || digits >= TIME_DIGITS;
}

static bool letters_are_chance(const char *a, const char *b)
{
    while (*a) {
        size_t in_a = strspn(a, WORD);
        size_t in_b = strspn(b, WORD);
        size_t changed = 0;
        for (size_t i = 0; in_a == in_b && i < in_a; i++)
            changed += a[i] != b[i];
        if (changed >= LEAST_CHANGED && !(is_spelled(a, in_a) && is_spelled(b, in_b)))
            return true;
        a += MAX(in_a, 1);
        b += MAX(in_b, 1);
    }
    return false;
}

bool chance_tells_apart(const char *const names[2], Shape shape, GHashTable *const pids[2])
{
    if (shape == SHAPE_NUMBERS)
        return numbers_are_chance(names[0], names[1], pids);
    return letters_are_chance(names[0], names[1]) ||
           (chance_is_private_folder(names[0]) && chance_is_private_folder(names[1]));
}

bool chance_is_private_folder(const char *name)
{
    return g_pattern_match_simple("weir-??????", name);
}
