#include "flow/rewrites.h"

#include <inttypes.h>
#include <string.h>

#include "flow/inversion.h"

enum { NUMBERS_TRIED = 3, DIGIT_LIMIT = 19 };

static void splice(const Path *path, size_t start, size_t end, const char *text, GPtrArray *inputs)
{
    GByteArray *bytes = g_byte_array_new();

    g_byte_array_append(bytes, path->input, start);
    g_byte_array_append(bytes, (const uint8_t *)text, strlen(text));
    g_byte_array_append(bytes, path->input + end, path->size - end);
    g_ptr_array_add(inputs, g_byte_array_free_to_bytes(bytes));
}

void rewrite_word(const Path *path, const FormulaEvent *event, GPtrArray *inputs)
{
    g_autofree char *word = g_strndup(event->word, sizeof event->word);
    size_t start = path->nodes[event->node].first, end = start;

    if (start >= path->size)
        return;

    /* The program may have cut the word out, or be comparing the start of a longer text. */
    size_t limit = MIN(start + event->size, path->size);
    while (end < limit && (g_ascii_isalnum(path->input[end]) || path->input[end] == '_'))
        end++;
    splice(path, start, end, word, inputs);
    if (end < limit && event->size < sizeof event->word)
        splice(path, start, limit, word, inputs);
}

/* The run of digits among a node's bytes that spells its value; empty if there is none. It may have
 * other bytes too, since strtol chooses where to start by whether there is a sign. */
static WeirRange digits_of(const Path *path, uint32_t number)
{
    const PathNode *node = &path->nodes[number];

    if (path->shapes[number].width < 32 || node->last - node->first >= DIGIT_LIMIT)
        return (WeirRange){0};
    for (size_t start = node->first; start <= node->last; start++) {
        uint64_t value = 0;
        size_t end = start;

        if (start && g_ascii_isdigit(path->input[start - 1]))
            continue;
        for (; end < path->size && end <= node->last + 1 && g_ascii_isdigit(path->input[end]);
             end++)
            value = 10 * value + (path->input[end] - '0');
        if (end > start && end <= node->last + 1 && value == node->value)
            return (WeirRange){start, end};
    }
    return (WeirRange){0};
}

void rewrite_number(Path *path, Goal goal, GPtrArray *inputs)
{
    g_autoptr(GArray) cone = path_cone_of_goal(path, goal);

    for (guint i = cone->len, tried = 0; i-- && tried < NUMBERS_TRIED;) {
        uint32_t number = g_array_index(cone, uint32_t, i);
        const PathNode *node = &path->nodes[number];
        WeirRange digits = digits_of(path, number);

        if (!digits.end)
            continue;
        tried++;

        bool met = steer_by_node(path, goal, number);
        int64_t value = formula_signed(node->value, path->shapes[number].width);
        g_autofree char *with_sign = g_strdup_printf("%" PRId64, value);
        g_autofree char *without = g_strdup_printf("%" PRIu64, node->value);

        path_undo(path, 0);
        if (!met)
            continue;
        splice(path, digits.start, digits.end, with_sign, inputs);
        if (value < 0)
            splice(path, digits.start, digits.end, without, inputs);
        return;
    }
}
