#include "report/findings.h"

#include "report/flows.h"
#include "report/report.h"
#include "report/solving.h"

struct Findings {
    GPtrArray *items;
    GPtrArray *arrays; /* of frames and of ranges */
    WeirSearch *search;
    Solving *solving;
};

static const RuleFacts rules[] = {
    [WEIR_RULE_OUT_OF_BOUNDS_READ] =
        {125, "7.1", "Out-of-bounds read",
         "The program reads before the start or past the end of a heap block or an array.",
         "Compare the index or length with the size of the buffer before reading."},
    [WEIR_RULE_OUT_OF_BOUNDS_WRITE] =
        {787, "9.3", "Out-of-bounds write",
         "The program writes before the start or past the end of a heap block or an array.",
         "Compare the index or length with the size of the buffer before writing."},
    [WEIR_RULE_USE_AFTER_FREE] =
        {416, "9.3", "Use after free",
         "The program uses a heap block that it has freed, or that realloc has moved.",
         "Clear or renew every pointer into a block when it is freed or reallocated."},
    [WEIR_RULE_DOUBLE_FREE] = {415, "8.1", "Double free",
                               "The program frees a heap block that it has already freed.",
                               "Give the block one owner, on error paths too."},
    [WEIR_RULE_NULL_DEREFERENCE] = {476, "5.5", "Null dereference",
                                    "The program reads, writes or calls through a null pointer.",
                                    "Handle the case in which the pointer is null."},
    [WEIR_RULE_DIVISION_BY_ZERO] = {369, "5.5", "Division by zero",
                                    "The program divides an integer by zero.",
                                    "Refuse input that makes the divisor zero."},
    [WEIR_RULE_FORMAT_STRING] =
        {134, "9.3", "Format string from input",
         "A conversion in the format of a function such as printf comes from the input.",
         "Pass the text as an argument to a fixed format, such as \"%s\"."},
    [WEIR_RULE_ALLOCATION_SIZE] =
        {789, "7.5", "Wrapped or huge allocation size",
         "The input makes the size of an allocation wrap around, or huge.",
         "Limit each number from below and above before working out a size from it."},
    [WEIR_RULE_CONTROL_FLOW] =
        {691, "9.8", "Control flow from input",
         "A return address or code pointer is made of input bytes, or a stack protector trips.",
         "Find the write that put input there, and limit its length."},
    [WEIR_RULE_COMMAND_INJECTION] =
        {78, "9.8", "Command injection",
         "Input reaches a shell command, where the shell takes it for syntax.",
         "Start the program with a list of arguments, and without a shell."},
    [WEIR_RULE_CRASH] = {248, "5.5", "Crash",
                         "The program dies of a signal, for a reason that no other rule covers.",
                         "Run it on the input under a debugger."},
};

const RuleFacts *rule_facts(WeirRule rule)
{
    return &rules[rule];
}

Findings *findings_new(void)
{
    Findings *findings = g_new0(Findings, 1);

    findings->items = g_ptr_array_new_with_free_func(g_free);
    findings->arrays = g_ptr_array_new_with_free_func(g_free);
    return findings;
}

void findings_free(Findings *findings)
{
    g_ptr_array_unref(findings->items);
    g_ptr_array_unref(findings->arrays);
    g_free(findings->search);
    g_clear_pointer(&findings->solving, solving_free);
    g_free(findings);
}

static void *keep_array(WeirReport *report, const void *items, size_t bytes)
{
    void *kept = g_memdup2(items, bytes);

    g_ptr_array_add(report_findings(report)->arrays, kept);
    return kept;
}

static void keep_stack(WeirReport *report, WeirStack *stack)
{
    WeirLocation *frames = keep_array(report, stack->frames, stack->count * sizeof *frames);

    for (size_t i = 0; i < stack->count; i++)
        frames[i] = *flows_location(report_flows(report), &frames[i]);
    stack->frames = frames;
}

static void keep_bytes(WeirReport *report, WeirBytes *bytes)
{
    bytes->ranges = keep_array(report, bytes->ranges, bytes->count * sizeof *bytes->ranges);
}

const WeirFinding *report_add_finding(WeirReport *report, const WeirFinding *finding)
{
    Flows *flows = report_flows(report);
    WeirFinding *kept = g_memdup2(finding, sizeof *finding);

    kept->cwe = finding->cwe ?: rules[finding->rule].cwe;
    kept->message = report_intern(report, finding->message ?: rules[finding->rule].title);
    kept->input = report_intern(report, finding->input);
    kept->location = flows_location(flows, finding->location);
    kept->check = finding->check ? flows_location(flows, finding->check) : NULL;
    keep_stack(report, &kept->stack);
    keep_stack(report, &kept->allocated);
    keep_stack(report, &kept->freed);
    keep_bytes(report, &kept->origins);
    g_ptr_array_add(report_findings(report)->items, kept);
    return kept;
}

void report_set_search(WeirReport *report, const WeirSearch *search)
{
    Findings *findings = report_findings(report);

    g_free(findings->search);
    findings->search = g_memdup2(search, sizeof *search);
}

const WeirSearch *weir_report_search(const WeirReport *report)
{
    return report_findings(report)->search;
}

Solving **report_solving(const WeirReport *report)
{
    return &report_findings(report)->solving;
}

size_t weir_report_finding_count(const WeirReport *report)
{
    return report_findings(report)->items->len;
}

const WeirFinding *weir_report_finding(const WeirReport *report, size_t index)
{
    const GPtrArray *items = report_findings(report)->items;

    return index < items->len ? items->pdata[index] : NULL;
}
