/* What a spec says is what the command gets, and a wrong one is refused. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host.h"

SCENARIO(directory_is_the_commands_alone)
{
    CHECK(mkdir("inner", 0777) == 0);
    WeirSpec *spec = shell(": >made");
    weir_spec_set_directory(spec, "inner");
    WeirRun *run = run_to_end(spec);

    char made[PATH_MAX];
    CHECK(realpath("inner/made", made));
    const WeirAccess *written = find_access(weir_run_report(run), WEIR_ACCESS_WRITE, "made");
    CHECK(written && strcmp(written->path, made) == 0);
    CHECK(!written->exists && written->exists_after);
    CHECK(is_named(outcome(run)->cwd, "inner"));
    weir_run_free(run);
}

SCENARIO(environment_is_inherited)
{
    setenv("GREETING", "hello", true);
    check_output(shell("echo $GREETING"), "hello\n");
}

SCENARIO(environment_is_replaced_exactly)
{
    WeirSpec *spec = weir_spec_new((const char *[]){"/usr/bin/env", NULL});
    weir_spec_set_environment(spec, (const char *[]){"B=two words", "A=", NULL});
    check_output(spec, "B=two words\nA=\n");
}

SCENARIO(command_is_found_in_its_own_path)
{
    CHECK(mkdir("tools", 0777) == 0 && symlink("/bin/sh", "tools/private-shell") == 0);
    WeirSpec *spec = weir_spec_new((const char *[]){"private-shell", "-c", "echo found", NULL});
    weir_spec_set_environment(spec, (const char *[]){"PATH=tools", NULL});
    check_output(spec, "found\n");
}

SCENARIO(streams_are_redirected)
{
    Pipe input = open_pipe(), output = open_pipe(), errors = open_pipe();
    WeirSpec *spec = shell("tr a-z A-Z; echo trouble >&2; exit 3");
    weir_spec_set_streams(spec, input.reader, output.writer, errors.writer);
    WeirRun *run = start(spec);
    close(input.reader);
    close(output.writer);
    close(errors.writer);

    CHECK(write(input.writer, "quiet\n", 6) == 6);
    close(input.writer);
    check_stream(output.reader, "QUIET\n");
    check_stream(errors.reader, "trouble\n");
    finish(run);
    CHECK(exited_with(run, 3));
    weir_run_free(run);
}

SCENARIO(standard_streams_can_be_swapped)
{
    int saved_output = dup(STDOUT_FILENO), saved_errors = dup(STDERR_FILENO);
    Pipe output = open_pipe(), errors = open_pipe();
    dup2(output.writer, STDOUT_FILENO);
    dup2(errors.writer, STDERR_FILENO);

    WeirSpec *spec = shell("echo out; echo err >&2");
    weir_spec_set_streams(spec, -1, STDERR_FILENO, STDOUT_FILENO);
    weir_run_free(run_to_end(spec));

    dup2(saved_output, STDOUT_FILENO);
    dup2(saved_errors, STDERR_FILENO);
    close(saved_output);
    close(saved_errors);
    close(output.writer);
    close(errors.writer);
    check_stream(output.reader, "err\n");
    check_stream(errors.reader, "out\n");
}

SCENARIO(other_descriptors_are_passed_only_on_request)
{
    const char *script = "test -e /proc/self/fd/50 && echo open || echo closed";
    CHECK(dup2(STDIN_FILENO, 50) == 50);
    check_output(shell(script), "closed\n");

    WeirSpec *spec = shell(script);
    weir_spec_set_inherit_descriptors(spec, true);
    check_output(spec, "open\n");
    close(50);
}

SCENARIO(children_and_folders_can_be_left_out)
{
    WeirSpec *spec = shell(": >own; mkdir hidden; : >hidden/inside; touch childs; :");
    weir_spec_set_report_children(spec, false);
    weir_spec_exclude(spec, "hidden");
    WeirRun *run = run_to_end(spec);

    const WeirReport *report = weir_run_report(run);
    CHECK(exited_with(run, 0) && weir_report_process_count(report) == 1);
    CHECK(find_access(report, WEIR_ACCESS_WRITE, "own"));
    CHECK(!find_access(report, WEIR_ACCESS_WRITE, "inside"));
    CHECK(!find_access(report, WEIR_ACCESS_WRITE, "childs"));
    weir_run_free(run);
}

SCENARIO(report_survives_saving_and_loading)
{
    WeirRun *run = run_to_end(shell("touch made; exit 4"));
    const WeirReport *report = weir_run_report(run);
    CHECK(weir_report_save(report, "run.json", NULL));

    WeirReport *loaded = weir_report_load("run.json", NULL);
    CHECK(loaded && weir_report_outcome(loaded)->exit.value == 4);
    CHECK(weir_report_access_count(loaded) == weir_report_access_count(report));
    const WeirAccess *written = find_access(loaded, WEIR_ACCESS_WRITE, "made");
    CHECK(written && is_named(weir_report_find_process(loaded, written->process)->path, "touch"));
    weir_report_free(loaded);
    weir_run_free(run);
}

SCENARIO(named_supervisor_is_used)
{
    /* A wrapper that leaves a mark shows that this one ran, and not the default. */
    FILE *wrapper = fopen("wrapper", "we");
    CHECK(wrapper);
    fputs("#!/bin/sh\n: >mark\nexec \"$REAL_SUPERVISOR\" \"$@\"\n", wrapper);
    CHECK(fclose(wrapper) == 0 && chmod("wrapper", 0755) == 0);

    WeirSpec *spec = shell("echo supervised");
    weir_spec_set_supervisor(spec, "./wrapper");
    check_output(spec, "supervised\n");
    CHECK(access("mark", F_OK) == 0);
}

static void check_refusal(WeirSpec *spec, WeirStep step, int number, const char *name)
{
    WeirError *error = refusal(spec);
    if (error->step != step || error->number != number || !strstr(error->message, name))
        fail(__FILE__, __LINE__, error->message);
    CHECK(error->path && is_named(error->path, name));
    weir_error_free(error);
}

SCENARIO(missing_command_is_refused)
{
    WeirSpec *spec = weir_spec_new((const char *[]){"no-such-command", NULL});
    check_refusal(spec, WEIR_STEP_EXECUTE, ENOENT, "no-such-command");
}

SCENARIO(unexecutable_command_is_refused)
{
    close(creat("plain", 0644));
    WeirSpec *spec = weir_spec_new((const char *[]){"./plain", NULL});
    check_refusal(spec, WEIR_STEP_EXECUTE, EACCES, "plain");
}

SCENARIO(missing_supervisor_is_refused)
{
    WeirSpec *spec = shell(":");
    weir_spec_set_supervisor(spec, "./no-such-supervisor");
    check_refusal(spec, WEIR_STEP_SET_UP, ENOENT, "no-such-supervisor");
}

SCENARIO(missing_directory_is_not_taken_for_a_missing_command)
{
    WeirSpec *spec = shell(":");
    weir_spec_set_directory(spec, "nowhere");
    WeirError *error = refusal(spec);
    CHECK(error->step != WEIR_STEP_EXECUTE && error->number == ENOENT);
    CHECK(error->path && is_named(error->path, "nowhere"));
    weir_error_free(error);
}

SCENARIO(program_that_is_no_supervisor_is_refused)
{
    WeirSpec *spec = shell(": >ran");
    weir_spec_set_supervisor(spec, "/bin/true");
    weir_error_free(refusal(spec));
    CHECK(access("ran", F_OK) != 0);
}

SCENARIO(empty_command_is_refused)
{
    WeirError *error = refusal(weir_spec_new((const char *[]){NULL}));
    CHECK(error->step == WEIR_STEP_DESCRIBE);
    weir_error_free(error);
}

SCENARIO(closed_stream_is_refused)
{
    WeirSpec *spec = shell(":");
    weir_spec_set_streams(spec, -1, 500, -1);
    WeirError *error = refusal(spec);
    CHECK(error->number == EBADF);
    weir_error_free(error);
}
