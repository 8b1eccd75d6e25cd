/* The files that describe a recording as a whole: weir.json, state.json and settings.json. */
#pragma once

#include "record/capture.h"
#include "record/saved.h"

enum { RECORDING_FORMAT = 1, NO_ID = -1 };

/* The options of ARCUS's tracer that a capture has no use for. */
typedef struct {
    int64_t uid;
    int64_t gid;
    gboolean concrete_argv;
    gboolean concrete_env;
    gboolean concrete_fs;
    gboolean time;
    gboolean no_state;
    gboolean keep_perf;
} TracerSettings;

typedef struct {
    const TracerSettings *settings;
    const CaptureOptions *options;
    const Capture *capture;
    const Saved *saved;
    const WeirReport *report;
    const GPtrArray *gaps; /* sentences, beside the report's */
} Manifest;

/* Whether the folder has a weir.json that weir wrote. */
bool manifest_is_in(const char *directory);
/* Marks the folder as a recording that is not complete. */
void manifest_begin(Store *store);
/* The last to be written, and only if all else was. */
void manifest_finish(Store *store, const Manifest *manifest);
