#include "cve/family.h"

enum { MOST_CWES = 28 };

static const struct {
    unsigned family;
    unsigned short cwes[MOST_CWES];
} members[] = {
    {0, {20, 264, 398, 664, 691, 693, 703, 707, 710, 754}},
    {FAMILY_BOUNDS, {118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 129, 130, 131, 170,
                     193, 242, 467, 477, 676, 687, 758, 785, 786, 787, 788, 805, 806, 823}},
    {FAMILY_LIFETIME, {415, 416, 562, 590, 672, 761, 762, 763, 825}},
    {FAMILY_NULL, {252, 476, 690}},
    {FAMILY_UNINITIALISED, {456, 457, 665, 824, 908, 909}},
    {FAMILY_RESOURCES, {399, 400, 401, 404, 459, 674, 730, 770, 771, 772, 775, 789, 835, 1333}},
    {FAMILY_ARITHMETIC, {128, 189, 190, 191, 192, 194, 195, 196, 197, 680, 681, 682, 704, 1335}},
    {FAMILY_DIVISION, {369}},
    {FAMILY_FORMAT, {134, 685, 686, 688}},
    {FAMILY_COMMAND, {74, 77, 78, 88, 426, 427, 829}},
    {FAMILY_FILES, {22, 23, 36, 59, 73, 250, 269, 273, 362, 367, 377, 379, 732}},
    {FAMILY_SECRETS, {200, 208, 326, 327, 328, 330, 338, 532, 798}},
    {FAMILY_WEB, {79, 80, 89, 94, 95, 116, 352, 471, 601, 611, 915, 918, 1321}},
};

/* What a fault often shows up as. */
static const struct {
    unsigned short cwe;
    unsigned families;
} symptoms[] = {
    {119, FAMILIES_MEMORY},
    {189, FAMILY_BOUNDS | FAMILY_DIVISION},
    {190, FAMILY_BOUNDS},
    {191, FAMILY_BOUNDS},
    {200, FAMILY_BOUNDS | FAMILY_UNINITIALISED},
    {399, FAMILY_LIFETIME},
    {680, FAMILY_BOUNDS},
    {681, FAMILY_BOUNDS},
    {682, FAMILY_BOUNDS | FAMILY_DIVISION},
    {789, FAMILY_ARITHMETIC},
};

unsigned family_of_cwe(unsigned cwe)
{
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        for (size_t j = 0; j < MOST_CWES; j++) {
            if (members[i].cwes[j] == cwe)
                return members[i].family;
        }
    }
    return FAMILY_OTHER;
}

unsigned family_wanted(const Entry *entry)
{
    unsigned wanted = 0;

    FOR_EACH (const char, name, entry->cwes) {
        wanted |= family_of_cwe(cwe_number(name));
        for (size_t i = 0; i < G_N_ELEMENTS(symptoms); i++)
            wanted |= symptoms[i].cwe == cwe_number(name) ? symptoms[i].families : 0;
    }
    return wanted ? wanted : FAMILIES_ALL;
}

unsigned family_of_rule(const RuleFamily *table, const char *rule)
{
    for (; table->pattern; table++) {
        if (g_pattern_match_simple(table->pattern, rule))
            return table->families;
    }
    return 0;
}
