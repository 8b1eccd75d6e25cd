/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * What the program's descriptors stand for. The kernel is asked at first use, so it does not matter
 * how one came to be open. Only what cannot change before it is closed is remembered.
 */
#pragma once

#include "conduits.h"
#include "kernel.h"
#include "peers.h"
#include "records.h"

typedef enum { OPEN_FILE, OPEN_PIPE, OPEN_DEVICE, OPEN_CONNECTION, OPEN_DATAGRAMS } OpenKind;

typedef struct {
    UInt users;
    Int fd;
    OpenKind kind; /* only a file has offsets of its own; the engine counts those of the rest */
    FileId id;
    ULong key;
    ULong size; /* when it was first used: just a hint */
    HChar *path;

    bool selected;
    XArray *spans; /* the offsets to taint; NULL unless it is a source */
    Input *input;  /* NULL for a socket that goes by its peer's name */

    JournalStream *stream; /* for datagrams, those of the latest peer */
    JournalStream spare;
    Conduit *conduit; /* once it has been found; see pipes.h and stores.h */

    Int family;
    bool talks_to_kernel;
    SocketAddress address; /* that the latest call gave */
    HChar *peer;
    UInt connects; /* how many had been made when peer was found */
} Descriptor;

static inline bool is_socket(const Descriptor *descriptor)
{
    return descriptor->kind == OPEN_CONNECTION || descriptor->kind == OPEN_DATAGRAMS;
}

static inline ULong key_of_file(FileId id)
{
    return hash_mix(hash_mix(1, id.device), id.inode);
}

/* NULL if fd is not open. Another thread may close it at any time, so release it after use. */
Descriptor *descriptor_hold(Int fd);
void descriptor_release(Descriptor *descriptor);
void descriptors_forget(UInt first, UInt last);
void descriptors_connected(void);

bool descriptor_is_source(Descriptor *descriptor);
const HChar *descriptor_path(Descriptor *descriptor);

/* Says which peer the datagram in hand is for or from. length is 0 if the call did not name one. */
void descriptor_address(Descriptor *descriptor, Addr address, UInt length);
/* Its path, or its peer. */
const HChar *descriptor_name(Descriptor *descriptor);
JournalStream *descriptor_stream(Descriptor *descriptor);

/* The parts of some bytes of a source that are to be tainted, one after another:
 *
 *     for (Selection s = selection_of(source, bytes); selection_next(&s);)
 */
typedef struct {
    Input *input;
    Span bytes;
    Span likely; /* see input_position */
    const XArray *spans;
    Word index;
    Span within;
    ULong size;
} Selection;

Selection selection_of(Descriptor *source, Span bytes);
bool selection_next(Selection *selection);
/* Taints what is selected of the bytes, which the named call has put at start. */
void descriptor_taint(Descriptor *source, Span bytes, Addr start, const HChar *call);
