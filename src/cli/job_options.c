#include "cli/job_options.h"

#include "policy/quantity.h"
#include "sandbox/spec.h"

void job_options_clear(JobOptions *options)
{
    g_strfreev(options->excluded);
    g_free(options->grace);
}

GOptionEntry job_options_grace(JobOptions *options)
{
    return (GOptionEntry){
        .long_name = "grace",
        .arg = G_OPTION_ARG_FILENAME,
        .arg_data = &options->grace,
        .description = "How long children may outlive the command (default 1)",
        .arg_description = "SECONDS",
    };
}

GOptionEntry job_options_no_observer(JobOptions *options)
{
    return (GOptionEntry){
        .long_name = "no-observer",
        .arg = G_OPTION_ARG_NONE,
        .arg_data = &options->no_observer,
        .description = "Trap every call: slower, but harder to hide from",
    };
}

const GOptionEntry *job_options_table(JobOptions *options)
{
    options->entries[0] = (GOptionEntry){
        .long_name = "exclude",
        .arg = G_OPTION_ARG_FILENAME_ARRAY,
        .arg_data = &options->excluded,
        .description = "Leave a path, and all below it, out of the report",
        .arg_description = "PATH",
    };
    options->entries[1] = job_options_grace(options);
    return options->entries;
}

GOptionEntry job_options_timeout(char **text)
{
    return (GOptionEntry){
        .long_name = "timeout",
        .arg = G_OPTION_ARG_FILENAME,
        .arg_data = text,
        .description = "Kill the tree after this long, and exit with 124",
        .arg_description = "SECONDS",
    };
}

/* The library checks the range. */
bool job_options_seconds(const Usage *usage, const char *flag, const char *text, double *seconds)
{
    if (!text || quantity_parse_seconds(text, seconds))
        return true;
    cli_misuse(usage, "%s takes " SECONDS_FORM ", not '%s'", flag, text);
    return false;
}

bool job_options_apply(const JobOptions *options, const Usage *usage, WeirSpec *spec)
{
    for (char **path = options->excluded; path && *path; path++)
        weir_spec_exclude(spec, *path);
    return job_options_seconds(usage, "--grace", options->grace, &spec->grace);
}
