#include "record/timeline.h"

#include "report/forms.h"
#include "report/words.h"

struct Timeline {
    FILE *stream;
    unsigned depth;
    unsigned process;
    GString *text;
    GString *name;
};

Timeline *timeline_new(FILE *stream, unsigned depth)
{
    Timeline *timeline = g_new(Timeline, 1);

    *timeline = (Timeline){stream, depth, 0, g_string_new(NULL), g_string_new(NULL)};
    fputs(
        "{\"otherData\":{\"time\":\"one microsecond stands for one instruction of the thread\"},\n"
        "\"traceEvents\":[",
        stream);
    return timeline;
}

void timeline_free(Timeline *timeline)
{
    fputs("\n]}\n", timeline->stream);
    g_string_free(timeline->text, true);
    g_string_free(timeline->name, true);
    g_free(timeline);
}

static void write_event(Timeline *self, const CallEvent *event, bool entering)
{
    GString *out = g_string_truncate(self->text, 0);
    if (self->depth && event->depth >= self->depth)
        return;

    g_string_append(out, entering ? ",\n{\"ph\":\"B\",\"ts\":" : ",\n{\"ph\":\"E\",\"ts\":");
    words_append_integer(out, event->time);
    words_append_literal(out, ",\"pid\":");
    words_append_integer(out, self->process);
    words_append_literal(out, ",\"tid\":");
    words_append_integer(out, event->thread);
    words_append_literal(out, ",\"name\":");
    function_append_name(g_string_truncate(self->name, 0), &event->function);
    json_append_string(out, self->name->str);
    if (entering && event->function.mapping) {
        words_append_literal(out, ",\"cat\":");
        json_append_string(out, event->function.mapping->name);
    }
    g_string_append_c(out, '}');
    fwrite_unlocked(out->str, 1, out->len, self->stream);
}

static void write_begin(const CallEvent *event, void *timeline)
{
    write_event(timeline, event, true);
}

static void write_end(const CallEvent *event, void *timeline)
{
    write_event(timeline, event, false);
}

void timeline_add_process(Timeline *timeline, Stacks *stacks, const char *name)
{
    GString *out = timeline->text;

    g_string_assign(out, timeline->process++ ? ",\n" : "\n");
    g_string_append_printf(out,
                           "{\"ph\":\"M\",\"ts\":0,\"pid\":%u,\"tid\":0,\"name\":\"process_name\","
                           "\"args\":{\"name\":",
                           timeline->process);
    json_append_string(out, name);
    fprintf(timeline->stream, "%s}}", out->str);
    stacks_listen(stacks, (CallListener){write_begin, write_end, timeline});
}
