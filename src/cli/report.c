#include <stdlib.h>

#include "cli/cli.h"
#include "cli/outputs.h"
#include "report/error.h"
#include "report/load.h"
#include "report/report.h"

static const Usage usage = {
    .name = "report",
    .operands = "RUN.json",
    .summary = "Show the summary of a saved report, or convert it to another form.",
    .examples = "Examples:\n"
                "  weir report run.json\n"
                "  weir report run.json -o run.html\n"
                "  weir report run.json -o app.d --target app\n",
};

int command_report(char **argv)
{
    g_autoptr(Outputs) outputs = outputs_new();
    gboolean no_contents = false;
    const GOptionEntry own[] = {
        {"no-contents", 0, 0, G_OPTION_ARG_NONE, &no_contents,
         "Keep the bytes of input, output and source code out of a .html report", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const GOptionEntry *tables[] = {outputs_options(outputs), own, NULL};
    char **operands = cli_parse(&usage, tables, argv);
    if (!operands)
        return STATUS_WEIR_FAILED;
    if (!operands[0])
        return cli_misuse(&usage, "no report given");
    if (operands[1])
        return cli_misuse(&usage, "one report at a time: to write '%s', put -o before it",
                          operands[1]);
    if (!outputs_check(outputs, (const char *const *)operands))
        return STATUS_WEIR_FAILED;
    if (no_contents)
        outputs_leave_out_excerpts(outputs);

    g_autoptr(WeirError) error = NULL;
    g_autoptr(GString) left_out = g_string_new(NULL);
    g_autoptr(WeirReport) report = load_report(operands[0], left_out, &error);
    if (!report)
        return cli_fail(error);
    if (left_out->len) {
        g_autofree char *name = weir_printable(operands[0]);
        cli_say("%s: left out what this weir does not know: %s", name, left_out->str);
    }
    return outputs_write(outputs, report, stdout) ? EXIT_SUCCESS : STATUS_WEIR_FAILED;
}
