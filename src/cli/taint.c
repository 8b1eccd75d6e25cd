#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/attend.h"
#include "cli/file_operand.h"
#include "cli/job_options.h"
#include "cli/places.h"
#include "cli/policy_options.h"
#include "cli/replaying.h"
#include "config.h"
#include "instrument/selectors.h"
#include "report/report.h"
#include "sandbox/spec.h"

static const Usage usage = {
    .name = "taint",
    .operands = "[--] COMMAND [ARGUMENT...]",
    .summary = "Run a command, and report which bytes of its input reach which code and which\n"
               "output. It is unconfined unless flags such as --read and --write are given, which\n"
               "work as in 'weir run'. Without -o, a summary goes to stderr.",
    .examples = "Examples:\n"
                "  weir taint --file photo.png -- ./convert photo.png out.bmp\n"
                "  weir taint --file data.bin:0x10:4 --pointers -o run.json -- base64 data.bin\n"
                "  weir taint --file 'mail/*.eml' --network --write . -- ./filter mail\n",
    .runs_a_command = true,
};

typedef struct {
    GStrv files;
    GStrv variables;
    char *recording;
    gboolean from_stdin;
    gboolean network;
    gboolean arguments;
    gboolean pointers;
    gboolean no_origins;
    gboolean exact_origins;
    gboolean engine_directory;
} TaintOptions;

static void taint_options_clear(TaintOptions *options)
{
    g_strfreev(options->files);
    g_strfreev(options->variables);
    g_free(options->recording);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(TaintOptions, taint_options_clear)

static int print_engine_directory(void)
{
    g_autofree char *directory = cli_engine_directory();
    if (!directory)
        return STATUS_WEIR_FAILED;

    g_autofree char *valgrinds_own = g_build_filename(directory, "default.supp", NULL);
    if (access(valgrinds_own, F_OK) < 0) {
        cli_say("the Valgrind that weir was built against is missing (" VALGRIND_LAUNCHER
                "); install it again (on Debian, apt install valgrind)");
        return STATUS_WEIR_FAILED;
    }
    puts(directory);
    return EXIT_SUCCESS;
}

/* The path is the one that the recorded program used. */
static bool parse_recorded_file(const Replaying *replaying, const char *text, FileOperand *file)
{
    const char *root = stage_root(replaying->stage);
    g_autofree char *located = replaying_locate(replaying, text);
    if (!file_operand_parse(&usage, located, file))
        return false;

    g_autofree char *without_range = file->path;
    file->path = replaying_locate(replaying, path_below_root(root, without_range));
    if (selector_is_pattern(file->path) || access(file->path, F_OK) == 0)
        return true;

    g_autofree char *shown = weir_printable(path_below_root(root, file->path));
    cli_say("%s: the recording has no such file", shown);
    return false;
}

/* Adds the files that are sources to inputs. replaying may be NULL. False after printing what is
 * wrong. */
static bool describe_sources(const TaintOptions *options, const Replaying *replaying,
                             WeirSpec *spec, GStrvBuilder *inputs)
{
    weir_spec_follow_taint(spec, !options->no_origins, options->pointers);
    weir_spec_keep_origins_exact(spec, options->exact_origins);
    for (char **text = options->files; text && *text; text++) {
        g_auto(FileOperand) file = {0};
        if (!(replaying ? parse_recorded_file(replaying, *text, &file)
                        : file_operand_parse(&usage, *text, &file)))
            return false;
        weir_spec_taint_file(spec, file.path, file.start, file.length);

        g_auto(GStrv) matches = selector_is_pattern(file.path) ? selector_expand(file.path) : NULL;
        g_strv_builder_addv(inputs,
                            matches ? (const char **)matches : (const char *[]){file.path, NULL});
    }
    if (options->from_stdin) {
        weir_spec_taint_stdin(spec);
        g_strv_builder_add(inputs, "/dev/stdin");
    }
    if (options->network)
        weir_spec_taint_network(spec);
    if (options->arguments)
        weir_spec_taint_arguments(spec);
    for (char **name = options->variables; name && *name; name++)
        weir_spec_taint_variable(spec, *name);
    return true;
}

/* Given "--file *.txt -- cat", the shell puts the second match where the command belongs. */
static bool is_spilled_pattern(char **command)
{
    g_autofree char *program = g_find_program_in_path(*command);

    return !program && g_file_test(*command, G_FILE_TEST_IS_REGULAR) &&
           g_strv_contains((const char *const *)command, "--");
}

static int attend_with_policy(WeirSpec *spec, PolicyOptions *rules, Outputs *outputs, bool audit)
{
    g_autoptr(WeirPolicy) policy = policy_options_build(rules, &usage);
    if (!policy)
        return STATUS_WEIR_FAILED;

    /* A limit is no reason to refuse the command its files, and a time-out needs no policy. */
    if (!audit && !policy_options_confine(rules)) {
        spec->timeout = policy->timeout;
        if (!policy_options_limit(rules))
            return attend(spec, outputs, NULL);
        weir_policy_allow_all(policy);
    }
    return attend_confined(spec, policy, rules, outputs,
                           audit ? WEIR_MODE_AUDIT : WEIR_MODE_ENFORCE);
}

static int taint_recording(const char *directory, const TaintOptions *options,
                           const JobOptions *job, PolicyOptions *rules, Outputs *outputs)
{
    g_autoptr(WeirPolicy) policy = policy_options_build(rules, &usage);
    g_autoptr(GStrvBuilder) unused = g_strv_builder_new();
    g_auto(Replaying) replaying = {0};
    if (!policy || !replaying_check_outputs(directory, outputs) ||
        !replaying_begin(&replaying, directory, policy) ||
        !describe_sources(options, &replaying, replaying.spec, unused) ||
        !job_options_seconds(&usage, "--grace", job->grace, &replaying.spec->grace))
        return STATUS_WEIR_FAILED;

    for (char **path = job->excluded; path && *path; path++) {
        g_autofree char *located = replaying_locate(&replaying, *path);
        weir_spec_exclude(replaying.spec, located);
    }
    weir_spec_set_policy(replaying.spec, policy, WEIR_MODE_ENFORCE);
    int status = attend(replaying.spec, outputs, NULL);
    return replaying_end(&replaying) ? status : STATUS_WEIR_FAILED;
}

int command_taint(char **argv)
{
    g_autoptr(Outputs) outputs = outputs_new();
    g_autoptr(PolicyOptions) rules = policy_options_new();
    g_auto(JobOptions) job = {0};
    g_auto(TaintOptions) options = {0};
    gboolean audit = false;
    gboolean quiet = false;
    const GOptionEntry own[] = {
        {"file", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.files,
         "Taint a file, or the files that match a pattern", "PATH[:START[:LENGTH]]"},
        {"stdin", 0, 0, G_OPTION_ARG_NONE, &options.from_stdin, "Taint the standard input", NULL},
        {"network", 0, 0, G_OPTION_ARG_NONE, &options.network, "Taint what sockets receive", NULL},
        {"argv", 0, 0, G_OPTION_ARG_NONE, &options.arguments, "Taint the command's arguments",
         NULL},
        {"env", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &options.variables,
         "Taint the value of a variable", "NAME"},
        {"pointers", 0, 0, G_OPTION_ARG_NONE, &options.pointers, "Follow table look-ups too", NULL},
        {"no-origins", 0, 0, G_OPTION_ARG_NONE, &options.no_origins,
         "Faster: say what is tainted, but not by which bytes", NULL},
        {"exact-origins", 0, 0, G_OPTION_ARG_NONE, &options.exact_origins,
         "Slower: never widen origins that are very scattered", NULL},
        {"replay", 0, 0, G_OPTION_ARG_FILENAME, &options.recording,
         "Run a recording, as 'weir replay' does, in place of a command", "DIR"},
        {"engine-dir", 0, 0, G_OPTION_ARG_NONE, &options.engine_directory,
         "Print the folder to use as VALGRIND_LIB", NULL},
        {"quiet", 0, 0, G_OPTION_ARG_NONE, &quiet, "Show no progress and no summary", NULL},
        {"audit", 0, 0, G_OPTION_ARG_NONE, &audit,
         "Report what would be refused, and refuse nothing", NULL},
        G_OPTION_ENTRY_NULL,
    };
    const GOptionEntry *tables[] = {own, outputs_options(outputs), job_options_table(&job),
                                    policy_options_table(rules), NULL};

    char **command = cli_parse(&usage, tables, argv);
    if (!command)
        return STATUS_WEIR_FAILED;
    if (options.engine_directory)
        return *command ? cli_misuse(&usage, "--engine-dir runs no command")
                        : print_engine_directory();
    if (options.no_origins && options.exact_origins)
        return cli_misuse(&usage, "--no-origins and --exact-origins contradict each other");

    const char *recording = options.recording ? options.recording : replaying_named_by(command);
    outputs_set_quiet(outputs, quiet);
    if (options.recording && *command)
        return cli_misuse(&usage, "--replay takes the place of a command");
    if (recording && (audit || policy_options_confine(rules)))
        return cli_misuse(&usage, "a replay is confined to its own files, and takes no policy");
    if (recording)
        return taint_recording(recording, &options, &job, rules, outputs);
    if (!*command)
        return cli_misuse(&usage, "no command to run");
    if (options.files && is_spilled_pattern(command))
        return cli_misuse(&usage,
                          "'%s' is not a program; --file takes one path, so repeat it, or put a "
                          "pattern in quotes",
                          *command);

    g_autoptr(WeirSpec) spec = weir_spec_new((const char *const *)command);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (!describe_sources(&options, NULL, spec, builder) || !job_options_apply(&job, &usage, spec))
        return STATUS_WEIR_FAILED;
    g_strv_builder_addv(builder, (const char **)command);
    g_strv_builder_addv(builder, (const char **)policy_options_files(rules));
    g_auto(GStrv) inputs = g_strv_builder_end(builder);
    if (!outputs_check_for_run(outputs, (const char *const *)inputs))
        return STATUS_WEIR_FAILED;
    return attend_with_policy(spec, rules, outputs, audit);
}
