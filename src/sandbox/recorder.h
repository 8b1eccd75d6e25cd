/* Decides what goes into the report, and words what is missing from it. */
#pragma once

#include "policy/scopes.h"
#include "sandbox/outbox.h"
#include "sandbox/task.h"

typedef struct {
    Outbox *outbox;
    const Scopes *scopes;
    bool refusals_only;
    bool is_merged;   /* repeats have been counted already, so few more will follow */
    uint64_t repeats; /* each access and refusal stands for this many more */
    bool silent;      /* takes no accesses, refusals or gaps, and needs none of the above */
} Recorder;

void record_process(const Recorder *recorder, WireKind kind, const Process *process);

/* These fill in the process. For stamp, see report.h. */
void record_access(const Recorder *recorder, const Process *process, WeirAccess access,
                   uint64_t stamp);
void record_refusal(const Recorder *recorder, const Process *process, WeirRefusal refusal);
void record_connection(const Recorder *recorder, const Process *process, WeirConnection connection);

/* Adds a sentence to "incomplete": the program's path, then the rest, which must be printable. */
void record_gap(const Recorder *recorder, const Process *process, const char *rest, ...)
    G_GNUC_PRINTF(3, 4);

/* The gap left by a process whose memory or /proc entries are closed to weir. */
void record_withheld_capabilities(const Recorder *recorder, const char *program);
void record_hidden(const Recorder *recorder, const Process *process);
