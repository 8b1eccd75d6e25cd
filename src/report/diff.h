/* What one run touched and another did not, apart from what differs between any two runs. */
#pragma once

#include <glib.h>
#include <stdio.h>

#include "weir/weir.h"

typedef enum { DIFF_FINDINGS, DIFF_PROGRAMS, DIFF_ADDRESSES, DIFF_PATHS } DiffGroup;

/* Its strings are static, or belong to the reports. */
typedef struct {
    const char *action; /* "read", "connect" or a finding's rule; equal ones are one pointer */
    const char *name;   /* a path or an address, as its own report has it */
    const WeirLocation *location; /* of a finding */
    uint32_t process;             /* the first that did it, or 0 */
    DiffGroup group;
    bool is_new; /* otherwise it has vanished */
    bool is_probe;
    bool refused;
    bool absent;
    bool temporary;
} Difference;

/* Of Difference. reports are the old one and the new one; see diff_moves.h for moves. */
GArray *diff_reports(const WeirReport *const reports[2], const GPtrArray *moves);

typedef struct {
    const char *const *ignored; /* patterns; may be NULL */
    bool only_new;
} DiffFilter;

/* Writes a line for each that passes the filter, and counts the vanished ones and the new ones. */
void diff_write(const WeirReport *const reports[2], const GArray *differences, DiffFilter filter,
                FILE *stream, size_t counts[2]);
