/* From the engine's positions to the bytes of sources. */
#pragma once

#include "engine/records.h"
#include "report/flows.h"

/* In an Origin, for positions that no extent covers. */
#define NO_SOURCE UINT32_MAX

typedef struct Positions Positions;

Positions *positions_new(void);
void positions_free(Positions *positions);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Positions, positions_free)

/* These return false for extents that no engine would record, and leave them out. */
bool positions_add(Positions *positions, const ExtentRecord *record, uint32_t source);
bool positions_settle(Positions *positions);

/* The bytes that start stands for, as far towards end as they follow on in one source. */
Origin positions_find(Positions *positions, uint64_t start, uint64_t end);

/* Sorts origins by source and start, and joins those that touch. Returns how many are left. */
size_t origins_settle(Origin *origins, size_t count);
