/* A trace as the steps that its threads took. Memory does not grow with the trace's length. */
#pragma once

#include "record/code.h"
#include "record/modules.h"

/* How a thread came to a step. */
typedef enum {
    ARRIVAL_STRAIGHT, /* from the instruction before */
    ARRIVAL_RESUMED,  /* from the kernel, or for the first time */
    ARRIVAL_ASTRAY,   /* by a branch to where there is no code */

    /* ARCUS lists these as blocks. */
    FIRST_BLOCK_ARRIVAL,
    ARRIVAL_BRANCH = FIRST_BLOCK_ARRIVAL, /* conditional, taken or not */
    ARRIVAL_JUMP,
    ARRIVAL_CALL,
    ARRIVAL_RETURN,
    ARRIVAL_DIVERTED, /* by no instruction: a snapshot's mark, or an aborted transaction */
    ARRIVAL_LISTED,   /* the perf container does not say how */
} Arrival;

/* Instructions that ran in a row. There are none if the thread was stopped before the first. */
typedef struct {
    uint64_t thread;
    uint64_t address;
    uint64_t last; /* the address of the last instruction */
    uint32_t instructions;
    Arrival arrival;
} Step;

static inline bool step_is_block(const Step *step)
{
    return step->arrival >= FIRST_BLOCK_ARRIVAL;
}

typedef struct Decoder Decoder;

/* Takes over the descriptor, even if it fails. path is for messages. The recording, which may be
 * NULL, is where symbols are looked for. */
Decoder *decoder_new(int fd, const char *path, Recording *recording, WeirError **error);
Decoder *decoder_open(const char *path, Recording *recording, WeirError **error);
void decoder_free(Decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoder, decoder_free)

/* Leaves out the other threads, and this one's first few buffers. */
void decoder_follow(Decoder *decoder, uint64_t thread, uint64_t buffers_to_skip);

/* False at the end, or at damage. */
bool decoder_next(Decoder *decoder, Step *step);

/* Names the file, the offset and the cause. NULL while there is none. */
const WeirError *decoder_damage(const Decoder *decoder);
/* How often the processor has lost packets so far. */
uint64_t decoder_overflows(const Decoder *decoder);

/* These stand as they did at the latest step. */
Code *decoder_code(const Decoder *decoder);
Modules *decoder_modules(const Decoder *decoder);
