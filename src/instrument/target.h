/* What the runners of one program share. */
#pragma once

#include "instrument/runner.h"

struct Target {
    GStrv argv;
    WeirPolicy *policy;
    char *directory; /* the caller's */
    char *suffix;
    char *supervisor;
    GStrv formula_options;
    bool unchecked;
    bool watches_turns;
    bool hides_gaps;
    double start_seconds;
    bool reads_stdin;

    GMutex lock; /* for the rest */
    GHashTable *tables;
    GPtrArray *notes;
    uint32_t bindings[BINDINGS];
    guint bindings_version;
};

/* The tables of the module at path, which last as long as the target. */
GBytes *target_tables(Target *target, const char *path);
/* Each sentence is kept once. */
void target_note(Target *target, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Brings an engine's bindings up to date; version is of the last that it was given. */
void target_give_bindings(Target *target, uint32_t *bindings, guint *version);
void target_take_bindings(Target *target, const uint32_t *bindings);
