/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Questions that the engine puts to the kernel about the program's files, and safe looks at the
 * program's memory.
 */
#pragma once

#include "core.h"

#define OPENAT2 437

typedef struct {
    ULong device;
    ULong inode;
} FileId;

typedef struct {
    FileId id;
    UInt mode;
    bool unlinked;
    ULong size;
} FileStatus;

static inline bool same_file(FileId a, FileId b)
{
    return a.inode == b.inode && a.device == b.device;
}

/* The result, or -1. */
Word kernel_call(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e);

bool status_of_fd(Int fd, FileStatus *status);
bool status_of_path(const HChar *path, FileStatus *status);
/* When the file was made, or 0. It tells a file from an earlier one with the same inode number. */
ULong birth_of_fd(Int fd);
ULong birth_of_path(const HChar *path);
/* The resolved path, "pipe:N" or "socket:N". The caller frees it. */
HChar *path_of_fd(Int fd);
UInt flags_of_fd(Int fd);

bool program_can_read(Addr start, SizeT length);
/* NULL unless the program can read the whole string. */
const HChar *program_string(Addr start);

ULong hash_mix(ULong hash, ULong value);
ULong hash_text(const HChar *text);
