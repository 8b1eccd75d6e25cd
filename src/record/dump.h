/* Writing the snapshots that the engine sends: regs.json, misc.json, mem/ and bin/. */
#pragma once

#include "record/channels.h"
#include "record/store.h"

typedef struct Dump Dump;

/* Sentences about what is missing are added to gaps. */
Dump *dump_new(Store *store, const char *const *excluded, GPtrArray *gaps);
void dump_free(Dump *dump);

/* Takes one message of a snapshot of that process. False if it is out of place. */
bool dump_take(Dump *dump, pid_t pid, const Message *message);

/* Of the main snapshot, once it is whole; else NULL. */
const SnapshotMessage *dump_main(const Dump *dump);
unsigned dump_api_count(const Dump *dump);
