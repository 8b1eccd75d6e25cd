/* Events arrive in order, and while the command runs. */
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "host.h"

static bool is_access_to(const WeirEvent *event, const char *name)
{
    return event->kind == WEIR_EVENT_ACCESS && is_named(event->access->path, name);
}

/* Tells the story of the command's children. */
static void narrate(const WeirEvent *event, void *story)
{
    if (!event->process || event->process->parent == 0)
        return;
    if (event->kind == WEIR_EVENT_START)
        fprintf(story, "start %u, ", event->process->id);
    else if (event->kind == WEIR_EVENT_EXEC)
        fprintf(story, "exec %s, ", event->process->argv[0]);
    else if (is_access_to(event, "made"))
        fprintf(story, "%s, ", event->access->exists ? "found" : "absent");
    else if (event->kind == WEIR_EVENT_EXIT)
        fprintf(story, "exit %d; ", event->process->exit.value);
}

SCENARIO(events_come_in_order)
{
    Pipe text = open_pipe();
    FILE *story = fdopen(text.writer, "w");
    CHECK(story);
    WeirSpec *spec = shell("sh -c ': >made; exit 7' || dash -c ': <made; : <made'; :");
    weir_spec_on_event(spec, narrate, story);
    weir_run_free(run_to_end(spec));

    fclose(story);
    check_stream(text.reader,
                 "start 2, exec sh, absent, exit 7; start 3, exec dash, found, exit 0; ");
}

static void count_event(const WeirEvent *event, void *counts)
{
    ((size_t *)counts)[event->kind]++;
}

SCENARIO(events_agree_with_the_report)
{
    size_t counts[WEIR_EVENT_INCOMPLETE + 1] = {0};
    WeirSpec *spec = shell("ls / | sort >listing; cat listing listing >/dev/null");
    weir_spec_on_event(spec, count_event, counts);
    WeirRun *run = run_to_end(spec);

    const WeirReport *report = weir_run_report(run);
    CHECK(weir_report_process_count(report) >= 3);
    CHECK(counts[WEIR_EVENT_START] == weir_report_process_count(report));
    CHECK(counts[WEIR_EVENT_EXIT] == weir_report_process_count(report));
    CHECK(counts[WEIR_EVENT_ACCESS] == weir_report_access_count(report));
    weir_run_free(run);
}

typedef struct {
    WeirRun *run;
    int input;
} Conversation;

/* The command cannot end until the handler has heard of its access, and acted. */
static void converse(Conversation *conversation, WeirEventHandler *handler)
{
    Pipe input = open_pipe();
    WeirSpec *spec = shell("read go; : >asking; read answer; exit $answer");
    weir_spec_set_streams(spec, input.reader, -1, -1);
    weir_spec_on_event(spec, handler, conversation);
    conversation->input = input.writer;
    conversation->run = start(spec);

    CHECK(write(input.writer, "\n", 1) == 1);
    finish(conversation->run);
    close(input.reader);
    close(input.writer);
}

static void answer(const WeirEvent *event, void *data)
{
    const Conversation *conversation = data;
    if (is_access_to(event, "asking"))
        CHECK(write(conversation->input, "9\n", 2) == 2);
}

SCENARIO(events_arrive_while_the_command_runs)
{
    Conversation conversation;
    converse(&conversation, answer);
    CHECK(exited_with(conversation.run, 9));
    weir_run_free(conversation.run);
}

static void hang_up(const WeirEvent *event, void *data)
{
    const Conversation *conversation = data;
    if (is_access_to(event, "asking"))
        weir_run_cancel(conversation->run);
}

SCENARIO(cancel_from_the_handler)
{
    Conversation conversation;
    converse(&conversation, hang_up);
    CHECK(outcome(conversation.run)->cancelled);
    weir_run_free(conversation.run);
}

static bool poll_when_readable(WeirRun *run)
{
    struct pollfd waiting = {.fd = weir_run_descriptor(run), .events = POLLIN};
    CHECK(poll(&waiting, 1, -1) == 1);
    return weir_run_poll(run);
}

SCENARIO(poll_loop_follows_a_run)
{
    Pipe input = open_pipe();
    WeirSpec *spec = shell(": >early; cat; : >late");
    weir_spec_set_streams(spec, input.reader, -1, -1);
    WeirRun *run = start(spec);
    close(input.reader);

    while (!find_access(weir_run_report(run), WEIR_ACCESS_WRITE, "early"))
        CHECK(!poll_when_readable(run));
    /* The command is waiting for us, so a poll that blocked would never return. */
    for (int i = 0; i < 1000; i++)
        CHECK(!weir_run_poll(run));
    CHECK(outcome(run)->exit.kind == WEIR_EXIT_UNKNOWN);

    close(input.writer);
    while (!poll_when_readable(run))
        continue;
    CHECK(find_access(finish(run), WEIR_ACCESS_WRITE, "late") && exited_with(run, 0));
    weir_run_free(run);
}

SCENARIO(reading_the_output_first_does_not_deadlock)
{
    /* Far more events than a socket holds, with nobody taking them until the output has ended. */
    size_t counts[WEIR_EVENT_INCOMPLETE + 1] = {0};
    WeirSpec *spec = shell("for i in $(seq 50000); do test ! -e absent-$i; done; echo done");
    weir_spec_on_event(spec, count_event, counts);
    check_output(spec, "done\n");
    CHECK(counts[WEIR_EVENT_ACCESS] > 50000);
}
