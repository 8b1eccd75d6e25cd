#include <errno.h>
#include <grp.h>
#include <inttypes.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "cli/attend.h"
#include "cli/job_options.h"
#include "cli/record_summary.h"
#include "policy/canonical.h"
#include "policy/quantity.h"
#include "record/destination.h"
#include "record/perf_text.h"
#include "report/error.h"
#include "sandbox/spec.h"

#define DEFAULT_FILE_LIMIT "1G"

static const Usage usage = {
    .name = "record",
    .operands = "DIRECTORY COMMAND [ARGUMENT...]",
    .summary =
        "Run a command, and save its starting state, the files that it used and its whole\n"
        "control flow, in the form that ARCUS analyses. The recording holds the environment\n"
        "and the contents of files, so only its owner may read it.",
    .examples = "Examples:\n"
                "  weir record trace-output /bin/ls -lht\n"
                "  weir record --concrete-argv --drop-env '*_TOKEN' crash ./parse input.bin\n"
                "  weir record --wait-exec cc1 --format perf compiling make\n",
    .runs_a_command = true,
};

typedef struct {
    char *uid;
    char *gid;
    char *snapshot_rva;
    char *wait_exec;
    char *format;
    char *file_limit;
    char *timeout;
    GStrv dropped;
    GStrv excluded; /* resolved */
    gboolean snapshot_api;
    gboolean no_trace;
    gboolean quiet;
    gboolean version;
} Flags;

static void flags_clear(Flags *flags)
{
    g_free(flags->uid);
    g_free(flags->gid);
    g_free(flags->snapshot_rva);
    g_free(flags->wait_exec);
    g_free(flags->format);
    g_free(flags->file_limit);
    g_free(flags->timeout);
    g_strfreev(flags->dropped);
    g_strfreev(flags->excluded);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

typedef struct {
    const char *name; /* of the directory, as typed */
    const Destination *destination;
    const TracerSettings *settings;
    const CaptureOptions *options;
    const Capture *capture;
    Outputs *reports; /* of -o */
    bool quiet;
    bool has_run;
} Job;

static bool parse_number(const char *what, const char *text, uint64_t most, uint64_t *number)
{
    bool is_hexadecimal = g_ascii_strncasecmp(text, "0x", 2) == 0;

    if (g_ascii_string_to_unsigned(text + (is_hexadecimal ? 2 : 0), is_hexadecimal ? 16 : 10, 0,
                                   most, number, NULL))
        return true;
    cli_misuse(&usage, "%s takes a number, decimal or with 0x, not '%s'", what, text);
    return false;
}

static bool parse_id(const char *flag, const char *text, const char *variable, int64_t *id)
{
    const char *fallback = geteuid() == 0 ? getenv(variable) : NULL;
    uint64_t number = 0;

    if (!text && (!fallback || !*fallback))
        return true;
    if (!parse_number(text ? flag : variable, text ? text : fallback, UINT32_MAX - 1, &number))
        return false;
    *id = (int64_t)number;
    return true;
}

/* All of weir changes, so the recording is that user's and holds nothing that they may not read. */
static bool take_ids(const TracerSettings *settings, WeirError **error)
{
    gid_t group = settings->gid == NO_ID ? getgid() : (gid_t)settings->gid;
    uid_t user = settings->uid == NO_ID ? getuid() : (uid_t)settings->uid;
    if (user == getuid() && group == getgid())
        return true;

    const struct passwd *account = user == getuid() ? NULL : getpwuid(user);
    if ((user != getuid() &&
         (account ? initgroups(account->pw_name, group) : setgroups(0, NULL)) < 0) ||
        setgid(group) < 0 || setuid(user) < 0)
        return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot become user %u and group %u",
                         user, group);
    prctl(PR_SET_DUMPABLE, 1);
    return true;
}

static void set_environment(WeirSpec *spec, char **dropped)
{
    g_autoptr(WeirPolicy) filter = weir_policy_new();
    g_auto(GStrv) own = g_environ_setenv(g_get_environ(), "LD_BIND_NOW", "1", true);

    for (; dropped && *dropped; dropped++)
        weir_policy_drop_variable(filter, *dropped);

    g_auto(GStrv) environment = policy_filter_environment(filter, own);
    weir_spec_set_environment(spec, (const char *const *)environment);
}

static bool describe_capture(Flags *flags, const JobOptions *job, CaptureOptions *options)
{
    const char *file_limit = flags->file_limit ? flags->file_limit : DEFAULT_FILE_LIMIT;
    const char *format = flags->format ? flags->format : "griffin";
    g_autoptr(GStrvBuilder) excluded = g_strv_builder_new();

    for (char **path = job->excluded; path && *path; path++) {
        g_autofree char *resolved = canonical_path(*path, NULL);
        g_strv_builder_add(excluded, resolved);
        options->omits_stdin |= g_str_equal(*path, "/dev/stdin");
    }
    flags->excluded = g_strv_builder_end(excluded);
    options->excluded = (const char *const *)flags->excluded;
    options->no_trace = flags->no_trace;
    options->snapshot_api = flags->snapshot_api;
    options->wait_exec = flags->wait_exec;
    options->has_snapshot_address = flags->snapshot_rva != NULL;
    options->main_is_aside = g_ascii_strcasecmp(format, "perf") == 0;

    if (!options->main_is_aside && g_ascii_strcasecmp(format, "griffin") != 0)
        cli_misuse(&usage, "--format takes griffin or perf, not '%s'", format);
    else if (!quantity_parse_size(file_limit, &options->most_file_bytes))
        cli_misuse(&usage, "--max-file-size takes " SIZE_FORM ", not '%s'", file_limit);
    else if (flags->wait_exec && (!*flags->wait_exec || strchr(flags->wait_exec, '/')))
        cli_misuse(&usage, "--wait-exec takes a program's name without its folder, not '%s'",
                   flags->wait_exec);
    else
        return !flags->snapshot_rva || parse_number("--snapshot-rva", flags->snapshot_rva,
                                                    UINT64_MAX, &options->snapshot_address);
    return false;
}

static GPtrArray *find_gaps(const Job *job, const Saved *saved)
{
    GPtrArray *gaps = g_ptr_array_new_with_free_func(g_free);
    const CaptureOptions *options = job->options;

    if (!capture_state(job->capture).has_snapshot)
        g_ptr_array_add(gaps, g_strdup(options->has_snapshot_address
                                           ? "The program never reached --snapshot-rva, so there "
                                             "is no snapshot. That is an offset in a PIE, and "
                                             "otherwise an address, as nm shows it."
                                           : "The program never reached its entry point, so there "
                                             "is no snapshot."));
    if (saved->too_large->len) {
        g_autofree char *first = weir_printable(saved->too_large->pdata[0]);
        g_autofree char *limit = quantity_spell_size(options->most_file_bytes);
        g_ptr_array_add(gaps,
                        g_strdup_printf("Files of over %s were not saved (%s, of %u in all); see "
                                        "--max-file-size.",
                                        limit, first, saved->too_large->len));
    }
    return gaps;
}

static bool explain_absence(const Job *job, const WeirReport *report)
{
    g_autofree char *name =
        job->options->wait_exec ? weir_printable(job->options->wait_exec) : NULL;
    const char *sentence;

    for (size_t i = 0; (sentence = weir_report_incomplete(report, i)); i++)
        cli_say("%s", sentence);
    if (name)
        cli_say("nothing was recorded, since no program called %s was executed (--wait-exec goes "
                "by the name with links resolved)",
                name);
    else
        cli_say("nothing was recorded, since the command ended before its first instruction");
    destination_abandon(job->destination);
    return false;
}

static bool fail_to_write(const Job *job, const WeirError *error)
{
    bool replaces = destination_replaces(job->destination);

    cli_say("%s; %s", error->message,
            replaces ? "the earlier recording is still there" : "the recording is not complete");
    if (replaces)
        destination_abandon(job->destination);
    return false;
}

static bool finish(const WeirReport *report, void *data)
{
    Job *job = data;
    const CapturedImage *main = capture_image(job->capture, 0);
    Store store = {.directory = job->destination->building};
    g_autoptr(Saved) saved = saved_collect(&store);
    g_autoptr(GPtrArray) gaps = find_gaps(job, saved);
    Manifest manifest = {job->settings, job->options, job->capture, saved, report, gaps};
    const WeirError *earlier = capture_failure(job->capture);

    job->has_run = true;
    if (job->settings->time)
        fprintf(stderr, "Time: %.6f sec\n", weir_report_outcome(report)->wall_ms / 1000);
    if (!earlier && !store.failure) {
        if (!main || !saved->program)
            return explain_absence(job, report);
        if (job->options->main_is_aside && main->trace)
            perf_text_write(&store, main->trace);
        saved_write_files(saved, &store, job->settings->concrete_fs);
        saved_write_inputs(saved, &store);
        manifest_finish(&store, &manifest);
    }

    g_autoptr(WeirError) error = store.failure;
    if (earlier || error)
        return fail_to_write(job, earlier ? earlier : error);
    if (!destination_commit(job->destination, &error))
        return !cli_fail(error);
    record_summary(&manifest, job->name, job->destination->path, job->quiet);
    return outputs_write(job->reports, report, stderr);
}

static int record(const char *name, WeirSpec *spec, const TracerSettings *settings,
                  CaptureOptions options, Outputs *reports, bool quiet)
{
    g_auto(Destination) destination = {.lock = -1};
    g_autoptr(WeirError) error = NULL;

    if (!destination_claim(&destination, name, (uid_t)settings->uid, (gid_t)settings->gid,
                           &error) ||
        !take_ids(settings, &error) || !destination_begin(&destination, &error)) {
        destination_abandon(&destination);
        return cli_fail(error);
    }
    options.directory = destination.building;
    if (settings->keep_perf)
        cli_say("there is no perf.data to keep: weir makes the trace in software, without perf");

    g_autoptr(Capture) capture = capture_attach(spec, &options);
    g_autoptr(Outputs) outputs = outputs_new();
    Job job = {name, &destination, settings, &options, capture, reports, .quiet = quiet};
    outputs_hand_over(outputs, finish, &job);

    int status = attend(spec, outputs, NULL);
    if (!job.has_run)
        destination_abandon(&destination);
    return status;
}

#define FLAG(name, variable, help)                                                                 \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_NONE, &(variable), help, NULL                                     \
    }
#define TEXT(name, letter, variable, help, value)                                                  \
    {                                                                                              \
        name, letter, 0, G_OPTION_ARG_FILENAME, &(variable), help, value                           \
    }

int command_record(char **argv)
{
    g_auto(Flags) flags = {0};
    g_auto(JobOptions) job = {0};
    g_autoptr(Outputs) reports = outputs_new();
    TracerSettings settings = {.uid = NO_ID, .gid = NO_ID};
    const GOptionEntry own[] = {
        TEXT("uid", 'u', flags.uid, "Run as this user (default: who called sudo)", "N"),
        TEXT("gid", 'g', flags.gid, "Run with this group (likewise)", "N"),
        FLAG("concrete-argv", settings.concrete_argv, "Give the analysis the arguments' text"),
        FLAG("concrete-env", settings.concrete_env, "Give it the environment's text"),
        FLAG("concrete-fs", settings.concrete_fs, "Give it the files' contents"),
        TEXT("snapshot-rva", 0, flags.snapshot_rva,
             "Take the snapshot here, as nm shows it (default: the entry)", "ADDRESS"),
        FLAG("snapshot-api", flags.snapshot_api, "Take another at the first call of each PLT stub"),
        TEXT("wait-exec", 0, flags.wait_exec, "Record the first program of this name that starts",
             "NAME"),
        TEXT("format", 0, flags.format, "Write trace.griffin.gz (default) or trace.perf.gz",
             "griffin|perf"),
        FLAG("no-trace", flags.no_trace, "Write no trace"),
        FLAG("no-state", settings.no_state, "Write no state.json"),
        FLAG("keep-perf", settings.keep_perf, "Accepted, though there is no perf.data"),
        FLAG("time", settings.time, "Print how long the command took"),
        {"exclude", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &job.excluded,
         "Save no content at or below a path; /dev/stdin for stdin", "PATH"},
        {"drop-env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &flags.dropped,
         "Run without the variables that match, so they are not saved", "PATTERN"},
        TEXT("max-file-size", 0, flags.file_limit,
             "Save no larger file (default " DEFAULT_FILE_LIMIT ")", "SIZE"),
        job_options_timeout(&flags.timeout),
        job_options_grace(&job),
        FLAG("quiet", flags.quiet, "Show only warnings"),
        FLAG("version", flags.version, "Show the version"),
        G_OPTION_ENTRY_NULL,
    };

    char **operands =
        cli_parse(&usage, (const GOptionEntry *[]){own, outputs_options(reports), NULL}, argv);
    if (!operands)
        return STATUS_WEIR_FAILED;
    if (flags.version) {
        printf("weir %s\n", weir_version());
        return EXIT_SUCCESS;
    }

    char **command = *operands ? operands + 1 + (g_strcmp0(operands[1], "--") == 0) : operands;
    if (!*command)
        return cli_misuse(&usage, "give a directory to record into, and then a command");

    g_autoptr(WeirSpec) spec = weir_spec_new((const char *const *)command);
    CaptureOptions options = {.saves_state = true};
    if (!parse_id("--uid", flags.uid, "SUDO_UID", &settings.uid) ||
        !parse_id("--gid", flags.gid, "SUDO_GID", &settings.gid) ||
        !describe_capture(&flags, &job, &options) || !job_options_apply(&job, &usage, spec) ||
        !job_options_seconds(&usage, "--timeout", flags.timeout, &spec->timeout) ||
        !outputs_check_for_run(reports, (const char *const *)command))
        return STATUS_WEIR_FAILED;
    outputs_set_quiet(reports, true);
    set_environment(spec, flags.dropped);
    return record(operands[0], spec, &settings, options, reports, flags.quiet);
}
