/* Putting a question to the host, and remembering the answers that last. */
#pragma once

#include "sandbox/call.h"

/* For a server, without the lock: waits for the answer, unless an earlier one stands. The id and
 * the process are filled in here. A denial is false, and the caller's to report; if the question is
 * withdrawn instead, the call has been answered too. */
bool questions_ask(Call *call, WeirQuestion question);
