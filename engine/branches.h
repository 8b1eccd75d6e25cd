/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The branches layer, which records control flow as Intel PT. It shares no work with the layers of
 * taint, so a run that asks for it gets a tool of its own.
 */
#pragma once

#include "core.h"

typedef struct {
    Bool wanted;      /* --weir-branches=yes */
    Bool packets;     /* --weir-packets=no records only the rest */
    Bool state;       /* --weir-state=yes: sends the memory of snapshots */
    Bool keeps_stdin; /* --weir-keep-stdin=yes */
    Bool api;         /* --weir-snapshot-api=yes */
    Bool has_snapshot_at;
    Addr snapshot_at; /* --weir-snapshot-at=HEX */
} BranchOptions;

extern BranchOptions branch_options;

/* In place of the rest of the tool's description. False if the run does not ask for this layer. */
bool branches_take_over(void);

void branches_before_lifting(VexTranslateArgs *arguments);

IRSB *branch_instrument(VgCallbackClosure *closure, IRSB *original, const VexGuestLayout *layout,
                        const VexGuestExtents *extents, const VexArchInfo *host, IRType guest_word,
                        IRType host_word);
