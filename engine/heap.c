/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "heap.h"

#include "kernel.h"
#include "shadow.h"

#define GRANULE (1U << HEAP_GRANULE_BITS)
#define RED_ZONE 32
#define LONGEST_RED_ZONE 2048
#define GUARD (64U << 10)
#define QUARANTINE_BYTES (32U << 20)
#define BLOCK_LIMIT (VG_WORDSIZE == 8 ? 1U << 25 : 1U << 20)
#define CLASS_COUNT (4 * 8 * VG_WORDSIZE)
/* Further into a block than this, accesses take the slow path, so that a huge block costs little.
 */
#define MARKED_BYTES (16U << 20)
/* From this size on, the kernel gets a freed chunk's pages back. */
#define LARGE_CHUNK (256U << 10)
/* A missing terminator would pass unseen in zeroed memory. */
#define FILLER 0xbe
#define FILLED_BYTES 4096

#define USABLE_SIZE (HEAP_SIZE >> HEAP_GRANULE_BITS)
#define RESERVED_SIZE (HEAP_SIZE + GUARD + USABLE_SIZE + (SizeT)BLOCK_LIMIT * sizeof(Block))
#define MAP_NORESERVE 0x4000
#define MADV_DONTNEED 4

SysRes VG_(am_mmap_anon_float_client)(SizeT length, Int protection);
Bool VG_(am_notify_mprotect)(Addr start, SizeT length, UInt protection);
SysRes VG_(am_do_mmap_NO_NOTIFY)(Addr start, SizeT length, UInt protection, UInt flags, Int fd,
                                 Off64T offset);

Addr heap_start;
UChar *heap_usable;

/* By address. Number 0 stands for none. */
static Block *blocks;
static struct {
    SizeT used;
    UInt count;
    UInt oldest_freed, newest_freed;
    SizeT quarantined;
    UInt reusable[CLASS_COUNT];
    UInt last_found;
} heap = {.used = VKI_PAGE_SIZE, .count = 1};

static void open_up(Addr start, SizeT size)
{
    SysRes mapped = VG_(am_do_mmap_NO_NOTIFY)(
        start, size, VKI_PROT_READ | VKI_PROT_WRITE,
        VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS | VKI_MAP_FIXED | MAP_NORESERVE, -1, 0);

    tl_assert(!sr_isError(mapped));
}

void heap_reserve(void)
{
    SysRes reserved = VG_(am_mmap_anon_float_client)(RESERVED_SIZE, VKI_PROT_NONE);

    if (sr_isError(reserved)) {
        VG_(fmsg)
        ("checking the heap needs %lu MiB of address space, though not of memory; "
         "lift 'ulimit -v'\n",
         RESERVED_SIZE >> 20);
        VG_(exit)(125);
    }
    heap_start = sr_Res(reserved);
    heap_usable = (UChar *)(heap_start + HEAP_SIZE + GUARD);
    blocks = (Block *)(heap_usable + USABLE_SIZE);
    open_up(heap_start, HEAP_SIZE);
    open_up((Addr)heap_usable, RESERVED_SIZE - HEAP_SIZE - GUARD);
    VG_(am_notify_mprotect)(heap_start, HEAP_SIZE, VKI_PROT_READ | VKI_PROT_WRITE);
}

/* There are four classes to each power of two. */
static SizeT class_size(UInt size_class)
{
    return (SizeT)(4 + size_class % 4) << size_class / 4;
}

static UInt class_of(SizeT size)
{
    UInt shift = 8 * sizeof(SizeT) - __builtin_clzl(size - 1) - 3;

    return 4 * shift + ((size - 1) >> shift) - 3;
}

static UChar *usable_at(Addr address)
{
    return &heap_usable[(address - heap_start) >> HEAP_GRANULE_BITS];
}

static void mark_usable(const Block *block)
{
    SizeT left = MIN(block->size, MARKED_BYTES);
    SizeT far = left > 255 ? (left - 255) / GRANULE + 1 : 0;
    UChar *granule = usable_at(block->start);

    VG_(memset)(granule, 255, far);
    granule += far;
    for (left -= far * GRANULE; (Word)left > 0; left -= GRANULE)
        *granule++ = left;
}

static void zero(Addr start, SizeT size)
{
    Addr first = VG_PGROUNDUP(start), end = VG_PGROUNDDN(start + size);

    if (size < LARGE_CHUNK) {
        VG_(memset)((void *)start, 0, size);
        return;
    }
    VG_(memset)((void *)start, 0, first - start);
    kernel_call(__NR_madvise, first, end - first, MADV_DONTNEED, 0, 0);
    VG_(memset)((void *)end, 0, start + size - end);
}

static Block *take_chunk(UInt size_class)
{
    UInt *reusable = &heap.reusable[size_class];
    SizeT size = class_size(size_class);
    Block *block = &blocks[*reusable ?: heap.count];

    if (*reusable) {
        *reusable = block->next;
        zero(block->chunk, size);
        shadow_clear(block->chunk, size);
    } else if (heap.count < BLOCK_LIMIT && size <= HEAP_SIZE - heap.used) {
        block->chunk = heap_start + heap.used;
        block->size_class = size_class;
        heap.used += size;
        heap.count++;
    } else {
        return NULL;
    }
    return block;
}

Block *heap_allocate(SizeT size, SizeT alignment, bool zeroed)
{
    if (size >= HEAP_SIZE || alignment >= HEAP_SIZE)
        return NULL;
    alignment = MAX(alignment, GRANULE);

    SizeT before = RED_ZONE + VG_ROUNDDN(MIN(size / 8, LONGEST_RED_ZONE), GRANULE);
    Block *block = take_chunk(class_of(2 * before + alignment - GRANULE + size));
    if (!block)
        return NULL;
    block->start = VG_ROUNDUP(block->chunk + before, alignment);
    block->size = size;
    block->is_freed = false;
    mark_usable(block);
    if (!zeroed)
        VG_(memset)((void *)block->start, FILLER, MIN(size, FILLED_BYTES));
    return block;
}

static void release_oldest(void)
{
    UInt number = heap.oldest_freed;
    Block *block = &blocks[number];

    heap.oldest_freed = block->next;
    heap.quarantined -= class_size(block->size_class);
    block->next = heap.reusable[block->size_class];
    heap.reusable[block->size_class] = number;
}

void heap_free(Block *block)
{
    SizeT size = class_size(block->size_class);

    block->is_freed = true;
    block->next = 0;
    VG_(memset)
    (usable_at(block->start), 0, (MIN(block->size, MARKED_BYTES) + GRANULE - 1) / GRANULE);
    if (size >= LARGE_CHUNK)
        zero(block->chunk, size);
    while (heap.quarantined > QUARANTINE_BYTES)
        release_oldest();
    *(heap.oldest_freed ? &blocks[heap.newest_freed].next : &heap.oldest_freed) = block - blocks;
    heap.newest_freed = block - blocks;
    heap.quarantined += size;
}

Block *heap_block_near(Addr address)
{
    Block *block = &blocks[heap.last_found];

    if (heap.last_found && address - block->chunk < class_size(block->size_class))
        return block;
    if (heap.count == 1)
        return NULL;
    block = &blocks[1];
    for (UInt count = heap.count - 1, half; (half = count / 2); count -= half)
        block += block[half].chunk <= address ? half : 0;
    heap.last_found = block - blocks;
    return block;
}

void heap_regions(Region *regions)
{
    regions[0] = (Region){(Addr)&heap, sizeof heap};
    regions[1] = (Region){heap_start, heap_start ? heap.used : 0};
    regions[2] = (Region){(Addr)heap_usable, regions[1].size / GRANULE};
    regions[3] = (Region){(Addr)blocks, heap_start ? heap.count * sizeof(Block) : 0};
}

bool heap_owns(Addr address)
{
    return heap_start && address - heap_start < RESERVED_SIZE;
}
