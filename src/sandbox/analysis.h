/* What a layer above the sandbox gives it, to have a command run under the engine. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

#define ENGINE_FILE_X86_64 "weir-amd64-linux"
#define ENGINE_FILE_I386 "weir-x86-linux"

typedef struct {
    char *directory; /* NULL for a run without the engine */
    GStrv options;
    int journal; /* borrowed */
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
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EngineSpec, engine_spec_clear)
