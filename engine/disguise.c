/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "disguise.h"

#include <pub_tool_seqmatch.h>

#include "supervisor.h"

#define SHARED_STACK_SIZE 4096
#define SHARES_MEMORY (VKI_CLONE_VM | VKI_CLONE_VFORK)

extern Int VG_(fd_hard_limit);

/* Valgrind gives a child that should share its parent's memory a copy. But that is where the child
 * of posix_spawn leaves its errno, so one that exits sends the top of the parent's stack back. */
static struct {
    Int file;
    void *stack;
    SizeT size;
} spawn = {.file = -1};

static bool is_spawn(UInt number, const UWord *arguments)
{
    return number == __NR_clone && (arguments[0] & SHARES_MEMORY) == SHARES_MEMORY &&
           !(arguments[0] & VKI_CLONE_FILES);
}

static void forget_spawn(void)
{
    if (spawn.file >= 0)
        VG_(close)(spawn.file);
    spawn.file = -1;
}

static void prepare_spawn(ThreadId thread)
{
    Addr stack = VG_(get_SP)(thread);
    const NSegment *segment = VG_(am_find_nsegment)(stack);

    forget_spawn();
    if (!segment || !VG_(am_is_valid_for_client)(stack, 1, VKI_PROT_WRITE))
        return;
    spawn.stack = (void *)stack;
    spawn.size = MIN(segment->end + 1 - stack, SHARED_STACK_SIZE);

    Word file = own_call(__NR_memfd_create, (UWord) "spawn", 0, 0, 0, 0, 0);
    spawn.file = file < 0 ? -1 : VG_(safe_fd)(file);
}

void disguise_before_call(ThreadId thread, UInt number, const UWord *arguments)
{
    if (is_spawn(number, arguments))
        prepare_spawn(thread);
    else if (number == __NR_fork || number == __NR_vfork || number == __NR_clone)
        forget_spawn();
    else if (spawn.file >= 0 && (number == __NR_exit || number == __NR_exit_group))
        VG_(write)(spawn.file, spawn.stack, spawn.size);
}

static bool lists_descriptors(Int directory)
{
    HChar link[32];
    HChar name[64] = "";

    VG_(sprintf)(link, "/proc/self/fd/%d", directory);
    VG_(readlink)(link, name, sizeof name - 1);
    VG_(sprintf)(link, "/proc/%d/*fd", VG_(getpid)());
    return VG_(string_match)(link, name);
}

/* The entry before each of Valgrind's descriptors is made to reach over it. */
static void hide_descriptors(Int directory, HChar *entries, SizeT size)
{
    struct vki_dirent64 *shown = (void *)entries;

    for (SizeT at = shown->d_reclen; at && at < size;) {
        struct vki_dirent64 *entry = (void *)(entries + at);
        HChar *end = NULL;
        bool is_high = VG_(strtoll10)(entry->d_name, &end) >= VG_(fd_hard_limit) && !*end;
        if (!entry->d_reclen || (is_high && !lists_descriptors(directory)))
            return;

        at += entry->d_reclen;
        if (is_high) {
            shown->d_reclen += entry->d_reclen;
            shown->d_off = entry->d_off;
        } else {
            shown = entry;
        }
    }
}

void disguise_after_call(UInt number, const UWord *arguments, SysRes result)
{
    bool gave_zero = !sr_isError(result) && sr_Res(result) == 0;

    if (is_spawn(number, arguments) && !gave_zero && spawn.file >= 0) {
        own_call(__NR_pread64, spawn.file, (UWord)spawn.stack, spawn.size, 0, 0, 0);
        forget_spawn();
    } else if (number == __NR_getdents64 && !sr_isError(result) && !gave_zero) {
        hide_descriptors(arguments[0], (HChar *)arguments[1], sr_Res(result));
    }
}
