/* The valid word that a mistyped one was probably meant to be. */
#pragma once

#include <stdbool.h>

/* words ends with NULL, and is not empty. Letter case does not count. *is_close says whether a
 * slip of the hand explains the difference. */
const char *nearest_word(const char *typed, const char *const *words, bool *is_close);
