/* Why input that was to be followed never arrived. The sentences are printable. */
#pragma once

#include "report/places.h"
#include "weir/weir.h"

/* Whether the run followed taint, and there was none. */
bool nothing_was_tainted(const WeirReport *report);

/* The caller frees these. The second is empty if each file that was named was read. */
char *causes_for_nothing(const WeirReport *report, const Places *places);
char *causes_for_unread_files(const WeirReport *report, const Places *places);
