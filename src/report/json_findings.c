/* Writes what a search found as JSON. */
#include "report/forms.h"
#include "report/words.h"

void json_append_search(GString *out, const WeirSearch *search)
{
    json_put_integer(out, "{", "runs", search->runs);
    json_put_integer(out, IN_ENTRY, "inputs", search->inputs);
    json_put_integer(out, IN_ENTRY, "solved", search->solved);
    json_put_integer(out, IN_ENTRY, "seed_edges", search->seed_edges);
    json_put_integer(out, IN_ENTRY, "edges", search->edges);
    json_put_integer(out, IN_ENTRY, "timeouts", search->timeouts);
    json_put_integer(out, IN_ENTRY, "unconfirmed", search->unconfirmed);
    g_string_append_printf(out, IN_ENTRY "\"stdin\": %s}", search->from_stdin ? "true" : "false");
}

static void put_origins(GString *out, const char *key, const char *source, WeirBytes bytes)
{
    g_string_append_printf(out, IN_ENTRY "\"%s\": [", key);
    for (size_t i = 0; i < bytes.count; i++) {
        g_string_append(out, i ? IN_ENTRY : "");
        json_put_string(out, "{", "source", source);
        json_put_integer(out, IN_ENTRY, "start", bytes.ranges[i].start);
        json_put_integer(out, IN_ENTRY, "end", bytes.ranges[i].end);
        g_string_append_c(out, '}');
    }
    g_string_append_c(out, ']');
}

static void put_stack(GString *out, const char *key, WeirStack stack)
{
    if (!stack.count)
        return;
    g_string_append_printf(out, IN_ENTRY "\"%s\": [", key);
    for (size_t i = 0; i < stack.count; i++) {
        g_string_append(out, i ? IN_ENTRY : "");
        json_append_location(out, &stack.frames[i]);
    }
    g_string_append_c(out, ']');
}

void json_append_finding(GString *out, const WeirReport *report, size_t index)
{
    const WeirFinding *finding = weir_report_finding(report, index);

    json_put_string(out, "{", "rule", rule_words.names[finding->rule]);
    json_put_integer(out, IN_ENTRY, "cwe", finding->cwe);
    json_put_string(out, IN_ENTRY, "message", finding->message);
    json_put_string(out, IN_ENTRY, "input", finding->input);
    json_put_location(out, "location", finding->location);
    put_origins(out, "origins", finding->input, finding->origins);
    put_stack(out, "stack", finding->stack);
    put_stack(out, "allocated", finding->allocated);
    put_stack(out, "freed", finding->freed);
    json_put_location(out, "check", finding->check);
    g_string_append(out, IN_ENTRY "\"found_ms\": ");
    words_append_decimal(out, finding->found_ms, 0);
    g_string_append_c(out, '}');
}

static void append_solved(GString *out, const SolvedInput *solved)
{
    json_put_string(out, "{", "input", solved->input);
    json_put_string(out, IN_ENTRY, "aim", aim_words.names[solved->aim]);
    json_put_string(out, IN_ENTRY, "fit", fit_words.names[solved->fit]);
    json_put_string(out, IN_ENTRY, "result", turn_words.names[solved->turn]);
    json_put_string(out, IN_ENTRY, "ending", solved->ending);
    g_string_append(out, solved->is_faulty ? IN_ENTRY "\"faulty\": true" : "");
    json_put_location(out, "location", solved->location);
    json_put_location(out, "inside", solved->inside);
    put_origins(out, "changed", solved->input,
                (WeirBytes){solved->changed.items, solved->changed.count});
    g_string_append_c(out, '}');
}

void json_append_solving(GString *out, const Solving *solving)
{
    json_put_string(out, "{", "input", solving->input);
    json_put_string(out, IN_ENTRY, "folder", solving->folder);
    json_put_integer(out, IN_ENTRY, "questions", solving->questions);
    json_put_integer(out, IN_ENTRY, "impossible", solving->impossible);
    json_put_integer(out, IN_ENTRY, "unanswered", solving->unanswered);
    json_put_integer(out, IN_ENTRY, "thinned", solving->thinned);
    json_put_integer(out, IN_ENTRY, "solver_questions", solving->solver_questions);
    g_string_append(out, IN_ENTRY "\"concrete\": [");
    for (guint i = 0; i < solving->concrete->len; i++) {
        const Concrete *concrete = &g_array_index(solving->concrete, Concrete, i);

        json_put_string(out, i ? IN_ENTRY "{" : "{", "operation", concrete->operation);
        json_put_integer(out, IN_ENTRY, "count", concrete->count);
        g_string_append_c(out, '}');
    }
    g_string_append(out, "]" IN_ENTRY "\"alternatives\": [");
    for (guint i = 0; i < solving->inputs->len; i++)
        append_solved(g_string_append(out, i ? ",\n    " : "\n    "),
                      &g_array_index(solving->inputs, SolvedInput, i));
    g_string_append(out, "]}");
}
