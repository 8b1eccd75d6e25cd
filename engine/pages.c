/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Memory for the engine's large tables.
 */
#include "core.h"

#define HUGE_PAGE (2UL << 20)
#define SMALL_RUN (4UL << 20) /* that would only pay for clearing huge pages */
#define ARENA (32UL << 20)
#define MADV_HUGEPAGE 14

void *allocate_pages(SizeT size)
{
    SysRes mapped = VG_(am_mmap_anon_float_valgrind)(size);

    if (sr_isError(mapped)) {
        VG_(fmsg)("out of memory: the taint engine could not get %lu more bytes\n", size);
        VG_(exit)(125);
    }
    return (void *)sr_Res(mapped);
}

void prefer_huge_pages(void *start, SizeT size)
{
    Addr first = VG_ROUNDUP(start, HUGE_PAGE), end = VG_ROUNDDN((Addr)start + size, HUGE_PAGE);

    if (first < end)
        VG_(do_syscall)(__NR_madvise, first, end - first, MADV_HUGEPAGE, 0, 0, 0, 0, 0);
}

void *allocate_dense(SizeT size)
{
    static SizeT total, left;
    static char *next;

    size = VG_PGROUNDUP(size);
    total += size;
    if (size > left) {
        left = total > SMALL_RUN ? MAX(size, ARENA) : size;
        next = allocate_pages(left);
        if (total > SMALL_RUN)
            prefer_huge_pages(next, left);
    }
    left -= size;
    next += size;
    return next - size;
}
