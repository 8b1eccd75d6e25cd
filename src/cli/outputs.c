#include "cli/outputs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "policy/canonical.h"
#include "report/causes.h"
#include "report/error.h"
#include "report/flow_words.h"
#include "report/footprint.h"
#include "report/forms.h"
#include "report/refusals.h"
#include "report/save.h"

struct Outputs {
    GStrv paths;
    GStrv targets;
    GOptionEntry options[3];
    ReportTaker *taker;
    void *taker_data;
    bool quiet;
    bool no_excerpts;
    bool diverted; /* a report went to another name than the one asked for */
};

Outputs *outputs_new(void)
{
    Outputs *outputs = g_new0(Outputs, 1);

    outputs->options[0] = (GOptionEntry){
        .long_name = "output",
        .short_name = 'o',
        .arg = G_OPTION_ARG_FILENAME_ARRAY,
        .arg_data = &outputs->paths,
        .description = "Write the full report: .json, .html, .txt, .sarif, .d or .dot (repeatable)",
        .arg_description = "FILE",
    };
    outputs->options[1] = (GOptionEntry){
        .long_name = "target",
        .arg = G_OPTION_ARG_FILENAME_ARRAY,
        .arg_data = &outputs->targets,
        .description = "Name the target of a .d report (repeatable)",
        .arg_description = "NAME",
    };
    return outputs;
}

void outputs_free(Outputs *outputs)
{
    if (!outputs)
        return;
    g_strfreev(outputs->paths);
    g_strfreev(outputs->targets);
    g_free(outputs);
}

const GOptionEntry *outputs_options(Outputs *outputs)
{
    return outputs->options;
}

void outputs_set_quiet(Outputs *outputs, bool quiet)
{
    outputs->quiet = quiet;
}

void outputs_leave_out_excerpts(Outputs *outputs)
{
    outputs->no_excerpts = true;
}

void outputs_hand_over(Outputs *outputs, ReportTaker *taker, void *data)
{
    outputs->taker = taker;
    outputs->taker_data = data;
    outputs->quiet = true;
}

bool outputs_are_quiet(const Outputs *outputs)
{
    return outputs->quiet;
}

bool outputs_are_files(const Outputs *outputs)
{
    return outputs->paths != NULL;
}

static bool check_not_input(const char *path, const char *const *inputs, WeirError **error)
{
    struct stat output, input;
    if (stat(path, &output) != 0 || !S_ISREG(output.st_mode))
        return true;

    for (; *inputs; inputs++) {
        if (stat(*inputs, &input) == 0 && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return error_set(error, WEIR_STEP_WRITE, path, 0,
                             "this is also an input; give the report another name");
    }
    return true;
}

bool outputs_check(Outputs *outputs, const char *const *inputs)
{
    bool has_depfile = false;

    for (char **path = outputs->paths; path && *path; path++) {
        if (!**path) {
            cli_say("-o needs a file name that is not empty");
            return false;
        }

        g_autoptr(WeirError) error = NULL;
        if (!check_not_input(*path, inputs, &error) || !save_check(*path, &error)) {
            cli_fail(error);
            return false;
        }
        has_depfile |= save_form(*path) == FORM_DEPFILE;
    }
    if (outputs->targets && !has_depfile) {
        cli_say("--target names the target of a depfile, so it needs -o FILE.d");
        return false;
    }
    if (outputs->targets && g_strv_contains((const char *const *)outputs->targets, "")) {
        cli_say("--target needs a name that is not empty");
        return false;
    }
    return true;
}

static bool leads_to_dropped_descriptor(const char *path)
{
    g_autoptr(GPtrArray) links = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *descriptors = canonical_path("/proc/self/fd", NULL);

    g_free(canonical_path(path, links));
    for (guint i = 0; i < links->len; i++) {
        if (canonical_is_within(links->pdata[i], descriptors) &&
            !g_str_has_suffix(links->pdata[i], "/2"))
            return true;
    }
    return false;
}

bool outputs_check_reachable(const char *path)
{
    if (!leads_to_dropped_descriptor(path))
        return true;

    g_autofree char *shown = weir_printable(path);
    cli_say("%s: this leads to a descriptor that goes to the command; name a file, a FIFO or a "
            "link to /dev/stderr",
            shown);
    return false;
}

bool outputs_check_for_run(Outputs *outputs, const char *const *inputs)
{
    for (char **path = outputs->paths; path && *path; path++) {
        if (!outputs_check_reachable(*path))
            return false;
    }
    return outputs_check(outputs, inputs);
}

void outputs_protect(const Outputs *outputs, WeirPolicy *policy)
{
    for (char **path = outputs->paths; path && *path; path++) {
        /* A link to /dev/null must not close that to the command. */
        struct stat status;
        if (stat(*path, &status) != 0 || !S_ISCHR(status.st_mode))
            weir_policy_protect(policy, *path);
    }
}

/* An earlier report does not count: make reads the depfile that it is about to have replaced. */
static bool belongs_to_command(const char *path, const WeirReport *report)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || save_holds_report(path))
        return false;

    g_autofree char *resolved = realpath(path, NULL);
    const WeirAccess *access;
    for (size_t i = 0; resolved && (access = weir_report_access(report, i)); i++) {
        if (access_went_ahead(report, access) && access->kind != WEIR_ACCESS_PROBE &&
            g_str_equal(access->path, resolved))
            return true;
    }
    return false;
}

/* run.json becomes run.1.json, or the first such name that is free. */
static char *free_name_beside(const char *path)
{
    const char *ending = strrchr(path, '.');
    struct stat status;

    for (unsigned number = 1;; number++) {
        g_autofree char *name =
            g_strdup_printf("%.*s.%u%s", (int)(ending - path), path, number, ending);
        if (lstat(name, &status) != 0)
            return g_steal_pointer(&name);
    }
}

/* Changes *path, so that a later write goes to the same place. */
static void divert(char **path)
{
    g_autofree char *wanted = *path;
    *path = free_name_beside(wanted);

    g_autofree char *kept = weir_printable(wanted);
    g_autofree char *used = weir_printable(*path);
    cli_say("%s: the command used this file, so it is kept; the report goes to %s", kept, used);
}

static bool wants_colour(FILE *stream)
{
    const char *no_colour = getenv("NO_COLOR");

    return isatty(fileno(stream)) && !(no_colour && *no_colour) &&
           g_strcmp0(getenv("TERM"), "dumb") != 0;
}

static bool write_summary(const WeirReport *report, FILE *stream)
{
    summary_write(report, wants_colour(stream), stream);
    /* A closed or full stderr is no reason to hide the command's own status. */
    if (stream == stderr || (fflush(stream) == 0 && !ferror(stream)))
        return true;
    cli_say("cannot write the summary: %s", g_strerror(errno));
    return false;
}

void outputs_mention_refusals(const Outputs *outputs, const WeirReport *report)
{
    bool audited = weir_report_outcome(report)->audited;
    g_autoptr(GString) lines = g_string_new(NULL);

    if (outputs->quiet)
        return;
    refusals_append_lines(lines, report, audited ? "weir: would be refused: " : "weir: refused: ");
    fputs(lines->str, stderr);
}

/* The run was in vain, which nobody should have to open a file to learn. */
static void mention_missed_taint(const WeirReport *report)
{
    if (nothing_was_tainted(report)) {
        g_auto(Places) places;
        places_init(&places, weir_report_outcome(report)->cwd);
        g_autofree char *causes = causes_for_nothing(report, &places);
        cli_say("nothing was tainted. %s", causes);
    }
}

bool outputs_write(Outputs *outputs, const WeirReport *report, FILE *summary_stream)
{
    if (outputs->taker)
        return outputs->taker(report, outputs->taker_data);
    if (!outputs_are_files(outputs))
        return outputs->quiet || write_summary(report, summary_stream);

    if (summary_stream == stderr && !outputs->quiet)
        mention_missed_taint(report);

    bool all_written = true;
    for (char **path = outputs->paths; *path; path++) {
        if (belongs_to_command(*path, report)) {
            divert(path);
            outputs->diverted = true;
        }

        g_autoptr(WeirError) error = NULL;
        SaveOptions options = {(const char *const *)outputs->targets, outputs->no_excerpts};
        if (!save_report(report, *path, options, &error)) {
            cli_fail(error);
            all_written = false;
        }
    }
    return all_written && !outputs->diverted;
}
