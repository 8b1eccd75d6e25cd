/* The supervisor's messages to the library.
 *
 * Sending never blocks, so a host that is busy elsewhere cannot stall the tree. Repeats merge while
 * they wait, so what piles up meanwhile follows distinct accesses and not calls. */
#pragma once

#include <glib.h>

#include "sandbox/wire.h"

typedef struct Outbox Outbox;

Outbox *outbox_new(int socket);

void outbox_process(Outbox *outbox, WireKind kind, const WeirProcess *process);
void outbox_access(Outbox *outbox, const WeirAccess *access, uint64_t stamp, bool is_merged);
void outbox_connection(Outbox *outbox, const WeirConnection *connection);
void outbox_refusal(Outbox *outbox, const WeirRefusal *refusal);
/* Its cut may be NULL. */
void outbox_closure(Outbox *outbox, const WeirClosure *closure);
void outbox_question(Outbox *outbox, WireKind kind, const WeirQuestion *question);
void outbox_incomplete(Outbox *outbox, const char *sentence);
void outbox_stopped(Outbox *outbox);
void outbox_failure(Outbox *outbox, const WeirError *error);
void outbox_outcome(Outbox *outbox, const WireOutcome *outcome);

/* Makes what is waiting due now. */
void outbox_hurry(Outbox *outbox);

/* The monotonic time at which outbox_send has work, or G_MAXINT64. */
gint64 outbox_due(const Outbox *outbox);

/* Whether outbox_send is waiting for room in the socket. */
bool outbox_is_stalled(const Outbox *outbox);
bool outbox_is_empty(const Outbox *outbox);

/* Sends what is due and fits. If the host is gone, it is dropped. */
void outbox_send(Outbox *outbox);
