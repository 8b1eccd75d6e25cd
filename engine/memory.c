/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "memory.h"

#include "formulas.h"
#include "hooks.h"
#include "labels.h"
#include "options.h"
#include "shadow.h"
#include "sites.h"

static void mapped(Addr start, SizeT length, Bool readable, Bool writable, Bool executable,
                   ULong debug_information)
{
    (void)readable, (void)writable, (void)debug_information;
    shadow_cover(start, length);
    shadow_clear(start, length);
    if (executable)
        sites_forget_code(start, length);
}

static void grown(Addr start, SizeT length, ThreadId thread)
{
    (void)thread;
    shadow_clear(start, length);
}

static void moved(Addr from, Addr to, SizeT length)
{
    static UChar masks[VKI_PAGE_SIZE];

    shadow_cover(to, length);
    shadow_clear(to, length);
    if (!shadow_awake)
        return;
    for (SizeT done = 0; done < length; done += sizeof(masks)) {
        if (shadow_is_clean(from + done, sizeof(masks)))
            continue;
        shadow_read(from + done, sizeof(masks), masks);
        shadow_write(to + done, sizeof(masks), masks);
    }
    if (options.origins)
        labels_move(from, to, length);
    if (options.formulas)
        formulas_move(from, to, length);
}

static void overwritten(CorePart part, ThreadId thread, Addr start, SizeT length)
{
    /* Some of Valgrind's wrappers report an address that the kernel never used. */
    if (!shadow_awake || !VG_(am_is_valid_for_client)(start, length, VKI_PROT_NONE))
        return;
    if (part != Vg_CoreSysCall || !traffic_cleans(thread, start))
        shadow_clear(start, length);
}

static void unmapped(Addr start, SizeT length)
{
    shadow_cover(start, length);
    shadow_clear(start, length);
}

void memory_track(void)
{
    VG_(track_new_mem_mmap)(mapped);
    VG_(track_new_mem_brk)(grown);
    VG_(track_new_mem_stack_signal)(grown);
    VG_(track_copy_mem_remap)(moved);
    VG_(track_die_mem_munmap)(unmapped);
    VG_(track_post_mem_write)(overwritten);
}
