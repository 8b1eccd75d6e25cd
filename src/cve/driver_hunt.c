/* weir hunt: builds a copy of the entry, and searches from its harmless inputs. */
#include "cve/code.h"
#include "cve/sarif_reader.h"

enum { USUAL_SECONDS = 30 };

static const char *decline_hunt(const Job *job)
{
    return job_option(job, "command") && as_text(job_option(job, "seeds"))
               ? NULL
               : "its options have no 'command' and 'seeds' for this entry";
}

static bool build(Job *job, const char *copy)
{
    const char *script = as_text(job_option(job, "build"));

    return job_step(job, (Step){.argv = (const char *[]){"cp", "-RP", ".", copy, NULL}}) &&
           (!script ||
            job_step(job, (Step){(const char *[]){"sh", "-ec", script, NULL}, .directory = copy}));
}

static void analyse_with_hunt(Job *job)
{
    const char *copy = job_scratch(job, "build");
    const char *output = job_scratch(job, "results.sarif");
    json_object *seconds = job_option(job, "seconds");
    g_autoptr(CommandLine) command =
        command_new(job->site->weir, "hunt", "-o", output, "--jobs", "1", "--seeds",
                    as_text(job_option(job, "seeds")), "--out", job_scratch(job, "found"), NULL);

    command_add_format(command, "--time=%g",
                       is_number(seconds) ? json_object_get_double(seconds) : USUAL_SECONDS);
    if (job->tool->memory)
        command_add_format(command, "--memory=%" PRIu64, job->tool->memory);
    command_add(command, "--", NULL);
    if (!job_add_words(command, job_option(job, "command")))
        job_fail(job, RUN_FRAMEWORK_ERROR, "the option 'command' must be a list of strings");
    if (build(job, copy) &&
        job_step(job, (Step){ARGV(command), copy, .most_status = 1, .is_weir = true}))
        sarif_take_alerts(job, job_read_json(job, output), (SarifReading){.root = copy});
}

const Driver driver_hunt = {
    .name = "weir-hunt",
    .purpose = "builds the entry and runs 'weir hunt' on it, for C and C++",
    .languages = LANGUAGES_C,
    .families = FAMILY_BOUNDS | FAMILY_LIFETIME | FAMILY_NULL | FAMILY_RESOURCES |
                FAMILY_ARITHMETIC | FAMILY_DIVISION | FAMILY_FORMAT | FAMILY_COMMAND,
    .program = "cc",
    .install = "sudo apt install gcc libc6-dev z3",
    .decline = decline_hunt,
    .analyse = analyse_with_hunt,
};
