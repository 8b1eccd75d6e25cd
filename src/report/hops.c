#include "report/hops.h"

#include "report/flow_words.h"
#include "report/flows.h"
#include "report/forms.h"
#include "report/layout.h"
#include "report/printable.h"
#include "report/programs.h"
#include "report/report.h"

enum { MOST_HOPS_IN_A_CHAIN = 8 };

size_t weir_report_hop_count(const WeirReport *report)
{
    return report_flows(report)->hops->len;
}

const WeirHop *weir_report_hop(const WeirReport *report, size_t index)
{
    const GPtrArray *hops = report_flows(report)->hops;

    return index < hops->len ? hops->pdata[index] : NULL;
}

void hops_append_json(GString *out, const WeirReport *report, size_t index)
{
    const WeirHop *hop = weir_report_hop(report, index);

    json_put_integer(out, "{", "from", hop->from);
    json_put_integer(out, IN_ENTRY, "to", hop->to);
    json_put_string(out, IN_ENTRY, "via", via_words.names[hop->via]);
    json_put_string(out, IN_ENTRY, "name", hop->name);
    if (hop->bytes)
        json_put_integer(out, IN_ENTRY, "bytes", hop->bytes);
    g_string_append_c(out, '}');
}

void hops_load(JsonCursor *cursor, WeirReport *report)
{
    WeirHop hop = {.from = (uint32_t)field_integer(cursor, "from", 1, UINT32_MAX)};
    hop.to = (uint32_t)field_integer(cursor, "to", 1, UINT32_MAX);
    hop.via = field_word(cursor, "via", &via_words);

    g_autofree char *name = field_optional_string(cursor, "name");
    hop.name = name;
    hop.bytes = field_optional_count(cursor, "bytes", 0);
    flows_add_hop(report_flows(report), &hop);
}

static const char *name_of(const WeirReport *report, uint32_t id)
{
    const WeirProcess *process = weir_report_find_process(report, id);

    return process ? program_name(process) : "?";
}

void hops_append_text(GString *out, const WeirReport *report)
{
    const WeirHop *hop;

    for (size_t i = 0; (hop = weir_report_hop(report, i)); i++) {
        g_string_append(out, i ? "Hop: " : "\nHops:\nHop: ");
        printable_append(out, name_of(report, hop->from));
        g_string_append_printf(out, " (process %u) -> ", hop->from);
        printable_append(out, name_of(report, hop->to));
        g_string_append_printf(out, " (process %u); via %s", hop->to, via_words.names[hop->via]);
        if (hop->name) {
            g_string_append_c(out, ' ');
            printable_append(out, hop->name);
        }
        if (hop->bytes) {
            g_string_append(out, "; ");
            words_append_count(out, hop->bytes, "byte");
        }
        g_string_append_c(out, '\n');
    }
}

static const WeirHop *take_hop_from(GHashTable *leaving, uint32_t process)
{
    GQueue *hops = g_hash_table_lookup(leaving, GUINT_TO_POINTER(process));

    return hops ? g_queue_pop_head(hops) : NULL;
}

/* Follows hops that have not been told, and returns how many. */
static unsigned append_chain(GString *out, const WeirReport *report, const Places *places,
                             GHashTable *leaving, uint32_t process)
{
    unsigned count = 0;

    words_append_short(out, name_of(report, process));
    for (const WeirHop *hop;
         count < MOST_HOPS_IN_A_CHAIN && (hop = take_hop_from(leaving, process)); count++) {
        g_string_append(out, " -> ");
        if (hop->name && hop->name[0] == '/')
            words_append_name(out, hop->name, places);
        else
            g_string_append(out, via_words.names[hop->via]);
        g_string_append(out, " -> ");
        words_append_short(out, name_of(report, process = hop->to));
    }
    return count;
}

GStrv hops_tell(const WeirReport *report, const Places *places, unsigned most_chains)
{
    g_autoptr(GHashTable) leaving =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_queue_free);
    g_autoptr(GHashTable) reached = g_hash_table_new(NULL, NULL);
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_autoptr(GString) text = g_string_new(NULL);
    const WeirHop *hop;
    size_t untold = 0;

    for (size_t i = 0; (hop = weir_report_hop(report, i)); i++) {
        void *from = GUINT_TO_POINTER(hop->from);
        if (hop->from == hop->to)
            continue;
        if (!g_hash_table_contains(leaving, from))
            g_hash_table_insert(leaving, from, g_queue_new());
        g_queue_push_tail(g_hash_table_lookup(leaving, from), (void *)hop);
        g_hash_table_add(reached, GUINT_TO_POINTER(hop->to));
        untold++;
    }
    /* First from the processes that nothing leads to; then the branches, and the circles. */
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; most_chains && (hop = weir_report_hop(report, i)); i++) {
            if (pass == 0 && g_hash_table_contains(reached, GUINT_TO_POINTER(hop->from)))
                continue;
            unsigned told =
                append_chain(g_string_truncate(text, 0), report, places, leaving, hop->from);
            if (!told)
                continue;
            g_auto(GStrv) wrapped = layout_hang(text->str);
            g_strv_builder_addv(lines, (const char **)wrapped);
            untold -= told;
            most_chains--;
        }
    }
    if (untold) {
        g_string_assign(text, "and ");
        words_append_count(text, untold, "more hop");
        g_strv_builder_add(lines, text->str);
    }
    return g_strv_builder_end(lines);
}
