/* A search for faults: from harmless inputs, on a thread for each core, to confirmed findings. */
#pragma once

#include "instrument/runner.h"

typedef struct Hunt Hunt;

enum { HUNT_INPUT_LIMIT = 1 << 20, HUNT_SOLVER_MS = 500 };

/* How the sentence about hunt_failure begins, in a report. */
#define HUNT_FAILED "The hunt could not go on: "

typedef struct {
    TargetOptions target; /* its suffix is taken from the seeds */
    const char *seeds;
    const char *folder;
    const char *solver; /* as solver_new takes it */
    bool no_solving;
    bool stop_at_first;
    unsigned jobs;
    double seconds; /* 0 for no limit */
    double run_seconds;
} HuntOptions;

/* The options must outlast the hunt. */
Hunt *hunt_start(const HuntOptions *options, WeirError **error);
void hunt_free(Hunt *hunt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hunt, hunt_free)

/* Call it until it gives true, when every thread has ended. It returns within a tenth of a second,
 * and meanwhile sees to the time limit, the folder's report and the exchange with AFL++. */
bool hunt_attend(Hunt *hunt);

/* The words of the command and the paths of the seeds. Ends with NULL. */
const char *const *hunt_inputs(const Hunt *hunt);

/* Safe from a signal handler. */
void hunt_interrupt(Hunt *hunt);

/* How things stand. The caller frees it. */
WeirReport *hunt_report(Hunt *hunt);

/* Once it is over: why it could not go on, or NULL. */
const WeirError *hunt_failure(const Hunt *hunt);
