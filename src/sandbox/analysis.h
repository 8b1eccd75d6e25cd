/* What a layer above the sandbox gives it, to have a command run under the engine. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

#define ENGINE_FILE_X86_64 "weir-amd64-linux"
#define ENGINE_FILE_I386 "weir-x86-linux"

typedef struct {
    char *directory; /* NULL for a run without the engine */
    GStrv options;
    int journal;   /* borrowed */
    char *awaited; /* if set, only the first program of this name and its descendants get it */
    char *keep_in; /* if set, the folder in which to save their inputs; see kept.h */
    uint64_t most_kept_bytes; /* of one file */
} EngineSpec;

/* An analysis is described in a spec, and has a state in each run of that spec. */
typedef struct {
    void (*free_description)(void *description);
    /* Fills engine and returns the state, or NULL after setting an error. */
    void *(*begin)(const WeirSpec *spec, WeirReport *report, EngineSpec *engine, WeirError **error);
    WeirProgress (*progress)(const void *state);
    /* However the run ended, and before the report is sealed. */
    void (*finish)(void *state, WeirReport *report);
    void (*free_state)(void *state);
} Analysis;

static inline void engine_spec_clear(EngineSpec *engine)
{
    g_free(engine->directory);
    g_strfreev(engine->options);
    g_free(engine->awaited);
    g_free(engine->keep_in);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EngineSpec, engine_spec_clear)
