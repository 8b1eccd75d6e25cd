/* Running a command with the engine's branches layer, and writing what it sends. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

/* With saves_state, this folder is left in the directory for saved.h. It holds what the sandbox
 * has kept, and what was read from a stdin that is no file. */
#define CAPTURE_KEPT ".kept"
#define CAPTURE_STDIN CAPTURE_KEPT "/stdin"

typedef struct Capture Capture;

typedef struct {
    const char *directory; /* it exists */
    bool no_trace;
    /* These describe a snapshot. Even one that is not written is marked in the trace. */
    bool has_snapshot_address;
    uint64_t snapshot_address; /* as --snapshot-rva */
    bool snapshot_api;
    /* Also writes the snapshots, and has the sandbox save the inputs. */
    bool saves_state;
    bool omits_stdin;
    bool main_is_aside;    /* the main trace goes in traces/, like the others */
    const char *wait_exec; /* or NULL */
    uint64_t most_file_bytes;
    const char *const *excluded; /* resolved paths, or NULL */
} CaptureOptions;

typedef enum { IMAGE_KILLED, IMAGE_EXITED, IMAGE_EXECUTED, IMAGE_SIGNALLED } ImageEnd;

/* See docs/recording-format.md. */
typedef struct {
    char *name;
    char *path;
    char *trace;     /* from the directory; NULL if there is none */
    GArray *threads; /* of int32_t */
    int32_t pid;
    unsigned bits;
    ImageEnd end;
    uint32_t last_thread; /* the one that ran last */
    uint64_t items;
    uint64_t plain_bytes; /* of the log */
    uint64_t packed_bytes;
    bool went_deep;     /* more calls or returns were unmatched than ARCUS's decoder takes */
    bool replaced_code; /* that had run */
} CapturedImage;

/* Makes the next run of spec write traces into the directory. It changes nothing else in spec. The
 * capture and options must outlast the run, which has a thread of its own in the caller. */
Capture *capture_attach(WeirSpec *spec, const CaptureOptions *options);
void capture_free(Capture *capture);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Capture, capture_free)

/* Once the run is over. The main image is first, and NULL follows the last. */
const CapturedImage *capture_image(const Capture *capture, size_t index);
/* Why something could not be written, or NULL. */
const WeirError *capture_failure(const Capture *capture);

typedef struct {
    uint64_t size;
    uint64_t repeats;
} CapturedReads;

/* What saves_state has brought. */
typedef struct {
    bool has_snapshot;
    uint64_t snapshot_address;
    uint32_t snapshot_thread;
    unsigned api_snapshots;
    const GArray *stdin_reads;
} CapturedState;

CapturedState capture_state(const Capture *capture);
