/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Memory for the engine's large tables.
 */
#include "core.h"

void *allocate_pages(SizeT size)
{
    SysRes mapped = VG_(am_mmap_anon_float_valgrind)(size);

    if (sr_isError(mapped)) {
        VG_(fmsg)("out of memory: the taint engine could not get %lu more bytes\n", size);
        VG_(exit)(125);
    }
    return (void *)sr_Res(mapped);
}
