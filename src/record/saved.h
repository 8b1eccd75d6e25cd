/* What the sandbox has kept of a run, made into files/, files.json and inputs.json. */
#pragma once

#include "record/store.h"
#include "sandbox/kept.h"

typedef struct {
    KeptRecord record;
    char *kind;
    char *path; /* or NULL */
} SavedStream;

typedef struct {
    /* Of the main image. program is NULL if there was none. */
    char *program;
    char *cwd;
    GStrv argv; /* as it found them on its stack */
    unsigned added_arguments;
    GStrv environment;
    unsigned umask;
    unsigned parent_pid;
    SavedStream streams[3];
    char *stdin_data; /* or NULL */

    GPtrArray *paths; /* in order of first sight */
    unsigned file_count;
    uint64_t file_bytes;
    GPtrArray *too_large; /* paths, which belong to the above */
} Saved;

/* Moves the contents into files/, and removes CAPTURE_KEPT. A failure is left in the store. */
Saved *saved_collect(Store *store);
void saved_free(Saved *saved);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Saved, saved_free)

void saved_write_inputs(const Saved *saved, Store *store);
void saved_write_files(const Saved *saved, Store *store, bool is_concrete);
void saved_put_status(GString *out, const struct stat *status);
