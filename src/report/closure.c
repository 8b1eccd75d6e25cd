#include "report/closure.h"

#include "report/flow_words.h"
#include "report/forms.h"
#include "report/printable.h"
#include "report/programs.h"
#include "report/report.h"

enum { MS_DECIMALS = 3, CUTS_ON_A_SCREEN = 3 };

void closure_put_json(GString *out, const char *separator, const WeirReport *report)
{
    const WeirClosure *closure = weir_report_closure(report);
    if (!closure)
        return;

    g_string_append_printf(out, "%s\"network_closed\": ", separator);
    json_put_integer(out, "{", "process", closure->process);
    json_put_string(out, IN_ENTRY, "path", closure->path);
    g_string_append(out, IN_ENTRY "\"at_ms\": ");
    words_append_decimal(out, closure->at_ms, MS_DECIMALS);
    json_put_strings(out, IN_ENTRY, "cut", closure->cut);
    g_string_append_c(out, '}');
}

void closure_load(JsonCursor *top, WeirReport *report)
{
    if (!field_present(top, "network_closed"))
        return;

    json_object *owner = top->object;
    top->object = field_of_type(top, "network_closed", json_type_object);
    top->member = "network_closed";

    WeirClosure closure = {.process = (uint32_t)field_integer(top, "process", 1, UINT32_MAX)};
    g_autofree char *path = field_string(top, "path");
    g_auto(GStrv) cut = field_strings(top, "cut");
    closure.path = path;
    closure.cut = (const char *const *)cut;
    closure.at_ms = field_ms(top, "at_ms");
    report_set_closure(report, &closure);
    top->object = owner;
    top->member = NULL;
}

char *closure_tell(const WeirReport *report, const Places *places)
{
    const WeirClosure *closure = weir_report_closure(report);
    if (!closure)
        return NULL;

    const WeirProcess *process = weir_report_find_process(report, closure->process);
    size_t count = g_strv_length((char **)closure->cut);
    size_t named = places && count > CUTS_ON_A_SCREEN + 1 ? CUTS_ON_A_SCREEN : count;
    GString *out = g_string_new(NULL);

    printable_append(out, process ? program_name(process) : "a process");
    g_string_append(out, " opened ");
    words_append_name(out, closure->path, places);
    g_string_append(out, " after ");
    words_append_duration(out, closure->at_ms);
    g_string_append(out, weir_report_outcome(report)->audited ? ", which would close the network"
                                                              : ", which closed the network");
    for (size_t i = 0; i < named; i++) {
        g_string_append(out, i ? ", " : " and cut ");
        words_append_name(out, closure->cut[i], places);
    }
    if (named < count)
        g_string_append_printf(out, " and %zu more", count - named);
    return g_string_free(out, false);
}
