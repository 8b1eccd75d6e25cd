/* Runs a program on the inputs that stdin orders, with one runner, and prints each outcome as JSON.
 *
 *     run_inputs SUPERVISOR COMMAND...
 *     MODE SECONDS REPEATS HEX
 */
#include <json.h>
#include <stdio.h>

#include "instrument/runner.h"
#include "instrument/symbols.h"
#include "report/error.h"
#include "report/report.h"

enum { MEMORY_LIMIT = 512 << 20 };

static const char *const MODES[RUN_MODE_COUNT] = {"fast", "compares", "explain", "formulas"};
static const char *const ENDS[] = {"exited", "faulted", "timed out", "out of memory", "lost"};
static const char *const RULES[FAULT_RULE_COUNT] = {
    "",
    "out-of-bounds-read",
    "out-of-bounds-write",
    "use-after-free",
    "double-free",
    "null-dereference",
    "division-by-zero",
    "format-string",
    "allocation-size",
    "control-flow",
    "command-injection",
    "crash",
};

static Symbols *symbols;

static void set_number(json_object *object, const char *name, int64_t number)
{
    json_object_object_add(object, name, json_object_new_int64(number));
}

static void set_text(json_object *object, const char *name, const char *text)
{
    json_object_object_add(object, name, json_object_new_string(text ? text : ""));
}

static json_object *set_list(json_object *object, const char *name)
{
    json_object *list = json_object_new_array();

    json_object_object_add(object, name, list);
    return list;
}

static void add_hex(json_object *list, const void *bytes, size_t size)
{
    g_autoptr(GString) digits = g_string_new(NULL);

    for (size_t i = 0; i < size; i++)
        g_string_append_printf(digits, "%02x", ((const uint8_t *)bytes)[i]);
    json_object_array_add(list, json_object_new_string(digits->str));
}

static const WeirLocation *name(const StackFrame *frame)
{
    return symbols_frames(symbols, frame->module, frame->offset).location;
}

static void set_line(json_object *object, const char *key, const StackFrame *frame)
{
    set_number(object, key, frame ? name(frame)->line : 0);
}

static void describe_fault(json_object *object, const Fault *fault)
{
    set_text(object, "rule", RULES[fault->rule]);
    set_text(object, "detail", fault->detail);
    set_line(object, "line", stack_own_frame(&fault->stack));
    set_line(object, "allocated", stack_own_frame(&fault->allocated));
    set_line(object, "freed", stack_own_frame(&fault->freed));
    set_line(object, "check", fault->has_check ? &fault->check : NULL);

    json_object *functions = set_list(object, "functions");
    for (size_t i = 0; i < fault->stack.count; i++) {
        const char *function = name(&fault->stack.frames[i])->function;
        json_object_array_add(functions, json_object_new_string(function ? function : "?"));
    }

    json_object *origins = set_list(object, "origins");
    for (size_t i = 0; i < fault->origin_count; i++) {
        for (uint64_t at = fault->origins[i].start; at < fault->origins[i].end; at++)
            json_object_array_add(origins, json_object_new_uint64(at));
    }
}

static void describe_hints(json_object *object, const RunOutcome *outcome)
{
    json_object *compared = set_list(object, "compared");
    json_object *numbers = set_list(object, "numbers");
    json_object *leads = set_list(object, "leads");

    for (size_t i = 0; i < 2 * outcome->compared_count; i++) {
        const ComparedSide *side = &outcome->compared[i / 2].sides[i % 2];
        add_hex(compared, side->bytes, side->size);
    }
    for (size_t i = 0; i < 2 * outcome->number_count; i++)
        json_object_array_add(numbers,
                              json_object_new_uint64(outcome->numbers[i / 2].sides[i % 2]));
    for (guint i = 0; i < outcome->leads->len; i++)
        add_hex(leads, g_bytes_get_data(outcome->leads->pdata[i], NULL),
                g_bytes_get_size(outcome->leads->pdata[i]));
}

static void describe(json_object *object, const RunOutcome *outcome)
{
    g_autofree char *coverage =
        g_compute_checksum_for_data(G_CHECKSUM_SHA1, outcome->coverage, COVERAGE_SIZE);

    set_text(object, "end", ENDS[outcome->end]);
    set_number(object, outcome->exit.kind == WEIR_EXIT_SIGNAL ? "signal" : "status",
               outcome->exit.value);
    set_number(object, "touched", outcome->touched_input);
    set_number(object, "wanted_more", outcome->wanted_more);
    set_text(object, "coverage", coverage);
    describe_hints(object, outcome);
    if (outcome->fault)
        describe_fault(object, outcome->fault);
}

static void obey(Runner *runner, char *const *words, json_object *object)
{
    g_autoptr(GByteArray) input = g_byte_array_sized_new(1);
    g_autoptr(WeirError) error = NULL;
    const RunOutcome *outcome;
    RunMode mode = 0;

    while (mode + 1 < RUN_MODE_COUNT && !g_str_equal(MODES[mode], words[0]))
        mode++;
    for (const char *at = words[3]; at[0] && at[1]; at += 2) {
        uint8_t byte = g_ascii_xdigit_value(at[0]) << 4 | g_ascii_xdigit_value(at[1]);
        g_byte_array_append(input, &byte, 1);
    }

    gint64 repeats = g_ascii_strtoll(words[2], NULL, 10), started = g_get_monotonic_time();
    do
        outcome = runner_run(runner, mode, input->data, input->len, g_ascii_strtod(words[1], NULL),
                             &error);
    while (outcome && --repeats > 0);
    set_number(object, "microseconds", g_get_monotonic_time() - started);
    if (outcome)
        describe(object, outcome);
    else
        set_text(object, "error", error->message);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;

    TargetOptions options = {
        .argv = (const char *const *)argv + 2, .supervisor = argv[1], .memory = MEMORY_LIMIT};
    g_autoptr(Target) target = target_new(&options);
    g_autoptr(Runner) runner = runner_new(target, NULL);
    WeirReport *report = report_new(options.argv, "/");
    g_autofree char *line = NULL;
    size_t room;

    symbols = symbols_new(report);
    while (runner && getline(&line, &room, stdin) > 0) {
        g_auto(GStrv) words = g_strsplit(line, " ", 4);
        json_object *object = json_object_new_object();

        if (g_strv_length(words) == 4)
            obey(runner, words, object);

        g_auto(GStrv) notes = target_notes(target);
        json_object *list = set_list(object, "notes");
        for (char **note = notes; *note; note++)
            json_object_array_add(list, json_object_new_string(*note));
        puts(json_object_to_json_string(object));
        fflush(stdout);
        json_object_put(object);
    }
    symbols_free(symbols);
    weir_report_free(report);
    return !runner;
}
