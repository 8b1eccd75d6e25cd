/* gravelbox: GravelBox's command line, messages and exit statuses, on a weir run. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/attend.h"
#include "cli/cli.h"
#include "cli/gravelbox_config.h"
#include "cli/gravelbox_options.h"
#include "cli/sign.h"
#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/inherited.h"
#include "sandbox/spec.h"

/* GravelBox waits for every process, however long it takes. */
#define LONGEST_GRACE_SECONDS 1e9

static int system_error(int number, const char *detail)
{
    fprintf(stderr, "System error %d: %s\n%s\n", number, g_strerror(number), detail);
    return EXIT_FAILURE;
}

static bool is_trusted_file(const GravelboxConfig *config, const char *path)
{
    for (guint i = 0; i < config->files->len; i++) {
        if (is_same_file(config->files->pdata[i], path))
            return true;
    }
    return false;
}

static bool would_empty_input(const GravelboxOptions *options, int stream)
{
    const char *input = options->paths[STDIN_FILENO];

    return input && !options->appends[stream] && g_file_test(input, G_FILE_TEST_IS_REGULAR) &&
           is_same_file(input, options->paths[stream]);
}

static int open_stream(const GravelboxOptions *options, int stream, const int *earlier)
{
    const char *path = options->paths[stream];
    const char *output = options->paths[STDOUT_FILENO];

    if (stream == STDIN_FILENO)
        return open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    /* With an offset each, the two would write over one another. */
    if (stream == STDERR_FILENO && output && is_same_file(path, output))
        return fcntl(earlier[STDOUT_FILENO], F_DUPFD_CLOEXEC, 0);
    return open(path,
                O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY |
                    (options->appends[stream] ? O_APPEND : O_TRUNC),
                0666);
}

/* False after printing what failed. The descriptors are left for the process's exit to close. */
static bool redirect(const GravelboxOptions *options, const GravelboxConfig *config, WeirSpec *spec)
{
    int streams[STANDARD_STREAMS] = {-1, -1, -1};

    for (int stream = 0; stream < STANDARD_STREAMS; stream++) {
        const char *path = options->paths[stream];
        g_autoptr(WeirError) error = NULL;
        if (!path)
            continue;
        if (stream != STDIN_FILENO && is_trusted_file(config, path))
            error_set(&error, WEIR_STEP_WRITE, path, EACCES, "this is part of the configuration");
        else if (stream != STDIN_FILENO && would_empty_input(options, stream))
            error_set(&error, WEIR_STEP_WRITE, path, EINVAL, "this is also the file of --stdin");
        else if ((streams[stream] = open_stream(options, stream, streams)) < 0)
            error_set(&error, WEIR_STEP_SET_UP, path, errno, "cannot open");
        if (error) {
            system_error(error->number, error->message);
            return false;
        }
    }
    weir_spec_set_streams(spec, streams[0], streams[1], streams[2]);
    return true;
}

/* What decides the next run is not the target's to change. */
static void protect(const GravelboxConfig *config)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);

    for (guint i = 0; i < config->files->len; i++) {
        const char *path = config->files->pdata[i];
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_test(path, G_FILE_TEST_EXISTS))
            weir_policy_protect(config->policy, path);
    }
    if (self)
        weir_policy_protect(config->policy, self);
}

/* Of what a run could not see, this is all that matters where there is no report. */
static void mention_lost_privilege(const WeirEvent *event, void *unused G_GNUC_UNUSED)
{
    if (event->kind == WEIR_EVENT_INCOMPLETE && strstr(event->incomplete, "file capabilities"))
        cli_say("%s", event->incomplete);
}

static int run(const GravelboxOptions *options, const GravelboxConfig *config, const Secret *key)
{
    const char *pinentry = options->pinentry ? options->pinentry : config->pinentry;
    g_autofree char *found = pinentry ? asker_pin_program(pinentry, config->policy) : NULL;
    const Asking asking = {
        .pinentry = found,
        .as_gravelbox = true,
        .password_hash = key ? config->password_hash : NULL,
        .key = key,
    };
    g_autoptr(WeirSpec) spec = weir_spec_new((const char *const *)options->command);

    if (!redirect(options, config, spec))
        return EXIT_FAILURE;
    protect(config);
    weir_spec_set_policy(spec, config->policy, WEIR_MODE_QUIET);
    weir_spec_set_grace(spec, LONGEST_GRACE_SECONDS);
    spec->traps_execs = true;
    weir_spec_on_event(spec, mention_lost_privilege, NULL);

    g_autoptr(WeirError) error = NULL;
    g_autoptr(WeirRun) ended = attend_silently(spec, &asking, &error);
    if (!ended && error->number)
        return system_error(error->number, error->message);
    if (!ended) {
        fprintf(stderr, "Error: %s\n", error->message);
        return EXIT_FAILURE;
    }

    WeirExit ending = weir_report_outcome(weir_run_report(ended))->exit;
    return ending.value + (ending.kind == WEIR_EXIT_SIGNAL ? STATUS_SIGNAL_BASE : 0);
}

int main(int argc, char **argv)
{
    inherited_reserve_streams();
    cli_program = "gravelbox";

    const GravelboxOptions options = gravelbox_options_parse(argc, argv);
    g_auto(GravelboxConfig) config = {0};
    Trust trust = {
        .key_descriptor = options.key_descriptor,
        /* Never the config's, which is not trusted yet. */
        .pinentry = options.pinentry ? options.pinentry : GRAVELBOX_PINENTRY,
        .title = GRAVELBOX_TITLE,
    };
    bool loaded =
        gravelbox_config_load(&config, options.config, options.no_signature ? NULL : &trust);
    g_autoptr(Secret) key = trust.key;

    return loaded ? run(&options, &config, key) : EXIT_FAILURE;
}
