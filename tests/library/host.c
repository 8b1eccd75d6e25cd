#include "host.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_SCENARIOS = 128 };

static struct {
    const char *name;
    void (*play)(void);
} scenarios[MAX_SCENARIOS];
static size_t scenario_count;

void add_scenario(const char *name, void (*play)(void))
{
    CHECK(scenario_count < MAX_SCENARIOS);
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].play = play;
}

void fail(const char *file, int line, const char *what)
{
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    _exit(EXIT_FAILURE);
}

WeirSpec *shell(const char *script)
{
    return weir_spec_new((const char *[]){"sh", "-ec", script, NULL});
}

WeirRun *start(WeirSpec *spec)
{
    WeirError *error = NULL;
    WeirRun *run = weir_run_start(spec, &error);
    if (!run)
        fail(__FILE__, __LINE__, error->message);
    weir_spec_free(spec);
    return run;
}

const WeirReport *finish(WeirRun *run)
{
    WeirError *error = NULL;
    if (!weir_run_wait(run, &error))
        fail(__FILE__, __LINE__, error->message);
    return weir_run_report(run);
}

WeirRun *run_to_end(WeirSpec *spec)
{
    WeirRun *run = start(spec);
    finish(run);
    return run;
}

WeirError *refusal(WeirSpec *spec)
{
    CHECK(!weir_run_start(spec, NULL));
    WeirError *error = NULL;
    CHECK(!weir_run_start(spec, &error));
    CHECK(error && error->message[0] && !strchr(error->message, '\n'));
    weir_spec_free(spec);
    return error;
}

void check_output(WeirSpec *spec, const char *expected)
{
    Pipe output = open_pipe();
    weir_spec_set_streams(spec, -1, output.writer, -1);
    WeirRun *run = start(spec);
    close(output.writer);
    check_stream(output.reader, expected);
    finish(run);
    CHECK(exited_with(run, 0));
    weir_run_free(run);
}

WeirRun *start_endless(int *output)
{
    WeirSpec *spec = shell("sleep infinity & echo; wait");
    Pipe stream = open_pipe();
    weir_spec_set_streams(spec, -1, stream.writer, -1);
    WeirRun *run = start(spec);
    close(stream.writer);

    char newline;
    CHECK(read(stream.reader, &newline, 1) == 1);
    *output = stream.reader;
    return run;
}

const WeirOutcome *outcome(WeirRun *run)
{
    return weir_report_outcome(weir_run_report(run));
}

bool exited_with(WeirRun *run, int code)
{
    return outcome(run)->exit.kind == WEIR_EXIT_CODE && outcome(run)->exit.value == code;
}

bool is_named(const char *path, const char *name)
{
    return strcmp(basename(path), name) == 0;
}

const WeirAccess *find_access(const WeirReport *report, WeirAccessKind kind, const char *name)
{
    const WeirAccess *found;
    for (size_t i = 0; (found = weir_report_access(report, i)); i++) {
        if (found->kind == kind && is_named(found->path, name))
            break;
    }
    return found;
}

Pipe open_pipe(void)
{
    int ends[2];
    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    return (Pipe){ends[0], ends[1]};
}

void check_stream(int descriptor, const char *expected)
{
    FILE *stream = fdopen(descriptor, "r");
    CHECK(stream);
    char text[4096] = "";
    CHECK(fread(text, 1, sizeof text - 1, stream) < sizeof text - 1);
    if (strcmp(text, expected) != 0)
        fail(__FILE__, __LINE__, text);
    fclose(stream);
}

static size_t count_entries(const char *path)
{
    DIR *directory = opendir(path);
    CHECK(directory);
    size_t count = 0;
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

/* Every scenario must also leave no descriptor and no child, living or dead. */
static void play_cleanly(void (*play)(void))
{
    size_t descriptors = count_entries("/proc/self/fd");
    play();
    CHECK(count_entries("/proc/self/fd") == descriptors);
    CHECK(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    for (size_t i = 0; i < scenario_count; i++) {
        if (strcmp(scenarios[i].name, argv[1]) == 0) {
            play_cleanly(scenarios[i].play);
            return EXIT_SUCCESS;
        }
    }
    fail(__FILE__, __LINE__, "no such scenario");
}
