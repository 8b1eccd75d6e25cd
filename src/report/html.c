/* The data of a run's page, which the scripts in html/ draw.
 *
 * It is the JSON report, but for accesses and flows: those come in hundreds of thousands, so they
 * are rows of numbers, which index tables of what they share. */
#include "config.h"
#include "report/causes.h"
#include "report/closure.h"
#include "report/excerpts.h"
#include "report/flows.h"
#include "report/footprint.h"
#include "report/forms.h"
#include "report/page.h"
#include "report/programs.h"
#include "report/refusals.h"
#include "report/report.h"
#include "report/words.h"

enum { MOST_FLOWS = 500 * 1000, MOST_ORIGINS = 2 * 1000 * 1000 };

/* Made by the build. */
extern const Embedded html_files[];

static void open_list(GString *out, const char *key)
{
    g_string_append_printf(out, ",\n\"%s\": [", key);
}

static void append_comma(GString *out)
{
    if (out->str[out->len - 1] != '[')
        words_append_literal(out, ",");
}

static void append_numbers(GString *out, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        append_comma(out);
        words_append_integer(out, numbers[i]);
    }
}
#define APPEND_NUMBERS(out, ...)                                                                   \
    append_numbers(out, (const uint64_t[]){__VA_ARGS__},                                           \
                   sizeof(const uint64_t[]){__VA_ARGS__} / sizeof(uint64_t))

/* Names that are not UTF-8 are escaped, so that they stay apart. */
static void append_name(GString *out, const char *name)
{
    g_autofree char *escaped = g_utf8_validate(name, -1, NULL) ? NULL : weir_printable(name);

    append_comma(out);
    json_append_string(out, escaped ? escaped : name);
}

/* Numbers strings in order of first appearance. A report has one pointer for each. */
typedef struct {
    GPtrArray *items;
    GHashTable *numbers;
} Table;

static Table table_new(void)
{
    return (Table){g_ptr_array_new(), g_hash_table_new(NULL, NULL)};
}

static void table_clear(Table *table)
{
    g_ptr_array_unref(table->items);
    g_hash_table_unref(table->numbers);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Table, table_clear)

static uint64_t table_number(Table *table, const void *item)
{
    void *number;

    if (!g_hash_table_lookup_extended(table->numbers, item, NULL, &number)) {
        g_hash_table_insert(table->numbers, (void *)item,
                            number = GUINT_TO_POINTER(table->items->len));
        g_ptr_array_add(table->items, (void *)item);
    }
    return GPOINTER_TO_UINT(number);
}

static void put_table(GString *out, const char *key, const Table *table)
{
    open_list(out, key);
    for (guint i = 0; i < table->items->len; i++)
        append_name(out, table->items->pdata[i]);
    g_string_append_c(out, ']');
}

/* html/files.js reads these. */
static void put_accesses(GString *out, const WeirReport *report)
{
    static const char *const roles[ROLE_COUNT] = {
        [ROLE_WRITTEN] = "written",     [ROLE_REMOVED] = "removed", [ROLE_TEMPORARY] = "temporary",
        [ROLE_UNCHANGED] = "unchanged", [ROLE_ABSENT] = "absent",
    };
    g_autoptr(Footprint) footprint = footprint_new(report);
    g_auto(Table) paths = table_new();
    g_auto(Table) words = table_new();
    const WeirAccess *access;

    open_list(out, "accesses");
    for (size_t i = 0; (access = weir_report_access(report, i)); i++) {
        APPEND_NUMBERS(out, table_number(&paths, access->path), access->process,
                       table_number(&words, access_kind_words.names[access->kind]),
                       table_number(&words, access->operation), access->exists, access->allowed,
                       access->count,
                       table_number(&words, access->other_path ? access->other_path : ""));
    }
    g_string_append_c(out, ']');
    open_list(out, "facts");
    for (guint i = 0; i < paths.items->len; i++) {
        const char *role = roles[footprint_role(footprint, paths.items->pdata[i])];
        const char *type = file_type_words.names[footprint_type(footprint, paths.items->pdata[i])];
        APPEND_NUMBERS(out, table_number(&words, role ? role : ""),
                       table_number(&words, type ? type : ""));
    }
    g_string_append_c(out, ']');
    put_table(out, "paths", &paths);
    put_table(out, "words", &words);
}

/* A file that was written and then renamed goes by its last name. */
static const char *target_of(const WeirSink *sink, GHashTable *final_names)
{
    const char *renamed = sink->kind == WEIR_SINK_WRITE && sink->target
                              ? g_hash_table_lookup(final_names, sink->target)
                              : NULL;

    return renamed ? renamed : sink->target;
}

static void append_sink(GString *out, const WeirSink *sink, const char *target)
{
    append_comma(out);
    json_put_integer(out, "{", "process", sink->process);
    json_put_string(out, IN_ENTRY, "kind", sink_kind_words.names[sink->kind]);
    json_put_string(out, IN_ENTRY, "target", target);
    json_put_location(out, "location", sink->location);
    json_put_location(out, "inside", sink->inside);
    g_string_append_c(out, '}');
}

/* html/explorer.js reads these. Past the limits, it is the later output that is left out. */
static void put_flows(GString *out, const WeirReport *report, Excerpts *excerpts)
{
    const Flows *flows = report_flows(report);
    g_autoptr(GHashTable) final_names = footprint_final_names(report);
    g_auto(Table) sinks = table_new();
    size_t flows_left = MOST_FLOWS;
    size_t origins_left = MOST_ORIGINS;

    open_list(out, "flows");
    for (int are_outputs = false; are_outputs <= true; are_outputs++) {
        /* Branches and addresses may take half of the room. */
        size_t origins_spared = are_outputs ? 0 : MOST_ORIGINS / 2;
        for (const Flow *flow = flows->items; flow < flows->items + flows->count; flow++) {
            const WeirSink *sink = &flow_sink(flows, flow)->public;
            const Origin *origins = flow_origins(flows, flow);
            size_t count = flow_origin_count(flows, flow);
            if (sink_kind_has_target(sink->kind) != are_outputs || !flows_left ||
                count + origins_spared > origins_left)
                continue;
            flows_left--;
            origins_left -= count;
            APPEND_NUMBERS(out, table_number(&sinks, sink), flow->start, flow->end, flow->copy,
                           flow->coarse, count);
            for (size_t i = 0; i < count; i++)
                APPEND_NUMBERS(out, origins[i].source, origins[i].start, origins[i].length);
            if (sink->kind == WEIR_SINK_WRITE && sink->target && *sink->target == '/')
                excerpts_want_bytes(excerpts, target_of(sink, final_names), flow->start, flow->end);
        }
    }
    g_string_append_c(out, ']');
    json_put_integer(out, ",\n", "flowsLeftOut", flows->count - (MOST_FLOWS - flows_left));
    open_list(out, "sinks");
    for (guint i = 0; i < sinks.items->len; i++) {
        const WeirSink *sink = sinks.items->pdata[i];
        append_sink(out, sink, target_of(sink, final_names));
        excerpts_want_code(excerpts, sink->location);
    }
    g_string_append_c(out, ']');
}

static void want_inputs(Excerpts *excerpts, const WeirReport *report)
{
    const WeirSource *source;
    const WeirFinding *finding;
    const Solving *solving = *report_solving(report);

    for (guint i = 0; solving && i < solving->inputs->len; i++) {
        const SolvedInput *solved = &g_array_index(solving->inputs, SolvedInput, i);
        excerpts_want_bytes(excerpts, solved->input, 0, INT64_MAX);
        excerpts_want_code(excerpts, solved->location);
    }
    for (size_t i = 0; (source = weir_report_source(report, i)); i++) {
        const char *file = source_file(report, source);
        for (size_t j = 0; file && j < source->read_count; j++)
            excerpts_want_bytes(excerpts, file, source->read[j].start, source->read[j].end);
    }
    for (size_t i = 0; (finding = weir_report_finding(report, i)); i++) {
        const WeirStack stacks[] = {finding->stack, finding->allocated, finding->freed};
        if (finding->input)
            excerpts_want_bytes(excerpts, finding->input, 0, INT64_MAX);
        excerpts_want_code(excerpts, finding->location);
        excerpts_want_code(excerpts, finding->check);
        for (size_t j = 0; j < G_N_ELEMENTS(stacks); j++) {
            for (size_t k = 0; k < stacks[j].count; k++)
                excerpts_want_code(excerpts, &stacks[j].frames[k]);
        }
    }
}

static void write_plain_summary(const WeirReport *report, FILE *stream)
{
    summary_write(report, false, stream);
}

static char *capture(void (*writer)(const WeirReport *, FILE *), const WeirReport *report)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    if (!stream)
        g_error("out of memory");
    writer(report, stream);
    fclose(stream);
    return text;
}

/* What the other forms say, in their words. */
static void put_wording(GString *out, const WeirReport *report)
{
    g_autoptr(GPtrArray) tellings = refusals_tell(report);
    g_autoptr(GString) outcome = g_string_new(NULL);
    g_autoptr(GString) command = g_string_new(NULL);
    g_autofree char *summary = capture(write_plain_summary, report);
    const WeirProcess *process;
    g_auto(Places) places;

    places_init(&places, weir_report_outcome(report)->cwd);
    g_autofree char *closure = closure_tell(report, &places);
    g_autofree char *causes =
        nothing_was_tainted(report) ? causes_for_nothing(report, &places) : NULL;
    words_append_outcome(outcome, weir_report_outcome(report));
    words_append_command(command, weir_report_outcome(report)->command);
    json_put_string(out, ",\n", "outcome", outcome->str);
    json_put_string(out, ",\n", "command", command->str);
    json_put_string(out, ",\n", "summary", summary);
    json_put_string(out, ",\n", "closure", closure);
    json_put_string(out, ",\n", "whyNoTaint", causes);
    open_list(out, "tellings");
    for (guint i = 0; i < tellings->len; i++) {
        const Telling *telling = tellings->pdata[i];
        append_comma(out);
        json_put_string(out, "{", "what", telling->what);
        json_put_string(out, IN_ENTRY, "why", telling->why);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
    open_list(out, "programs");
    for (size_t i = 0; (process = weir_report_process(report, i)); i++)
        append_name(out, program_name(process));
    g_string_append_c(out, ']');
}

static GString *make_data(const WeirReport *report, bool with_excerpts)
{
    g_autoptr(Excerpts) excerpts =
        excerpts_new(weir_report_outcome(report)->cwd, report_root(report));
    g_autofree char *outline = capture(json_write_outline, report);
    GString *out = g_string_new("{\"weir\": \"" WEIR_VERSION "\",\n\"run\": ");

    g_string_append(out, outline);
    put_wording(out, report);
    put_accesses(out, report);
    want_inputs(excerpts, report);
    put_flows(out, report, excerpts);
    /* Any output of a run that read a secret may hold it, and pages get passed on. */
    if (with_excerpts && !weir_report_closure(report)) {
        g_string_append(out, ",\n\"bytes\": ");
        excerpts_append_bytes(out, excerpts);
    }
    if (with_excerpts) {
        g_string_append(out, ",\n\"code\": ");
        excerpts_append_code(out, excerpts);
    }
    return g_string_append_c(out, '}');
}

void html_write(const WeirReport *report, bool with_excerpts, FILE *stream)
{
    g_autoptr(GString) data = make_data(report, with_excerpts);
    g_autoptr(GString) title = g_string_new("weir: ");
    g_autoptr(GString) style = g_string_new(NULL);
    g_autoptr(GString) script = g_string_new(NULL);
    g_autoptr(GString) out = g_string_new(NULL);

    words_append_command(title, weir_report_outcome(report)->command);
    for (const Embedded *file = html_files; file->name; file++)
        g_string_append(g_str_has_suffix(file->name, ".css") ? style : script, file->text);
    page_append(out, &(Page){title->str, data->str, style->str, script->str});
    form_flush(out, stream);
}
