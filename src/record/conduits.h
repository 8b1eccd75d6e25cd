/* The standard streams of a replay. A program takes other branches for a terminal than for a pipe
 * or a file, so each stream is of its recorded kind, and weir passes the output on to its own. */
#pragma once

#include "record/stage.h"

typedef struct Conduits Conduits;

/* The recording must outlast them. */
Conduits *conduits_new(Stage *stage, const Recording *recording, WeirError **error);
void conduits_free(Conduits *conduits);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Conduits, conduits_free)

void conduits_attach(const Conduits *conduits, WeirSpec *spec);

/* Once the program has ended: passes on what is left. Returns the errno of a failure to, or 0. */
int conduits_drain(Conduits *conduits);
