/* Putting a question to the host, and remembering the answers that last. */
#pragma once

#include "sandbox/call.h"

void questions_init(Outbox *outbox, bool host_answers);

/* For a server, without the lock: waits for the answer, unless an earlier one stands. The id and
 * the process are filled in here. A denial is false, and the caller's to report; if the question is
 * withdrawn instead, the call has been answered too. */
bool questions_ask(Call *call, WeirQuestion question);

/* With the lock, once the call has its answer. */
void questions_conclude(Call *call);

/* The rights at a path that answers have given: for the run, or to this call. call may be NULL. */
unsigned questions_granted(const Call *call, const char *path);

/* The rest are for the main thread. */

/* The id of the question that the host has, or 0. */
uint32_t questions_open(void);
void questions_answer(uint32_t id, WeirAnswer answer, bool whole_folder);
