/* The parts of a caller's memory that its line shows. Whatever reads them later gets the same
 * bytes, or the same fault, so the broker acts on what the rules judged. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    GSList *pieces; /* NULL until something is kept */
} Snapshot;

void snapshot_clear(Snapshot *snapshot);

/* bytes is NULL for a range that could not be read. */
void snapshot_keep(Snapshot *snapshot, uint64_t address, const void *bytes, size_t size);

/* How much more of a string to read at address, with done bytes of it read already. */
size_t snapshot_step(uint64_t address, size_t done);

/* As memory_read and memory_read_string, except where the snapshot knows better. */
int snapshot_read(const Snapshot *snapshot, pid_t tid, uint64_t address, void *buffer, size_t size);
int snapshot_read_string(const Snapshot *snapshot, pid_t tid, uint64_t address, char *buffer,
                         size_t size);
