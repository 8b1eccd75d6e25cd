#include "policy/quantity.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

enum { UNIT = 1024 };

static const char units[] = "KMGT";

bool quantity_parse_seconds(const char *text, double *seconds)
{
    char *end = NULL;

    *seconds = g_ascii_strtod(text, &end);
    return end != text && !*end;
}

bool quantity_parse_size(const char *text, uint64_t *bytes)
{
    g_autofree char *digits = g_strndup(text, strspn(text, G_CSET_DIGITS "."));
    char *end = NULL;
    double number = g_ascii_strtod(digits, &end);
    if (end == digits || *end)
        return false;

    const char *rest = text + strlen(digits);
    rest += *rest == ' ';
    const char *unit = *rest ? strchr(units, g_ascii_toupper(*rest)) : NULL;
    if (unit) {
        number *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
        rest += g_ascii_tolower(rest[1]) == 'i' ? 2 : 1;
    } else if (strchr(digits, '.')) {
        return false;
    }
    rest += g_ascii_tolower(*rest) == 'b';
    /* Rounding down to 0 would lift the limit. */
    if (*rest || number >= (double)INT64_MAX || (number > 0 && number < 1))
        return false;
    *bytes = (uint64_t)number;
    return true;
}

bool quantity_parse_count(const char *text, uint32_t *count)
{
    guint64 number = 0;
    bool valid = g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX, &number, NULL);

    *count = number;
    return valid;
}

bool quantity_parse_whole(const char *text, uint32_t *count)
{
    double number = 0;

    if (!text || !quantity_parse_seconds(text, &number) || !(number >= 0 && number <= UINT32_MAX))
        return false;
    *count = (uint32_t)number;
    return *count == number;
}

char *quantity_spell_size(uint64_t bytes)
{
    char unit[2] = "";

    for (const char *next = units; *next && bytes && bytes % UNIT == 0; next++) {
        bytes /= UNIT;
        *unit = *next;
    }
    return g_strdup_printf("%" PRIu64 "%s", bytes, unit);
}
