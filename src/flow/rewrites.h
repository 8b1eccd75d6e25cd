/* Changes to text that alter its length, which no formula over the present bytes can express. */
#pragma once

#include "flow/path.h"

/* Each adds whole inputs to a list of GBytes. */

/* For an EVENT_WORD: the word of the input gives way to the one that it was compared with. */
void rewrite_word(const Path *path, const FormulaEvent *event, GPtrArray *inputs);
/* A decimal number that the goal depends on gives way to one that meets it. */
void rewrite_number(Path *path, Goal goal, GPtrArray *inputs);
