/* Putting one question to the user. These fill in its answer and whole_folder. */
#pragma once

#include "cli/asker.h"
#include "cli/pinentry.h"
#include "cli/terminal.h"
#include "cli/wording.h"

/* The terminal is borrowed. The dialogue ends in a denial once cancel is readable. */
void dialogue_on_terminal(const Asking *asking, const Terminal *terminal, int cancel,
                          Inquiry *inquiry);

/* False if the pinentry failed, whatever the answer then is. */
bool dialogue_by_pinentry(const Asking *asking, Pinentry *pinentry, Inquiry *inquiry,
                          WeirError **error);

static inline bool answer_allows(WeirAnswer answer)
{
    return answer == WEIR_ANSWER_ALLOW_ONCE || answer == WEIR_ANSWER_ALLOW_FOR_RUN ||
           answer == WEIR_ANSWER_ALLOW_ALWAYS;
}
