#include "report/load_findings.h"

#include "report/findings.h"
#include "report/load_flows.h"
#include "report/printable.h"
#include "report/report.h"
#include "report/solving.h"

typedef void ItemReader(JsonCursor *cursor, WeirReport *report, void *into);

static void read_member(JsonCursor *cursor, const char *name, json_object *object,
                        ItemReader *reader, WeirReport *report, void *into)
{
    json_object *owner = cursor->object;

    cursor->object = object;
    cursor->member = name;
    if (json_object_is_type(object, json_type_object))
        reader(cursor, report, into);
    else
        field_fail(cursor, NULL, "expected an object");
    cursor->object = owner;
    cursor->member = NULL;
}

/* A list that is absent is empty. */
static void read_each(JsonCursor *cursor, const char *key, ItemReader *reader, WeirReport *report,
                      void *into)
{
    json_object *list =
        field_present(cursor, key) ? field_of_type(cursor, key, json_type_array) : NULL;

    for (size_t i = 0; list && i < json_object_array_length(list); i++) {
        g_autofree char *name = g_strdup_printf("%s[%zu]", key, i);
        read_member(cursor, name, json_object_array_get_idx(list, i), reader, report, into);
    }
}

static void add_range(JsonCursor *cursor, WeirReport *report G_GNUC_UNUSED, void *ranges)
{
    WeirRange range = load_span(cursor);

    ranges_add(ranges, range.start, range.end);
}

static WeirBytes read_bytes(JsonCursor *cursor, const char *key, Ranges *ranges)
{
    read_each(cursor, key, add_range, NULL, ranges);
    ranges_settle(ranges);
    return (WeirBytes){ranges->items, ranges->count};
}

static void add_frame(JsonCursor *cursor, WeirReport *report, void *frames)
{
    g_array_append_vals(frames, load_location(cursor, report_flows(report)), 1);
}

static WeirStack read_stack(JsonCursor *cursor, const char *key, WeirReport *report,
                            GPtrArray *owner)
{
    GArray *frames = g_array_new(false, false, sizeof(WeirLocation));

    g_ptr_array_add(owner, frames);
    read_each(cursor, key, add_frame, report, frames);
    return (WeirStack){(const WeirLocation *)frames->data, frames->len};
}

static void set_location(JsonCursor *cursor, WeirReport *report, void *location)
{
    *(const WeirLocation **)location = load_location(cursor, report_flows(report));
}

static const WeirLocation *read_place(JsonCursor *cursor, const char *key, WeirReport *report)
{
    const WeirLocation *location = NULL;

    read_member(cursor, key, field_of_type(cursor, key, json_type_object), set_location, report,
                &location);
    return location;
}

void load_finding(JsonCursor *cursor, WeirReport *report)
{
    g_autoptr(GPtrArray) stacks = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    g_auto(Ranges) origins = {0};
    WeirFinding finding = {.rule = field_word(cursor, "rule", &rule_words)};
    g_autofree char *input = field_string(cursor, "input");
    g_autofree char *message = field_optional_string(cursor, "message");
    g_autofree char *safe = message ? printable_keeping_escapes(message) : NULL;

    finding.input = input;
    finding.message = safe;
    finding.cwe = (uint32_t)field_integer(cursor, "cwe", 1, UINT32_MAX);
    finding.location = read_place(cursor, "location", report);
    finding.origins = read_bytes(cursor, "origins", &origins);
    finding.stack = read_stack(cursor, "stack", report, stacks);
    finding.allocated = read_stack(cursor, "allocated", report, stacks);
    finding.freed = read_stack(cursor, "freed", report, stacks);
    if (field_present(cursor, "check"))
        finding.check = read_place(cursor, "check", report);
    if (field_present(cursor, "found_ms"))
        finding.found_ms = field_ms(cursor, "found_ms");
    if (!cursor->error)
        report_add_finding(report, &finding);
}

static void set_search(JsonCursor *cursor, WeirReport *report, void *unused G_GNUC_UNUSED)
{
    WeirSearch search = {.from_stdin = field_flag(cursor, "stdin")};

    search.runs = field_integer(cursor, "runs", 0, UINT64_MAX);
    search.inputs = field_integer(cursor, "inputs", 0, UINT64_MAX);
    search.solved = field_integer(cursor, "solved", 0, UINT64_MAX);
    search.seed_edges = field_integer(cursor, "seed_edges", 0, UINT64_MAX);
    search.edges = field_integer(cursor, "edges", 0, UINT64_MAX);
    search.timeouts = field_integer(cursor, "timeouts", 0, UINT64_MAX);
    search.unconfirmed = field_integer(cursor, "unconfirmed", 0, UINT64_MAX);
    report_set_search(report, &search);
}

static const char *read_text(JsonCursor *cursor, const char *key, WeirReport *report)
{
    g_autofree char *text = field_string(cursor, key);

    return report_intern(report, text);
}

static void add_concrete(JsonCursor *cursor, WeirReport *report, void *list)
{
    Concrete concrete = {.operation = read_text(cursor, "operation", report)};

    concrete.count = field_integer(cursor, "count", 0, UINT64_MAX);
    g_array_append_val(list, concrete);
}

static void add_solved(JsonCursor *cursor, WeirReport *report, void *list)
{
    SolvedInput solved = {.input = read_text(cursor, "input", report)};
    g_autofree char *ending = printable_keeping_escapes(read_text(cursor, "ending", report));

    solved.ending = report_intern(report, ending);
    solved.aim = field_word(cursor, "aim", &aim_words);
    solved.fit = field_word(cursor, "fit", &fit_words);
    if (field_present(cursor, "result"))
        solved.turn = field_word(cursor, "result", &turn_words);
    solved.is_faulty = field_present(cursor, "faulty") && field_flag(cursor, "faulty");
    solved.location = read_place(cursor, "location", report);
    if (field_present(cursor, "inside"))
        solved.inside = read_place(cursor, "inside", report);
    read_bytes(cursor, "changed", &solved.changed);
    g_array_append_val(list, solved);
}

static void set_solving(JsonCursor *cursor, WeirReport *report, void *unused G_GNUC_UNUSED)
{
    Solving *solving = *report_solving(report) = solving_new();

    solving->input = read_text(cursor, "input", report);
    solving->folder = read_text(cursor, "folder", report);
    solving->questions = field_integer(cursor, "questions", 0, UINT64_MAX);
    solving->impossible = field_integer(cursor, "impossible", 0, UINT64_MAX);
    solving->unanswered = field_integer(cursor, "unanswered", 0, UINT64_MAX);
    solving->thinned = field_integer(cursor, "thinned", 0, UINT64_MAX);
    solving->solver_questions = field_integer(cursor, "solver_questions", 0, UINT64_MAX);
    read_each(cursor, "concrete", add_concrete, report, solving->concrete);
    read_each(cursor, "alternatives", add_solved, report, solving->inputs);
}

void load_search(JsonCursor *cursor, WeirReport *report)
{
    if (field_present(cursor, "solving"))
        read_member(cursor, "solving", json_object_object_get(cursor->object, "solving"),
                    set_solving, report, NULL);
    if (field_present(cursor, "search"))
        read_member(cursor, "search", json_object_object_get(cursor->object, "search"), set_search,
                    report, NULL);
}
