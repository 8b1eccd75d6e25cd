/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The steps that move labels and report sinks while the program runs; plan.c writes them.
 *
 * A step works on up to eight bytes. It finds labels in slots, and masks and addresses in the
 * thread's log. It is skipped if its gate, the mask of its result, is zero.
 */
#pragma once

#include "sets.h"
#include "state.h"

typedef enum {
    STEP_STOP,
    STEP_SINK,    /* the bytes of a under mask x reach a site */
    STEP_COPY,    /* to = a */
    STEP_CHOOSE,  /* to = x ? a : b */
    STEP_LOAD,    /* to = the memory at x + constant */
    STEP_STORE,   /* the reverse, from a */
    STEP_GET_X87, /* to = x87 register number x + constant */
    STEP_PUT_X87, /* the reverse, from a */
    STEP_PICK,    /* to[i] = a[picks[i]], or b[picks[i] - PICK_SECOND] */
    STEP_EXTEND,  /* to = a, whose size is lane, with its sign */
    STEP_PERMUTE, /* each lane of to = the lane of a that x names, of constant lanes in all */
    STEP_SHIFT,   /* each lane of to = that of a, moved up by constant bits, or constant * x;
                   * y is the mask of a, if that may be lanes.h's */
    STEP_MERGE,   /* each byte of to = that of a under x, and that of b under y */
    STEP_CARRY,   /* likewise, and lower bytes wherever x ^ y ^ z says that the carry is tainted */
    STEP_LANES,   /* each byte of to = all of its lane in a under x, and in b under y */
    STEP_GATHER,  /* to[0] = all of a under x, and b[0] if lane is set */
    STEP_OVERLAY, /* each byte of to = that of a under x, and b[0] under y */
    STEP_PACK,    /* to = lanes.h's labels for lane bytes of a, and as many of b */
} StepKind;

#define PICK_SECOND 64

typedef struct {
    UChar kind;
    UChar size;
    UChar lane;
    UChar gate, x, y, z; /* in the log, whose first word is always 0 */
    UShort to, a, b;     /* slots */
    union {
        Long constant;
        UChar picks[8];
        struct {
            struct Site *site; /* once it is needed */
            Addr instruction;
            UChar sink;
        };
        struct { /* in the STEP_STOP before a run of steps */
            Addr block;
            UInt runs;
        };
    };
} Step;

/* The registers' labels come first, at their offsets, with room before them for a shifted view. */
#define SLOT_LIMIT 65000
#define SLOT_REGISTERS 32
/* Where labels pass to and from opaque.c, as if it were a register. */
#define OFFSET_OPAQUE STATE_SIZE
#define SLOT_TEMPORARIES (SLOT_REGISTERS + STATE_SIZE + 32)

extern Label slots[SLOT_LIMIT + 64];
extern Int slots_in_use; /* by any block */

void steps_run(Step *step, const ThreadRegisters *registers);
/* Catches up with a block that a fault has cut short. */
void steps_finish(ThreadId thread);
/* Between blocks: has blocks translated again that only report what is known. */
void steps_retire(void);
