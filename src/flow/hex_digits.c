#include "flow/hex_digits.h"

enum { DIGIT_LIMIT = 80 };

static uint32_t node_at(const GArray *nodes, guint index)
{
    return g_array_index(nodes, uint32_t, index);
}

/* The byte that would stand for 0 in the digit's half of the alphabet. */
static uint8_t zero_for(const PathNode *digit)
{
    return digit->original - g_ascii_xdigit_value((char)digit->original);
}

static GArray *digits_among(const Path *path, const GArray *nodes)
{
    GArray *digits = g_array_new(false, false, sizeof(uint32_t));

    for (guint i = 0; i < nodes->len; i++) {
        uint32_t node = node_at(nodes, i);

        if (path_is_byte(path, node) && g_ascii_isxdigit(path->nodes[node].original))
            g_array_append_val(digits, node);
    }
    return digits;
}

/* With those of the conditions that share them, such as a checksum's. */
static GArray *related_digits(Path *path, const GArray *own)
{
    g_autoptr(GArray) dependents = path_dependents(path, own);
    g_autoptr(GArray) roots = g_array_copy((GArray *)own);

    for (guint i = 0; i < dependents->len; i++) {
        uint32_t node = node_at(dependents, i);

        if (path->nodes[node].kept_by == KEEP_BRANCHES)
            g_array_append_val(roots, node);
    }

    g_autoptr(GArray) cone = path_cone(path, (const uint32_t *)roots->data, roots->len);
    return digits_among(path, cone);
}

HexDigits hex_digits_release(Path *path, Goal goal)
{
    g_autoptr(GArray) cone = path_cone_of_goal(path, goal);
    g_autoptr(GArray) bytes = path_bytes(path, cone);
    g_autoptr(GArray) own = digits_among(path, bytes);
    bool applies = own->len > 1 && own->len == bytes->len;
    HexDigits hex = {path, applies ? related_digits(path, own) : g_array_ref(own),
                     g_array_new(false, false, sizeof(Want)),
                     g_array_new(false, false, sizeof(Change))};

    if (!applies || hex.digits->len > DIGIT_LIMIT)
        return hex;
    g_array_append_vals(hex.wants, goal.wants, goal.count);
    for (guint i = 0; i < hex.digits->len; i++) {
        uint32_t digit = node_at(hex.digits, i);
        uint8_t zero = zero_for(&path->nodes[digit]);

        g_array_append_val(hex.wants, ((Want){digit, zero, zero + 0xf}));
    }

    g_autoptr(GArray) dependents = path_dependents(path, hex.digits);
    for (guint i = 0; i < dependents->len; i++) {
        PathNode *node = &path->nodes[node_at(dependents, i)];

        if (node->kept_by && node->first == node->last) {
            g_array_append_val(hex.released, ((Change){node_at(dependents, i), node->kept_by}));
            node->kept_by = KEEP_NOTHING;
        }
    }
    return hex;
}

void hex_digits_clear(HexDigits *hex)
{
    for (guint i = 0; i < hex->released->len; i++) {
        Change condition = g_array_index(hex->released, Change, i);

        hex->path->nodes[condition.node].kept_by = condition.old;
    }
    g_array_unref(hex->digits);
    g_array_unref(hex->wants);
    g_array_unref(hex->released);
}

/* Letters get the case of those that are there, and else capitals. */
uint8_t *hex_digits_spell(const HexDigits *hex)
{
    const PathNode *nodes = hex->path->nodes;
    const char *alphabet = "0123456789ABCDEF";
    uint8_t *bytes = path_input(hex->path);

    for (guint i = 0; i < hex->digits->len; i++) {
        if (g_ascii_islower(nodes[node_at(hex->digits, i)].original))
            alphabet = "0123456789abcdef";
    }
    for (guint i = 0; i < hex->digits->len; i++) {
        const PathNode *digit = &nodes[node_at(hex->digits, i)];

        if (digit->value != digit->original)
            bytes[digit->first] = alphabet[digit->value - zero_for(digit)];
    }
    return bytes;
}
