/* Whether two runs took the same branches: each thread of each process image, block for block. */
#pragma once

#include "record/capture.h"
#include "record/recording.h"

typedef struct {
    bool is_partial; /* set by the caller: the replay was stopped, so either side may end first */
    uint64_t blocks; /* that agreed */
    unsigned threads;
    unsigned images;
    char *difference; /* printable lines about the first, or NULL */
} Comparison;

static inline void comparison_clear(Comparison *comparison)
{
    g_free(comparison->difference);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

/* folder is where the capture wrote. False if a trace cannot be read to the end. */
bool compare_runs(Recording *recording, const Capture *capture, const char *folder,
                  Comparison *comparison, WeirError **error);
