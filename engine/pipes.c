/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The taint of what is inside the process's own pipes.
 */
#include "pipes.h"

#include "labels.h"
#include "options.h"
#include "shadow.h"

struct OwnPipe {
    OwnPipe *next;
    UWord inode;
    FileId id;
    XArray *pieces;
    Word first; /* those before it have been dropped */
};

/* The one descriptor that reads a pipe. A pipe that has had several is kept for good. */
typedef struct Reader {
    struct Reader *next;
    UWord fd;
    OwnPipe *pipe;
} Reader;

static VgHashTable *pipes;
static VgHashTable *readers;

void pipes_made(Int fd)
{
    FileStatus status;

    if (!status_of_fd(fd, &status))
        return;
    if (!pipes) {
        pipes = VG_(HT_construct)("weir.pipes");
        readers = VG_(HT_construct)("weir.readers");
    }
    pipes_closed(fd);

    OwnPipe *pipe = VG_(malloc)("weir.pipe", sizeof *pipe);
    Reader *reader = VG_(malloc)("weir.pipe", sizeof *reader);
    *pipe = (OwnPipe){
        .inode = status.id.inode,
        .id = status.id,
        .pieces = VG_(newXA)(VG_(malloc), "weir.pipe", VG_(free), sizeof(Piece)),
    };
    *reader = (Reader){.fd = fd, .pipe = pipe};
    VG_(HT_add_node)(pipes, pipe);
    VG_(HT_add_node)(readers, reader);
}

void pipes_duplicated(Int fd)
{
    if (readers)
        VG_(free)(VG_(HT_remove)(readers, fd));
}

void pipes_closed(Int fd)
{
    Reader *reader = readers ? VG_(HT_remove)(readers, fd) : NULL;

    if (!reader)
        return;
    pipe_keep(reader->pipe, (Span){0, 0});
    VG_(deleteXA)(reader->pipe->pieces);
    VG_(free)(VG_(HT_remove)(pipes, reader->pipe->inode));
    VG_(free)(reader);
}

OwnPipe *pipe_of(const Descriptor *descriptor)
{
    if (descriptor->kind != OPEN_PIPE || !pipes)
        return NULL;

    OwnPipe *pipe = VG_(HT_lookup)(pipes, descriptor->id.inode);
    return pipe && same_file(pipe->id, descriptor->id) ? pipe : NULL;
}

static Piece *piece_at(const OwnPipe *pipe, Word index)
{
    return VG_(indexXA)(pipe->pieces, index);
}

static ULong end_of(const Piece *piece)
{
    return piece->start + piece->length;
}

void pipe_keep(OwnPipe *pipe, Span bytes)
{
    Word count = VG_(sizeXA)(pipe->pieces);

    while (count > pipe->first && piece_at(pipe, count - 1)->start >= bytes.end) {
        VG_(free)(piece_at(pipe, --count)->bounds);
        VG_(dropTailXA)(pipe->pieces, 1);
    }
    if (count > pipe->first) {
        Piece *last = piece_at(pipe, count - 1);

        last->length = MIN(last->length, bytes.end - last->start);
    }
    while (pipe->first < count && end_of(piece_at(pipe, pipe->first)) <= bytes.start)
        VG_(free)(piece_at(pipe, pipe->first++)->bounds);
    if (pipe->first > count / 2) {
        VG_(dropHeadXA)(pipe->pieces, pipe->first);
        pipe->first = 0;
    }
}

void pipe_add(OwnPipe *pipe, const Piece *piece)
{
    SizeT size = 2 * piece->count * sizeof(UInt);
    Piece copy = *piece;

    copy.bounds = size ? VG_(memcpy)(VG_(malloc)("weir.pipe", size), piece->bounds, size) : NULL;
    VG_(addToXA)(pipe->pieces, &copy);
}

static Word first_reaching(const OwnPipe *pipe, ULong offset)
{
    Word low = pipe->first;
    Word high = VG_(sizeXA)(pipe->pieces);

    while (low < high) {
        Word middle = (low + high) / 2;

        if (end_of(piece_at(pipe, middle)) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void pipe_visit(const OwnPipe *pipe, Span bytes, ULong to, void (*visit)(const Piece *))
{
    for (Word i = first_reaching(pipe, bytes.start); i < VG_(sizeXA)(pipe->pieces); i++) {
        Piece piece = *piece_at(pipe, i);
        ULong start = MAX(piece.start, bytes.start);
        UInt copied[2];

        if (start >= bytes.end)
            break;
        piece.length = MIN(end_of(&piece), bytes.end) - start;
        if (piece.flags & PIECE_COPY) {
            copied[0] = piece.bounds[0] + (start - piece.start);
            copied[1] = copied[0] + piece.length;
            piece.bounds = copied;
            piece.count = 1;
        }
        piece.start = to + (start - bytes.start);
        visit(&piece);
    }
}

static void taint_piece(const Piece *piece)
{
    Label label = 0;

    shadow_wake();
    shadow_taint(piece->start, piece->length);
    if (!options.origins)
        return;
    if (piece->flags & PIECE_COPY) {
        labels_number(piece->start, piece->length, piece->bounds[0]);
        return;
    }
    for (UInt i = 0; i < piece->count; i++)
        label = label_union(label, label_of_range(piece->bounds[2 * i], piece->bounds[2 * i + 1]));
    for (UInt i = 0; i < piece->length; i++)
        labels_write(piece->start + i, 1, &label);
}

void pipe_taint(const OwnPipe *pipe, Span bytes, Addr start)
{
    pipe_visit(pipe, bytes, start, taint_piece);
}
