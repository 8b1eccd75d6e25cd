/* Following taint from a host. */
#include <errno.h>
#include <string.h>

#include "host.h"

SCENARIO(taint_fills_the_flows)
{
    weir_run_free(run_to_end(shell("printf abcdefgh >in")));
    WeirSpec *spec = weir_spec_new((const char *[]){"cp", "in", "out", NULL});
    weir_spec_taint_file(spec, "in", 2, 3);
    WeirRun *run = run_to_end(spec);
    const WeirReport *report = weir_run_report(run);

    CHECK(exited_with(run, 0) && weir_report_flow_count(report) == 1);
    WeirFlow flow = weir_report_flow(report, 0);
    WeirOrigin origin = weir_report_origin(report, 0, 0);
    CHECK(is_named(flow.sink->target, "out") && flow.start == 2 && flow.end == 5 && flow.copy);
    CHECK(is_named(origin.source->name, "in") && origin.start == 2 && origin.end == 5);
    CHECK(weir_run_progress(run).bytes_written == 3);
    weir_run_free(run);
}

SCENARIO(missing_source_is_refused)
{
    WeirSpec *spec = shell("exit 0");
    weir_spec_taint_stdin(spec);
    weir_spec_taint_file(spec, "absent", 0, 0);
    WeirError *error = refusal(spec);

    CHECK(error->step == WEIR_STEP_READ && error->number == ENOENT);
    CHECK(strcmp(error->path, "absent") == 0);
    weir_error_free(error);
}
