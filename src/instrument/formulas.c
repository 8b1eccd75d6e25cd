#include "instrument/formulas.h"

#include <string.h>

/* From one image's numbers to those of the whole run. */
typedef struct {
    GArray *nodes;
    GArray *tables;
} Image;

typedef struct {
    Formulas *formulas;
    GHashTable *names;    /* from number to text */
    GHashTable *sites;    /* from number to SiteRecord */
    GHashTable *indices;  /* from a site's number to its index, plus 1 */
    GHashTable *images;   /* from number to Image */
    GHashTable *concrete; /* from operation to its index, plus 1 */
} Reader;

static void *look_up(GHashTable *table, uint32_t number)
{
    return g_hash_table_lookup(table, GUINT_TO_POINTER(number));
}

static void free_image(void *data)
{
    Image *image = data;

    g_array_unref(image->nodes);
    g_array_unref(image->tables);
    g_free(image);
}

static Image *image_of(Reader *reader, uint32_t number)
{
    Image *image = look_up(reader->images, number);

    if (!image) {
        image = g_new(Image, 1);
        *image = (Image){g_array_new(0, 0, sizeof(uint32_t)), g_array_new(0, 0, sizeof(uint32_t))};
        g_hash_table_insert(reader->images, GUINT_TO_POINTER(number), image);
    }
    return image;
}

/* 0 if the image has no such number. */
static uint32_t renumbered(const GArray *numbers, uint32_t number)
{
    return number - 1 < numbers->len ? g_array_index(numbers, uint32_t, number - 1) : 0;
}

static char *text_of(Reader *reader, RecordTail tail)
{
    g_autofree char *text = g_strndup(tail.bytes, tail.size);

    return g_string_chunk_insert_const(reader->formulas->strings, text);
}

static unsigned width_of(const Formulas *formulas, uint32_t node)
{
    return g_array_index(formulas->nodes, FormulaNode, node).width;
}

static bool widths_agree(const FormulaNode *node, unsigned a, unsigned b, unsigned c)
{
    switch (node->op) {
    case FORMULA_CONSTANT:
        return formula_number(node) <= formula_ones(node->width);
    case FORMULA_INPUT:
        return node->width == 8;
    case FORMULA_TABLE:
        return a == 8;
    case FORMULA_EXTRACT:
        return node->detail + node->width <= a;
    case FORMULA_SIGN_EXTEND:
        return a < node->width;
    case FORMULA_CONCAT:
        return b == node->detail && a + b == node->width;
    case FORMULA_EQUAL ... FORMULA_LESS:
        return a == b && node->width == 1;
    case FORMULA_CHOOSE:
        return a == 1 && b == node->width && c == node->width;
    default:
        return a == node->width && b == a && (!c || c == a) &&
               (node->op < FORMULA_CHOOSE || a == 64);
    }
}

/* Returns its number, or 0 if it is not well formed. */
static uint32_t take_node(Formulas *formulas, const Image *image, FormulaNode node,
                          uint64_t varying)
{
    unsigned widths[3] = {0};

    if (node.op >= FORMULA_OPERATOR_COUNT || !node.width || node.width > 64)
        return 0;
    for (unsigned i = 0; i < formula_operand_count(node.op); i++) {
        if (!(node.operands[i] = renumbered(image->nodes, node.operands[i])))
            return 0;
        widths[i] = width_of(formulas, node.operands[i]);
    }
    if (node.op == FORMULA_TABLE &&
        !(node.operands[2] = renumbered(image->tables, node.operands[2])))
        return 0;
    if (!widths_agree(&node, widths[0], widths[1], widths[2]))
        return 0;
    node.operand_width = widths[0];
    g_array_append_val(formulas->nodes, node);
    g_array_append_val(formulas->varying, varying);
    return formulas->nodes->len - 1;
}

static CodePlace place_of(const Reader *reader, Place place, uint64_t *key)
{
    CodePlace code = {look_up(reader->names, place.module), place.offset};

    *key = (*key * 1000003 + (code.module ? g_str_hash(code.module) : 0)) * 1000003 + code.offset;
    return code;
}

static bool renumber_site(Reader *reader, uint32_t *number)
{
    const SiteRecord *record = look_up(reader->sites, *number);
    GArray *sites = reader->formulas->sites;

    if (!record)
        return false;
    if (!look_up(reader->indices, *number)) {
        FormulaSite site = {.key = record->sink};

        site.place = place_of(reader, record->place, &site.key);
        site.caller = place_of(reader, record->caller, &site.key);
        g_array_append_val(sites, site);
        g_hash_table_insert(reader->indices, GUINT_TO_POINTER(*number),
                            GUINT_TO_POINTER(sites->len));
    }
    *number = GPOINTER_TO_UINT(look_up(reader->indices, *number)) - 1;
    return true;
}

static bool take_event(Reader *reader, const Image *image, FormulaEvent event)
{
    event.node = renumbered(image->nodes, event.node);
    if (!event.node || event.kind >= EVENT_KIND_COUNT || !renumber_site(reader, &event.site) ||
        (event.kind == EVENT_BRANCH && width_of(reader->formulas, event.node) != 1))
        return false;
    g_array_append_val(reader->formulas->events, event);
    return true;
}

static void take_concrete(Reader *reader, char *operation, uint64_t count)
{
    GArray *list = reader->formulas->concrete;

    if (!*operation) {
        reader->formulas->capped = true;
        return;
    }
    if (!g_hash_table_contains(reader->concrete, operation)) {
        g_array_append_val(list, ((Concrete){operation, 0}));
        g_hash_table_insert(reader->concrete, operation, GUINT_TO_POINTER(list->len));
    }

    guint index = GPOINTER_TO_UINT(g_hash_table_lookup(reader->concrete, operation)) - 1;
    g_array_index(list, Concrete, index).count += count;
}

static bool take_record(Reader *reader, Image *image, const RecordHead *head, RecordTail tail)
{
    Formulas *formulas = reader->formulas;
    uint32_t number;

    switch (head->record.kind) {
    case RECORD_NODE:
        number = take_node(formulas, image, head->node.node, head->node.varying);
        g_array_append_val(image->nodes, number);
        return number;
    case RECORD_TABLE:
        number = formulas->tables->len / FORMULA_TABLE_SIZE;
        g_array_append_val(image->tables, number);
        g_array_append_vals(formulas->tables, tail.bytes, FORMULA_TABLE_SIZE);
        return true;
    case RECORD_EVENT:
        return take_event(reader, image, head->event.event);
    case RECORD_CONCRETE:
        take_concrete(reader, text_of(reader, tail), head->concrete.count);
        return true;
    default:
        return true;
    }
}

static int by_count(const void *first, const void *second)
{
    const Concrete *a = first, *b = second;

    return a->count == b->count ? strcmp(a->operation, b->operation) : a->count < b->count ? 1 : -1;
}

Formulas *formulas_read(Walk *walk)
{
    Formulas *formulas = g_new(Formulas, 1);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) sites = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GHashTable) indices = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) images = g_hash_table_new_full(NULL, NULL, NULL, free_image);
    g_autoptr(GHashTable) concrete = g_hash_table_new(NULL, NULL);
    Reader reader = {formulas, names, sites, indices, images, concrete};
    RecordHead head;
    RecordTail tail;

    *formulas = (Formulas){
        .nodes = g_array_set_size(g_array_new(0, true, sizeof(FormulaNode)), 1),
        .varying = g_array_set_size(g_array_new(0, true, sizeof(uint64_t)), 1),
        .tables = g_array_set_size(g_array_new(0, true, sizeof(uint64_t)), FORMULA_TABLE_SIZE),
        .events = g_array_new(0, 0, sizeof(FormulaEvent)),
        .sites = g_array_new(0, 0, sizeof(FormulaSite)),
        .concrete = g_array_new(0, 0, sizeof(Concrete)),
        .strings = g_string_chunk_new(256),
    };
    /* An image may use a name that another one records in a later segment. */
    for (walk_rewind(walk); walk_next(walk, &head, &tail);) {
        if (head.record.kind == RECORD_NAME)
            g_hash_table_insert(names, GUINT_TO_POINTER(head.name.name), text_of(&reader, tail));
        else if (head.record.kind == RECORD_SITE)
            g_hash_table_insert(sites, GUINT_TO_POINTER(head.site.site),
                                g_memdup2(&head.site, sizeof head.site));
    }
    for (walk_rewind(walk); walk_next(walk, &head, &tail);)
        formulas->damaged |=
            !take_record(&reader, image_of(&reader, walk->segment.image), &head, tail);
    formulas->damaged |= walk->damaged;
    g_array_sort(formulas->concrete, by_count);
    return formulas;
}

void formulas_free(Formulas *formulas)
{
    if (!formulas)
        return;
    g_array_unref(formulas->nodes);
    g_array_unref(formulas->varying);
    g_array_unref(formulas->tables);
    g_array_unref(formulas->events);
    g_array_unref(formulas->sites);
    g_array_unref(formulas->concrete);
    g_string_chunk_free(formulas->strings);
    g_free(formulas);
}
