/* Flows gathered into the few groups that a summary or a drawing can show. */
#pragma once

#include "report/flows.h"
#include "report/places.h"

enum { FIRST_FLOWS = 4 };

/* Bytes of several sources. */
typedef struct {
    const WeirSource *source;
    Ranges ranges;
} Share;

/* A flow, joined with any that carry on from it from other lines. */
typedef struct {
    WeirRange output;
    Origin copied; /* if it is a copy; otherwise the origins are the flow's */
    const Flow *flow;
    bool reversed; /* a copy, from the last byte to the first */
} Stretch;

/* The flows of all processes into one kind of sink, at one target or place. */
typedef struct {
    const WeirSink *sink; /* the first */
    GPtrArray *shares;
    uint64_t input_bytes;
    Ranges output;
    Stretch first[FIRST_FLOWS];
    size_t stretches;  /* more than FIRST_FLOWS if they are not all kept */
    unsigned distance; /* 0 for a final output or the program's own lines; more for the rest */
} Group;

typedef struct {
    GPtrArray *outputs; /* in order of first appearance */
    GPtrArray *steered; /* the program's own lines first, then those with the least input */
} Digest;

/* With by_place, the lines that write to one target are kept apart. */
Digest digest_make(const WeirReport *report, bool by_place);
void digest_clear(Digest *digest);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Digest, digest_clear)

GPtrArray *shares_of_origins(const Flows *flows, const Origin *origins, size_t count);
