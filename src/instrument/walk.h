/* Stepping through the records of a journal that may hold anything, and may still be changing. So
 * each number is copied out before it is checked. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "engine/records.h"

typedef struct {
    int descriptor;
    const uint8_t *bytes;
    uint64_t size;
    bool damaged; /* something was stepped over */

    uint32_t images;
    JournalSegment segment;
    uint64_t next_segment;
    uint64_t next_record;
    uint64_t records_end;
    uint64_t segments_end;
} Walk;

/* A copy of a record, without its text, words or bits. */
typedef union {
    Record record;
    NameRecord name;
    ExtentRecord extent;
    InputRecord input;
    SiteRecord site;
    ReachRecord reach;
    OutputRecord output;
    HopRecord hop;
    NoteRecord note;
    NodeRecord node;
    EventRecord event;
    ConcreteRecord concrete;
} RecordHead;

/* The rest, which is still in the journal. */
typedef struct {
    const void *bytes;
    size_t size;
} RecordTail;

void walk_rewind(Walk *walk);
/* False after the last. The record lies within its segment, and is long enough for its kind. */
bool walk_next(Walk *walk, RecordHead *head, RecordTail *tail);
