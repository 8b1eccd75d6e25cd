/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "branch_code.h"

#include "branch_channel.h"
#include "branch_packets.h"
#include "branch_snapshot.h"
#include "branches.h"
#include "kernel.h"
#include "supervisor.h"

/* Code is sent in chunks, since ARCUS's decoder is slow on many small items. */
#define CHUNK_PAGES 16
#define CHUNK_SIZE (CHUNK_PAGES * VKI_PAGE_SIZE)

typedef struct {
    bool is_sent;
    bool is_stale; /* it has no translations, and may have changed */
    bool has_run;
    UChar ran[VKI_PAGE_SIZE / 8]; /* the bytes on which packets may depend */
    UChar bytes[VKI_PAGE_SIZE];   /* as the host has them */
} Page;

typedef struct Chunk {
    struct Chunk *next;
    UWord start;
    Page pages[CHUNK_PAGES];
} Chunk;

typedef struct {
    RangeMessage range;
    FileId file;
    HChar *path;
} Module;

extern const UChar VG_(trampoline_stuff_start)[];

static VgHashTable *chunks;
static XArray *modules;

void branch_code_start(void)
{
    chunks = VG_(HT_construct)("weir.code");
    modules = VG_(newXA)(VG_(malloc), "weir.modules", VG_(free), sizeof(Module));
}

SizeT branch_code_read(void *copy, Addr start, SizeT length)
{
    struct vki_iovec to = {copy, length}, from = {(void *)start, length};
    Word size = own_call(__NR_process_vm_readv, VG_(getpid)(), (UWord)&to, 1, (UWord)&from, 1, 0);

    return MAX(size, 0);
}

static Page *page_at(Addr address)
{
    Addr start = VG_ROUNDDN(address, CHUNK_SIZE);
    Chunk *chunk = VG_(HT_lookup)(chunks, start);

    if (!chunk) {
        chunk = VG_(calloc)("weir.chunk", 1, sizeof *chunk);
        chunk->start = start;
        VG_(HT_add_node)(chunks, chunk);
    }
    return &chunk->pages[(address - start) / VKI_PAGE_SIZE];
}

static void send_page(Page *page, Addr start)
{
    page->is_sent = true;
    if (branch_options.packets)
        channel_send(MESSAGE_CODE, &(RangeMessage){start, VKI_PAGE_SIZE}, page->bytes,
                     VKI_PAGE_SIZE);
}

static void raise_barrier(void)
{
    packets_end_run();
    channel_send(MESSAGE_BARRIER, NULL, NULL, 0);
}

static bool ran(const Page *page, UInt offset)
{
    return page->ran[offset / 8] >> offset % 8 & 1;
}

static bool differs_where_it_ran(const Page *page, const UChar *now, UInt start, UInt end)
{
    for (UInt i = start; i < end; i++) {
        if (page->bytes[i] != now[i] && ran(page, i))
            return true;
    }
    return false;
}

/* Brings the page up to date from start to end, and wherever nothing has run. */
static void update(Page *page, Addr address, UInt start, UInt end)
{
    UChar now[VKI_PAGE_SIZE];

    if (branch_code_read(now, address, sizeof now) != sizeof now) {
        if (page->is_stale || start == end)
            return;
        VG_(memcpy)(now, (const void *)address, sizeof now); /* Valgrind has just read some */
    }
    if (page->is_sent && !VG_(memcmp)(now, page->bytes, sizeof now))
        return;
    if (page->has_run && differs_where_it_ran(page, now, start, end)) {
        raise_barrier();
        if (page->is_stale)
            VG_(memset)(page->ran, 0, sizeof page->ran);
    }
    if (!page->has_run)
        VG_(memcpy)(page->bytes, now, sizeof now);
    for (UInt i = 0; page->has_run && i < sizeof now; i++) {
        if (!ran(page, i) || (start <= i && i < end))
            page->bytes[i] = now[i];
    }
    send_page(page, address);
}

static bool is_executable(Addr address)
{
    /* A 32-bit program may execute whatever it can read, as Valgrind has it. */
    return VG_(am_is_valid_for_client)(address, 1,
                                       VG_WORDSIZE == 8 ? VKI_PROT_EXEC : VKI_PROT_READ);
}

bool branch_code_ensure(Addr address)
{
    if (!is_executable(address))
        return false;

    const NSegment *segment = VG_(am_find_nsegment)(address);
    Addr first = MAX(VG_ROUNDDN(address, CHUNK_SIZE), segment->start);
    Addr last = MIN(address | (CHUNK_SIZE - 1), segment->end);
    if (page_at(address)->is_sent)
        return true;
    for (Addr at = first; at < last; at += VKI_PAGE_SIZE) {
        if (!page_at(at)->is_sent)
            update(page_at(at), at, 0, 0);
    }
    return true;
}

void branch_code_cover(Addr start, SizeT length)
{
    for (SizeT piece; length; start += piece, length -= piece) {
        UInt offset = start % VKI_PAGE_SIZE;
        Page *page = page_at(start);

        piece = MIN(length, VKI_PAGE_SIZE - offset);
        if (!page->is_sent)
            branch_code_ensure(start);
        if (page->is_stale)
            update(page, start - offset, 0, VKI_PAGE_SIZE);
        page->is_stale = false;
        if (!page->is_sent || VG_(memcmp)(page->bytes + offset, (const void *)start, piece))
            update(page, start - offset, offset, offset + piece);
        page->has_run = true;
        for (UInt i = offset; i < offset + piece; i++)
            page->ran[i / 8] |= 1 << i % 8;
    }
}

static bool forget_in(Chunk *chunk, Addr start, SizeT length)
{
    bool has_run = false;

    for (UInt i = 0; chunk && i < CHUNK_PAGES; i++) {
        if (chunk->start + i * VKI_PAGE_SIZE - start < length && !chunk->pages[i].is_stale) {
            chunk->pages[i].is_stale = chunk->pages[i].is_sent;
            has_run |= chunk->pages[i].has_run;
        }
    }
    return has_run;
}

void branch_code_forget(Addr start, SizeT length)
{
    bool has_run = false;

    if (length / CHUNK_SIZE < VG_(HT_count_nodes)(chunks)) {
        for (Addr at = VG_ROUNDDN(start, CHUNK_SIZE); at < start + length; at += CHUNK_SIZE)
            has_run |= forget_in(VG_(HT_lookup)(chunks, at), start, length);
    } else {
        VG_(HT_ResetIter)(chunks);
        for (Chunk *chunk; (chunk = VG_(HT_Next)(chunks));)
            has_run |= forget_in(chunk, start, length);
    }
    /* Valgrind keeps those of code that becomes writable, and does not check a file's again. */
    if (has_run)
        VG_(discard_translations)(start, length, "weir.code");
}

bool branch_code_is_engines(const NSegment *segment)
{
    return (Addr)VG_(trampoline_stuff_start) - segment->start <= segment->end - segment->start;
}

static const NSegment *more_of_file(Addr address, const NSegment *known)
{
    const NSegment *segment = VG_(am_find_nsegment)(address);

    return segment && segment->kind == SkFileC && segment->dev == known->dev &&
                   segment->ino == known->ino
               ? segment
               : NULL;
}

/* The segments of a program are loaded apart, with nothing in between. */
static const NSegment *neighbour(const NSegment *segment, bool above)
{
    enum { WIDEST_GAP = 4 << 20 };

    for (Addr gap = 1; gap < WIDEST_GAP; gap += VKI_PAGE_SIZE) {
        Addr address = above ? segment->end + gap : segment->start - gap;
        const NSegment *found = VG_(am_find_nsegment)(address);
        if (found && found->kind != SkResvn)
            return more_of_file(address, segment);
    }
    return NULL;
}

static const NSegment *outermost(const NSegment *segment, bool above)
{
    for (const NSegment *next; (above || segment->offset) && (next = neighbour(segment, above));) {
        if (above && !next->offset && next->start - segment->start > 2 * VKI_PAGE_SIZE)
            break; /* a second copy of the file */
        segment = next;
    }
    return segment;
}

Addr branch_code_base(Addr address)
{
    return outermost(VG_(am_find_nsegment)(address), false)->start;
}

static void send_module(const Module *module)
{
    channel_send(MESSAGE_MODULE, &module->range, module->path, VG_(strlen)(module->path));
}

void branch_code_meet(Addr address)
{
    const NSegment *segment = VG_(am_find_nsegment)(address);
    if (!segment || segment->kind != SkFileC || branch_code_is_engines(segment))
        return;

    Module met = {.file = {segment->dev, segment->ino}};
    for (Word i = 0; i < VG_(sizeXA)(modules); i++) {
        const Module *module = VG_(indexXA)(modules, i);
        if (address - module->range.start < module->range.length &&
            same_file(module->file, met.file))
            return;
    }
    met.range.start = branch_code_base(address);
    met.range.length = outermost(segment, true)->end + 1 - met.range.start;
    met.path = VG_(strdup)("weir.module", VG_(am_get_filename)(segment) ?: "");

    for (Word i = VG_(sizeXA)(modules); i-- > 0;) {
        Module *old = VG_(indexXA)(modules, i);
        if (old->range.start < met.range.start + met.range.length &&
            met.range.start < old->range.start + old->range.length) {
            raise_barrier();
            snapshot_remove_stubs(old->range.start);
            VG_(free)(old->path);
            VG_(removeIndexXA)(modules, i);
        }
    }
    VG_(addToXA)(modules, &met);
    send_module(&met);
    snapshot_add_stubs(met.path, met.range.start);
}

void branch_code_forked(void)
{
    for (Word i = 0; i < VG_(sizeXA)(modules); i++)
        send_module(VG_(indexXA)(modules, i));
    VG_(HT_ResetIter)(chunks);
    for (Chunk *chunk; (chunk = VG_(HT_Next)(chunks));) {
        for (UInt i = 0; i < CHUNK_PAGES; i++) {
            Page *page = &chunk->pages[i];
            page->is_sent = false;
            if (page->has_run)
                send_page(page, chunk->start + i * VKI_PAGE_SIZE);
        }
    }
}
