/* Where a path lies, as seen from the directory of a run. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *cwd;
    char *project; /* the parent of cwd, where a build folder's sources are; or else cwd */
} Places;

void places_init(Places *places, const char *cwd);
void places_clear(Places *places);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Places, places_clear)

/* In one of the system's folders, and not in the project. */
bool places_is_system(const Places *places, const char *path);

/* One that libc tries unasked, and does without. */
bool places_is_system_socket(const char *address);

/* "a.c", "../src/a.c" or "/tmp/a.c". Not yet printable. The caller frees it. */
char *places_name(const Places *places, const char *path, bool is_folder);
