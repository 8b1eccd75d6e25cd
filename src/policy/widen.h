/* Choosing a few folders that stand for many paths, without opening what is precious. */
#pragma once

#include "policy/policy.h"

/* What a folder is to the user. */
typedef enum {
    FOLDER_ORDINARY,
    FOLDER_SHARED,  /* /tmp, ~/.cache, or above the run's directory: only if nothing less will do */
    FOLDER_PRIVATE, /* home, above it, ~/.ssh or ~/.config: never */
} FolderKind;

typedef struct Widener Widener;

Widener *widener_new(const char *cwd, char **environment);
void widener_free(Widener *widener);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Widener, widener_free)

/* A rule is at this path, so one above it would not reach what is below it. */
void widener_add_wall(Widener *widener, const char *path);

/* All paths are canonical. */
FolderKind widener_judge(Widener *widener, const char *folder);

/* The folder that holds path; NULL at the root or at a wall. The caller frees it. */
char *widener_parent(const Widener *widener, const char *path);

/* The highest of path and its parents that is a key of set, or NULL. The set owns it. */
const char *widener_find_cover(const Widener *widener, GHashTable *set, const char *path);

/* Adds to a set of owned paths each folder that has more than most_named entries in use. */
void widener_fold(Widener *widener, GHashTable *paths, unsigned most_named);
