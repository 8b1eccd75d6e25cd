/* Calls as indented lines, in the order in which they were made. */
#pragma once

#include <stdio.h>

#include "record/stacks.h"

typedef struct CallTree CallTree;

/* Shows as many levels as depth, or for 0 all of them. */
CallTree *call_tree_new(Stacks *stacks, FILE *stream, unsigned depth);
/* Writes the line that it still holds. */
void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

/* The last lines of one thread's tree, printable and oldest first, and then one that says where it
 * ended. Only the end of the trace is decoded. directory is the recording's, or NULL. */
GStrv calls_last(const char *directory, const char *trace_path, uint64_t thread, unsigned most,
                 WeirError **error);
