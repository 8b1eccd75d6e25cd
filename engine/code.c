/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "code.h"

#include "journal.h"
#include "own_code.h"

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

bool in_runtime(Addr instruction)
{
    const HChar *file = file_of(VG_(am_find_nsegment)(instruction));
    const HChar *slash = file ? VG_(strrchr)(file, '/') : NULL;

    for (UInt i = 0; slash && i < COUNT_OF(RUNTIME_FILES); i++) {
        if (!VG_(strncmp)(slash + 1, RUNTIME_FILES[i], VG_(strlen)(RUNTIME_FILES[i])))
            return true;
    }
    return is_linked_in(instruction);
}
