/* An exec in a run with a root of its own. The kernel would look for the program's interpreter and
 * loader on the machine, so it executes the engine's file in the program's place. At the exec stop
 * that gets the program's arguments, and the engine is put in as for any other program. */
#pragma once

#include "sandbox/engine.h"

struct StandIn {
    int program; /* the ELF file at the end of any "#!" lines, or -1 */
    Abi abi;
    int failure; /* the errno that the kernel would give */
    char *spelling;
    GPtrArray *interpreters; /* the words of those lines, in the order of the new arguments */
};

StandIn *stand_in_new(void);

void stand_in_set_engine(const Engine *engine);

/* Answers an exec that has been judged with the file to execute in its place. */
void stand_in_answer(Call *call, const Lookup *lookup, const Resolved *file);
/* With the lock. Whether this is the exec of that file, which is then left to go on. */
bool stand_in_is_executed(Call *call);

/* At the exec stop: the arguments that the kernel would have given the program. */
GStrv stand_in_arguments(const StandIn *stand_in, char **given);
/* Puts them on the new stack. Returns an errno. */
int stand_in_push_arguments(const StandIn *stand_in, pid_t tid);
