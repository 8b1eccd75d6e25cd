/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Questions about the program's files, and safe looks at its memory.
 */
#include "kernel.h"

#define EMPTY_PATH 0x1000
#define WANT_BIRTH 0x800

/* Not VG_(fstat), which asks by a path call, and so stops in the supervisor. */
#if defined(VGA_amd64)
typedef struct vki_stat KernelStatus;
enum { STAT = __NR_stat, FSTAT = __NR_fstat };
#else
typedef struct vki_stat64 KernelStatus;
enum { STAT = __NR_stat64, FSTAT = __NR_fstat64 };
#endif

Word kernel_call(UWord number, UWord a, UWord b, UWord c, UWord d, UWord e)
{
    SysRes result = VG_(do_syscall)(number, a, b, c, d, e, 0, 0, 0);

    return sr_isError(result) ? -1 : (Word)sr_Res(result);
}

static bool status_of(UWord number, UWord file, FileStatus *status)
{
    KernelStatus raw = {0};

    if (kernel_call(number, file, (UWord)&raw, 0, 0, 0) < 0)
        return false;
    *status = (FileStatus){{raw.st_dev, raw.st_ino}, raw.st_mode, !raw.st_nlink, raw.st_size};
    return true;
}

bool status_of_fd(Int fd, FileStatus *status)
{
    return status_of(FSTAT, fd, status);
}

bool status_of_path(const HChar *path, FileStatus *status)
{
    return status_of(STAT, (UWord)path, status);
}

static ULong birth_of(Int fd, const HChar *path)
{
    struct vki_statx raw = {0};

    kernel_call(__NR_statx, fd, (UWord)path, EMPTY_PATH, WANT_BIRTH, (UWord)&raw);
    if (!(raw.stx_mask & WANT_BIRTH))
        return 0;
    return raw.stx_btime.tv_sec * 1000000000ULL + raw.stx_btime.tv_nsec;
}

ULong birth_of_fd(Int fd)
{
    return birth_of(fd, "");
}

ULong birth_of_path(const HChar *path)
{
    return birth_of(VKI_AT_FDCWD, path);
}

HChar *path_of_fd(Int fd)
{
    static const HChar deleted[] = " (deleted)";
    static HChar path[VKI_PATH_MAX + sizeof deleted];
    HChar link[32];
    FileStatus status;

    VG_(sprintf)(link, "/proc/self/fd/%d", fd);
    SSizeT length = VG_(readlink)(link, path, sizeof path - 1);
    if (length <= 0) {
        /* That folder is gone once the first thread has ended. */
        VG_(sprintf)(link, "/proc/thread-self/fd/%d", fd);
        length = VG_(readlink)(link, path, sizeof path - 1);
    }
    if (length <= 0)
        length = VG_(sprintf)(path, "fd:%d", fd);
    path[length] = '\0';

    HChar *bracket = path[0] == '/' ? NULL : VG_(strchr)(path, '[');
    HChar *ending = path + MAX(length - (SSizeT)VG_(strlen)(deleted), 0);
    if (bracket && path[length - 1] == ']') {
        path[length - 1] = '\0';
        VG_(memmove)(bracket, bracket + 1, VG_(strlen)(bracket));
    } else if (!VG_(strcmp)(ending, deleted) && status_of_fd(fd, &status) && status.unlinked) {
        *ending = '\0';
    }
    return VG_(strdup)("weir.path", path);
}

UInt flags_of_fd(Int fd)
{
    return kernel_call(__NR_fcntl, fd, VKI_F_GETFL, 0, 0, 0);
}

bool program_can_read(Addr start, SizeT length)
{
    return start + length >= start && VG_(am_is_valid_for_client)(start, length, VKI_PROT_READ);
}

const HChar *program_string(Addr start)
{
    for (Addr at = start;; at++) {
        if ((at == start || VG_IS_PAGE_ALIGNED(at)) && !program_can_read(at, 1))
            return NULL;
        if (!*(const HChar *)at)
            return (const HChar *)start;
    }
}

ULong hash_mix(ULong hash, ULong value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

ULong hash_text(const HChar *text)
{
    ULong hash = 1;

    while (*text)
        hash = hash_mix(hash, (UChar)*text++);
    return hash;
}
