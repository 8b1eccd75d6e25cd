/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "code.h"

#include "journal.h"
#include "kernel.h"
#include "own_code.h"

#define SYSCALL_LENGTH 2
#define RETURN 0xc3

static const HChar *const RUNTIME_FILES[] = {
    "libc.so",   "libc-2.",      "libc.musl-",   "ld-linux",    "ld-2.",    "ld-musl-",
    "libm.so",   "libm-2.",      "libpthread.",  "libpthread-", "librt.so", "libdl.so",
    "libc++.so", "libc++abi.so", "libstdc++.so", "libgcc_s.so",
};

static const HChar *file_of(const NSegment *segment)
{
    return segment && segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
}

Place place_of(Addr instruction)
{
    const NSegment *segment = VG_(am_find_nsegment)(instruction);
    const HChar *file = file_of(segment);

    if (!file)
        return (Place){.offset = instruction};

    /* Before the name is recorded, which may map memory and so move the segment. */
    Place place = {.offset = instruction - segment->start + segment->offset};
    place.module = journal_name(file);
    return place;
}

bool in_runtime_file(Addr instruction)
{
    const HChar *file = file_of(VG_(am_find_nsegment)(instruction));
    const HChar *slash = file ? VG_(strrchr)(file, '/') : NULL;

    for (UInt i = 0; slash && i < COUNT_OF(RUNTIME_FILES); i++) {
        if (!VG_(strncmp)(slash + 1, RUNTIME_FILES[i], VG_(strlen)(RUNTIME_FILES[i])))
            return true;
    }
    return false;
}

bool in_runtime(Addr instruction)
{
    return in_runtime_file(instruction) || is_linked_in(instruction);
}

Addr system_call_of(ThreadId thread)
{
    Addr next = VG_(get_IP)(thread);
    Addr stack = VG_(get_SP)(thread);

    /* The 32-bit C library makes them all from one stub, whose caller says more. */
    if (sizeof(Addr) == 4 && program_can_read(next, 1) && *(const UChar *)next == RETURN &&
        in_runtime(next) && program_can_read(stack, sizeof(Addr)) && in_runtime(*(Addr *)stack))
        return *(Addr *)stack - 1;
    return next - SYSCALL_LENGTH;
}
