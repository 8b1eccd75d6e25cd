#include "sandbox/recorder.h"

#include "report/printable.h"
#include "sandbox/lock.h"

void record_process(const Recorder *recorder, WireKind kind, const Process *process)
{
    LOCK_FOR_THIS_BLOCK;

    if (!process->reported)
        return;

    WeirProcess record = process->record;
    record.path = process->image->path;
    record.script = process->image->script;
    record.argv = (const char *const *)process->image->argv;
    outbox_process(recorder->outbox, kind, &record);
}

void record_access(const Recorder *recorder, const Process *process, WeirAccess access,
                   uint64_t stamp)
{
    if (recorder->silent ||
        (access.allowed &&
         (recorder->refusals_only ||
          !(scopes_look_up(recorder->scopes, access.path).own & WEIR_RIGHT_REPORT))))
        return;

    LOCK_FOR_THIS_BLOCK;
    access.process = process->record.id;
    access.count = 1 + recorder->repeats;
    if (process->reported)
        outbox_access(recorder->outbox, &access, stamp, recorder->is_merged);
}

void record_refusal(const Recorder *recorder, const Process *process, WeirRefusal refusal)
{
    LOCK_FOR_THIS_BLOCK;

    refusal.process = process->record.id;
    refusal.count = 1 + recorder->repeats;
    if (process->reported && !recorder->silent)
        outbox_refusal(recorder->outbox, &refusal);
}

void record_connection(const Recorder *recorder, const Process *process, WeirConnection connection)
{
    LOCK_FOR_THIS_BLOCK;

    connection.process = process->record.id;
    if (process->reported)
        outbox_connection(recorder->outbox, &connection);
}

void record_gap(const Recorder *recorder, const Process *process, const char *rest, ...)
{
    LOCK_FOR_THIS_BLOCK;

    if (!process->reported || recorder->silent)
        return;

    g_autoptr(GString) sentence = g_string_new(NULL);
    printable_append(sentence, process->image->path);
    g_string_append_c(sentence, ' ');

    va_list arguments;
    va_start(arguments, rest);
    g_string_append_vprintf(sentence, rest, arguments);
    va_end(arguments);
    outbox_incomplete(recorder->outbox, sentence->str);
}

void record_withheld_capabilities(const Recorder *recorder, const char *program)
{
    LOCK_FOR_THIS_BLOCK;
    g_autoptr(GString) sentence = g_string_new(NULL);

    printable_append(sentence, program);
    g_string_append(sentence, " has file capabilities, which weir does not pass on, even to root. "
                              "Without them it may not start, or not do what it usually does.");
    outbox_incomplete(recorder->outbox, sentence->str);
}

void record_hidden(const Recorder *recorder, const Process *process)
{
    record_gap(recorder, process,
               "is unreadable or not dumpable, so the paths and addresses that it used are "
               "missing. Only root can see them.");
}
