/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "shadow.h"

#include "formulas.h"
#include "labels.h"
#include "options.h"

/* The masks of an aligned span of this size are contiguous. */
#define SPAN (1UL << 16)

bool shadow_awake;

#if defined(VGA_amd64)

#define MAP_NORESERVE 0x4000
#define MAP_FIXED_NOREPLACE 0x100000
#define MADV_DONTNEED 4
#define HIGH_UNIT (1UL << 32)

static bool reserve(Addr start, SizeT length)
{
    UWord flags = VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    SysRes mapped = VG_(do_syscall)(__NR_mmap, start, length, VKI_PROT_READ | VKI_PROT_WRITE, flags,
                                    -1, 0, 0, 0);

    return !sr_isError(mapped) || sr_Err(mapped) == VKI_EEXIST;
}

void shadow_cover(Addr start, SizeT length)
{
    /* Valgrind places mappings below the limit, but lets a program demand a higher address. */
    if (start + length <= SHADOW_LIMIT)
        return;
    for (Addr unit = VG_ROUNDDN(start + SHADOW_BASE, HIGH_UNIT);
         unit < start + length + SHADOW_BASE; unit += HIGH_UNIT) {
        if (!reserve(unit, HIGH_UNIT)) {
            VG_(fmsg)("the taint engine cannot follow memory mapped at %#lx\n", start);
            VG_(exit)(125);
        }
    }
}

static void make_room(void)
{
    if (!reserve(VG_ROUNDDN(SHADOW_BASE, HIGH_UNIT), SHADOW_LIMIT + HIGH_UNIT)) {
        VG_(fmsg)
        ("the taint engine needs 132 GiB of address space, though not of memory; "
         "lift 'ulimit -v', or set vm.overcommit_memory to 0\n");
        VG_(exit)(125);
    }
}

static UChar *masks_at(Addr address, bool writing)
{
    (void)writing;
    return (UChar *)(address + SHADOW_BASE);
}

/* Gives back the whole pages of a long range, and returns how many bytes at its start are clean. */
static SizeT release(Addr start, SizeT length)
{
    Addr first = VG_PGROUNDUP(start + SHADOW_BASE);
    Addr end = VG_PGROUNDDN(start + length + SHADOW_BASE);

    VG_(memset)(masks_at(start, true), 0, first - SHADOW_BASE - start);
    VG_(do_syscall)(__NR_madvise, first, end - first, MADV_DONTNEED, 0, 0, 0, 0, 0);
    return end - SHADOW_BASE - start;
}

#else

static UChar *spans[1UL << 16];
UChar shadow_window[32];

void shadow_cover(Addr start, SizeT length)
{
    (void)start;
    (void)length;
}

static void make_room(void)
{
}

/* NULL if the span is clean and not to be written. */
static UChar *masks_at(Addr address, bool writing)
{
    UChar **span = &spans[address / SPAN];

    if (!*span && writing)
        *span = VG_(calloc)("weir.masks", 1, SPAN);
    return *span ? *span + address % SPAN : NULL;
}

static SizeT release(Addr start, SizeT length)
{
    (void)start;
    (void)length;
    return 0;
}

void shadow_to_window(Addr start, SizeT length)
{
    const UChar *masks = masks_at(start, false);

    if (masks && start % SPAN <= SPAN - 16)
        __builtin_memcpy(shadow_window, masks, 16);
    else
        shadow_read(start, length, shadow_window);
}

void shadow_from_window(Addr start, SizeT length)
{
    if (length == 4 && start % SPAN <= SPAN - 4)
        __builtin_memcpy(masks_at(start, true), shadow_window, 4);
    else
        shadow_write(start, length, shadow_window);
}

#endif

void shadow_wake(void)
{
    if (shadow_awake)
        return;
    shadow_awake = true;
    make_room();
    /* So that the instrumented block fits in VEX's buffers. */
    vex_control.guest_max_insns = VG_(clo_vex_control).guest_max_insns =
        MIN(VG_(clo_vex_control).guest_max_insns, 40);
    if (VG_(get_bbs_translated)())
        VG_(discard_translations)(0, ~(Addr)0, "weir.wake");
}

/* How much of a range lies in its first span. */
static SizeT in_span(Addr start, SizeT length)
{
    return MIN(length, SPAN - start % SPAN);
}

void shadow_taint(Addr start, SizeT length)
{
    if (options.formulas)
        formulas_clear(start, length);
    for (SizeT part; length; start += part, length -= part) {
        part = in_span(start, length);
        VG_(memset)(masks_at(start, true), 0xff, part);
    }
}

void shadow_clear(Addr start, SizeT length)
{
    if (!shadow_awake)
        return;
    if (options.formulas)
        formulas_clear(start, length);
    if (length >= 4 * SPAN) {
        if (options.origins)
            labels_release(start, length);

        SizeT released = release(start, length);
        start += released;
        length -= released;
    }
    for (SizeT part; length; start += part, length -= part) {
        UChar *masks = masks_at(start, false);

        part = in_span(start, length);
        if (masks)
            VG_(memset)(masks, 0, part);
    }
}

void shadow_read(Addr start, SizeT length, UChar *masks)
{
    for (SizeT part; length; start += part, masks += part, length -= part) {
        const UChar *stored = shadow_awake ? masks_at(start, false) : NULL;

        part = in_span(start, length);
        if (stored)
            VG_(memcpy)(masks, stored, part);
        else
            VG_(memset)(masks, 0, part);
    }
}

void shadow_write(Addr start, SizeT length, const UChar *masks)
{
    for (SizeT part; length; start += part, masks += part, length -= part) {
        part = in_span(start, length);
        VG_(memcpy)(masks_at(start, true), masks, part);
    }
}

static SizeT leading_zeros(const UChar *bytes, SizeT length)
{
    SizeT count = 0;

    for (UWord word; count + sizeof(word) <= length; count += sizeof(word)) {
        __builtin_memcpy(&word, bytes + count, sizeof(word));
        if (word)
            break;
    }
    while (count < length && !bytes[count])
        count++;
    return count;
}

SizeT shadow_clean_prefix(Addr start, SizeT length)
{
    SizeT clean = 0;

    while (shadow_awake && clean < length) {
        const UChar *masks = masks_at(start + clean, false);
        SizeT part = in_span(start + clean, length - clean);
        SizeT zeros = masks ? leading_zeros(masks, part) : part;

        clean += zeros;
        if (zeros < part)
            return clean;
    }
    return length;
}
