/* The names that two runs used, in one tree, where those that differ only by chance are one. */
#pragma once

#include "report/diff.h"

typedef struct NameTree NameTree;

typedef enum {
    NAME_WAS_THERE,
    NAME_IS_NEW,       /* it was not there before the run, and so may be made up */
    NAME_IS_TEMPORARY, /* and it had gone by the end */
} NameAge;

NameTree *name_tree_new(const WeirReport *const reports[2]);
void name_tree_free(NameTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(NameTree, name_tree_free)

/* key is use's name as the new run would spell it. The first age given for it counts, and the first
 * use with each action and verdict. */
void name_tree_add(NameTree *tree, const char *key, NameAge age, const Difference *use);

/* Appends each Difference that only one of the runs has. */
void name_tree_compare(NameTree *tree, GArray *differences);
