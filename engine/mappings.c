/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Mapped files, as sources and as outputs. A store to a shared file makes no system call, so the
 * mapping is looked over when it is synchronised and before it goes.
 */
#include "mappings.h"

#include "inflows.h"
#include "labels.h"
#include "options.h"
#include "outputs.h"
#include "shadow.h"
#include "sites.h"
#include "stores.h"

#define PAGE ((SizeT)VKI_PAGE_SIZE)

enum { MADV_DONTNEED = 4, MADV_REMOVE = 9, MADV_DONTNEED_LOCKED = 24 };

/* A mapping that is shared, or of a file that has taint. */
typedef struct {
    Addr start;
    Addr end;
    ULong offset;
    Descriptor *file; /* NULL for anonymous memory; its fd may be closed by now */
    ULong size;       /* of the file, as last seen */
    bool shared;
    bool written; /* it has been writable */
    UInt site;    /* of the call that made it, if it is an output */
} Mapping;

/* What was last recorded of a page, so that it is not recorded again. */
typedef struct Recorded {
    struct Recorded *next;
    UWord page;
    ULong hash;
} Recorded;

static XArray *mappings;
static VgHashTable *recorded;

static Word mapping_count(void)
{
    return mappings ? VG_(sizeXA)(mappings) : 0;
}

static void add(Mapping mapping)
{
    if (!mappings) {
        mappings = VG_(newXA)(VG_(malloc), "weir.mappings", VG_(free), sizeof mapping);
        recorded = VG_(HT_construct)("weir.recorded");
    }
    if (mapping.start == mapping.end)
        return;
    if (mapping.file)
        mapping.file->users++;
    VG_(addToXA)(mappings, &mapping);
}

/* The part between two addresses, which may be empty. */
static Mapping part_of(Mapping mapping, Addr start, Addr end)
{
    start = MIN(MAX(start, mapping.start), mapping.end);
    mapping.offset += start - mapping.start;
    mapping.end = MAX(MIN(end, mapping.end), start);
    mapping.start = start;
    return mapping;
}

static Mapping part_at(Word index, Addr start, Addr end)
{
    return part_of(*(const Mapping *)VG_(indexXA)(mappings, index), start, end);
}

static void forget(Addr start, Addr end)
{
    for (Word i = mapping_count(); i--;) {
        Mapping whole = part_at(i, 0, ~(Addr)0);
        Mapping gone = part_of(whole, start, end);

        if (gone.start == gone.end)
            continue;
        for (Addr page = gone.start; gone.site && page < gone.end; page += PAGE)
            VG_(free)(VG_(HT_remove)(recorded, page));
        VG_(removeIndexXA)(mappings, i);
        add(part_of(whole, whole.start, gone.start));
        add(part_of(whole, gone.end, whole.end));
        descriptor_release(whole.file);
    }
}

/* The offsets that a mapping covers and its file has. */
static Span bytes_of(const Mapping *mapping)
{
    const Descriptor *file = mapping->file;
    ULong size = mapping->size;
    FileStatus status;

    if ((status_of_fd(file->fd, &status) && same_file(status.id, file->id)) ||
        (status_of_path(file->path, &status) && same_file(status.id, file->id)))
        size = VKI_S_ISREG(status.mode) ? status.size : NO_END;
    return (Span){
        mapping->offset,
        MAX(mapping->offset, MIN(mapping->offset + (mapping->end - mapping->start), size))};
}

static bool has_taint(Descriptor *file)
{
    return descriptor_is_source(file) || store_of(file);
}

static void taint(Mapping mapping)
{
    if (!mapping.file || !has_taint(mapping.file) || mapping.start == mapping.end)
        return;

    Span bytes = bytes_of(&mapping);
    Inflow inflow = inflow_of_file(mapping.file, bytes.start, "mmap");
    inflow_taint(&inflow, mapping.start, bytes.end - bytes.start);
}

/* A byte of a source that is still where it came from was not stored there. */
static void drop_unmoved(Descriptor *source, Span bytes, UChar *masks, const Label *labels)
{
    for (Selection part = selection_of(source, bytes); selection_next(&part);) {
        while (part.bytes.start < part.bytes.end) {
            SizeT at = part.bytes.start - bytes.start;
            UInt length;
            UInt position = input_position(part.input, part.bytes, part.likely, &length);

            for (UInt i = 0; i < length; i++) {
                if (labels[at + i] == label_of_range(position + i, position + i + 1))
                    masks[at + i] = 0;
            }
            part.bytes.start += length;
        }
    }
}

static bool has_changed(Addr page, const UChar *masks, const Label *labels, SizeT length)
{
    Recorded *last = VG_(HT_lookup)(recorded, page);
    ULong hash = 1;

    for (SizeT i = 0; i < length; i++)
        hash = hash_mix(hash, masks[i] ? ~labels[i] : 0);
    if (!last) {
        last = VG_(calloc)("weir.recorded", 1, sizeof *last);
        last->page = page;
        VG_(HT_add_node)(recorded, last);
    }
    bool changed = last->hash != hash;
    last->hash = hash;
    return changed;
}

static void flush_mapping(const Mapping *mapping, bool record)
{
    static UChar masks[PAGE];
    static Label labels[PAGE];
    Span bytes = bytes_of(mapping);

    for (ULong offset = bytes.start; offset < bytes.end; offset += PAGE) {
        Addr page = mapping->start + (offset - bytes.start);
        SizeT length = MIN(bytes.end - offset, PAGE);

        if (shadow_is_clean(page, length) && !VG_(HT_lookup)(recorded, page))
            continue;
        shadow_read(page, length, masks);
        if (options.origins)
            labels_read(page, length, labels);
        if (options.origins && mapping->file->spans)
            drop_unmoved(mapping->file, (Span){offset, offset + length}, masks, labels);
        if (!has_changed(page, masks, labels, length) || !record)
            continue;

        Conduit *store = store_make(mapping->file);
        if (store)
            conduit_clear(store, (Span){offset, offset + length});
        output_begin(
            (Destination){.site = mapping->site, .target = mapping->file->path, .conduit = store});
        output_masked(offset, masks, labels, length);
        output_end();
    }
}

static void flush(Addr start, Addr end, bool record)
{
    for (Word i = 0; shadow_awake && i < mapping_count(); i++) {
        Mapping part = part_at(i, start, end);

        if (part.file && part.site && part.written && part.start < part.end)
            flush_mapping(&part, record);
    }
}

void mappings_flush(void)
{
    flush(0, ~(Addr)0, true);
}

void mappings_forked(void)
{
    /* What is there already is the parent's to record. */
    flush(0, ~(Addr)0, false);
}

static void mapped(ThreadId thread, Addr start, const UWord *arguments, ULong offset)
{
    Mapping mapping = {
        .start = start,
        .end = start + VG_PGROUNDUP(arguments[1]),
        .offset = offset,
        .file = arguments[3] & VKI_MAP_ANONYMOUS ? NULL : descriptor_hold(arguments[4]),
        .shared = arguments[3] & VKI_MAP_SHARED,
        .written = arguments[2] & VKI_PROT_WRITE,
    };
    Descriptor *file = mapping.file;
    bool is_tainted = file && has_taint(file);
    FileStatus status;

    forget(mapping.start, mapping.end);
    if (file && (is_tainted || mapping.shared)) {
        descriptor_path(file);
        mapping.size = status_of_fd(file->fd, &status) ? status.size : 0;
        if (mapping.shared && options.journal >= 0 && file->kind == OPEN_FILE &&
            (flags_of_fd(file->fd) & VKI_O_ACCMODE) == VKI_O_RDWR)
            mapping.site = site_of_system_call(thread, SINK_WRITE);
    }
    if (is_tainted || mapping.shared)
        add(mapping);
    taint(mapping);
    if (mapping.site && store_of(file) && shadow_awake) /* that much is there already */
        flush_mapping(&mapping, false);
    descriptor_release(file);
}

static void remapped(Addr from, SizeT old_length, Addr to, SizeT length)
{
    Mapping moved = {0};

    for (Word i = 0; moved.start == moved.end && i < mapping_count(); i++)
        moved = part_at(i, from, from + PAGE);
    if (moved.start == moved.end) {
        forget(to, to + length);
        return;
    }
    if (moved.file)
        moved.file->users++;
    moved.start = to;
    moved.end = to + length;
    forget(from, from + old_length);
    forget(moved.start, moved.end);
    add(moved);
    if (moved.file && moved.site && shadow_awake) /* it was recorded before the call */
        flush_mapping(&moved, false);
    taint(part_of(moved, to + old_length, moved.end));
    descriptor_release(moved.file);
}

static void clear(Addr start, Addr end)
{
    if (!shadow_awake)
        return;
    shadow_clear(start, end - start);
    if (options.origins)
        labels_release(start, end - start);
}

/* Private pages go back to zeros, or to what their file holds. Shared ones stay as they are. */
static void dropped(Addr start, Addr end)
{
    while (start < end) {
        const NSegment *segment = VG_(am_find_nsegment)(start);
        Addr limit = segment && segment->end < end ? segment->end + 1 : end;
        Mapping next = {.start = limit, .end = limit};

        for (Word i = 0; i < mapping_count(); i++) {
            Mapping part = part_at(i, start, limit);

            if (part.start < part.end && part.start < next.start)
                next = part;
        }
        if (segment && segment->kind != SkShmC)
            clear(start, next.shared ? next.start : next.end);
        if (!next.shared)
            taint(next);
        start = next.end;
    }
}

static void made_writable(Addr start, Addr end)
{
    for (Word i = 0; i < mapping_count(); i++) {
        Mapping *mapping = VG_(indexXA)(mappings, i);

        mapping->written |= mapping->start < end && start < mapping->end;
    }
}

/* The first 32-bit mmap takes its arguments from memory. NULL if they cannot be read. */
static const UWord *mmap_arguments(UInt number, const UWord *arguments)
{
    if (sizeof(Addr) == 8 || number != __NR_mmap)
        return arguments;
    return program_can_read(arguments[0], 6 * sizeof(UWord)) ? (const UWord *)arguments[0] : NULL;
}

static Addr end_of(const UWord *arguments)
{
    return arguments[0] + VG_PGROUNDUP(arguments[1]);
}

void mappings_before_call(UInt number, const UWord *arguments)
{
    switch (number) {
#if defined(VGA_x86)
    case __NR_mmap2:
#endif
    case __NR_mmap:
        arguments = mmap_arguments(number, arguments);
        if (arguments && arguments[3] & VKI_MAP_FIXED)
            flush(arguments[0], end_of(arguments), true);
        break;
    case __NR_mremap:
        if (arguments[3] & VKI_MREMAP_FIXED)
            flush(arguments[4], arguments[4] + VG_PGROUNDUP(arguments[2]), true);
        __attribute__((fallthrough));
    case __NR_msync:
    case __NR_munmap:
        flush(arguments[0], end_of(arguments), true);
        break;
    }
}

void mappings_after_call(ThreadId thread, UInt number, const UWord *arguments, UWord result)
{
    switch (number) {
#if defined(VGA_x86)
    case __NR_mmap2:
        mapped(thread, result, arguments, (ULong)arguments[5] * PAGE);
        break;
#endif
    case __NR_mmap:
        if ((arguments = mmap_arguments(number, arguments)))
            mapped(thread, result, arguments, arguments[5]);
        break;
    case __NR_mremap:
        remapped(arguments[0], VG_PGROUNDUP(arguments[1]), result, VG_PGROUNDUP(arguments[2]));
        break;
    case __NR_munmap:
        forget(arguments[0], end_of(arguments));
        break;
    case __NR_mprotect:
        if (arguments[2] & VKI_PROT_WRITE)
            made_writable(arguments[0], end_of(arguments));
        break;
    case __NR_madvise:
        if ((Int)arguments[2] == MADV_DONTNEED || (Int)arguments[2] == MADV_DONTNEED_LOCKED)
            dropped(arguments[0], end_of(arguments));
        else if ((Int)arguments[2] == MADV_REMOVE)
            clear(arguments[0], end_of(arguments));
        break;
    }
}
