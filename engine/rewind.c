/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rewind.h"

#include "frames.h"
#include "heap.h"
#include "kernel.h"
#include "server.h"
#include "state.h"
#include "supervisor.h"

/* Past this, copying costs more than a fork. */
#define MOST_COPIED_BYTES (8U << 20)
#define MOST_ZEROED_BYTES (1U << 20)
#define SEGMENT_LIMIT 1024
#define OWN_LIMIT 32
#define STREAMS 3
#define CALL_LENGTH 2
#define MADV_DONTNEED 4
/* The scheduler's own fields come first. */
#define FIRST_REGISTER STATE_OFFSET(values.GUEST(AX))

#if defined(VGA_amd64)
#define GUEST(name) guest_R##name
#define EXIT_STATUS guest_RDI
#else
#define GUEST(name) guest_E##name
#define EXIT_STATUS guest_EBX
#endif

SysRes VG_(am_munmap_client)(Bool *needs_discard, Addr start, SizeT length);
SysRes VG_(do_sys_sigprocmask)(ThreadId thread, Int how, vki_sigset_t *set, vki_sigset_t *old);

typedef struct {
    Region region;
    void *copy;
} Kept;

static Kept kept[SEGMENT_LIMIT + HEAP_REGIONS + 2]; /* the heap's come first */
static UInt kept_count;
static VexGuestArchState registers;
static vki_sigset_t blocked;
static Addr stack_start;
static Int spare_streams[STREAMS];

static bool is_possible;
static bool is_due;
/* What the run has done. */
static bool has_blocked;
static UInt closed_streams;
static Int descriptors[OWN_LIMIT];
static UInt descriptor_count;
static Region mappings[OWN_LIMIT];
static UInt mapping_count;

static void copy_bytes(void *to, const void *from, SizeT size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
}

static void zero_bytes(Addr start, SizeT size)
{
    if (size > MOST_ZEROED_BYTES) {
        Addr first = VG_PGROUNDUP(start + MOST_ZEROED_BYTES / 2);

        kernel_call(__NR_madvise, first, VG_PGROUNDUP(start + size) - first, MADV_DONTNEED, 0, 0);
        size = first - start;
    }
    __asm__ volatile("rep stosb" : "+D"(start), "+c"(size) : "a"(0) : "memory");
}

static SizeT list_regions(void)
{
    static Addr starts[SEGMENT_LIMIT];
    Region regions[HEAP_REGIONS];
    Int count = VG_(am_get_segment_starts)(SkAnonC | SkFileC | SkShmC, starts, SEGMENT_LIMIT);
    SizeT total = 0;

    if (count < 0)
        return ~(SizeT)0;
    heap_regions(regions);
    for (UInt i = 0; i < HEAP_REGIONS; i++)
        kept[kept_count++].region = regions[i];
    kept[kept_count++].region = (Region){(Addr)&call_stack, sizeof call_stack};
    if (call_stack.bottom)
        kept[kept_count++].region = (Region){
            (Addr)call_stack.bottom, (call_stack.top + 1 - call_stack.bottom) * sizeof(Frame)};
    for (Int i = 0; i < count; i++) {
        const NSegment *segment = VG_(am_find_nsegment)(starts[i]);
        Region region = {segment->start, segment->end + 1 - segment->start};

        /* Valgrind joins neighbours that are alike. */
        if (region.start < heap_start && heap_start <= segment->end)
            region.size = heap_start - region.start;
        if (segment->hasW && !heap_owns(region.start))
            kept[kept_count++].region = region;
    }
    for (UInt i = 0; i < kept_count; i++)
        total += kept[i].region.size;
    return total;
}

void rewind_prepare(ThreadId thread)
{
    SizeT total = list_regions();

    if (total > MOST_COPIED_BYTES)
        return;

    UChar *copy = allocate_pages(total + 64 * kept_count);
    for (UInt i = 0; i < kept_count; copy += VG_ROUNDUP(kept[i++].region.size, 64))
        copy_bytes(kept[i].copy = copy, (void *)kept[i].region.start, kept[i].region.size);
    VG_(get_shadow_regs_area)(thread, (UChar *)&registers, 0, 0, sizeof registers);
    registers.GUEST(IP) -= CALL_LENGTH;
    VG_(do_sys_sigprocmask)(thread, VKI_SIG_SETMASK, NULL, &blocked);
    stack_start = VG_(am_find_nsegment)(registers.GUEST(SP))->start;
    for (Int fd = 0; fd < STREAMS; fd++) {
        Word spare = kernel_call(__NR_dup, fd, 0, 0, 0, 0);

        spare_streams[fd] = spare < 0 ? -1 : VG_(safe_fd)(spare);
    }
    is_possible = true;
}

void rewind_allow(bool is_worker)
{
    is_possible &= is_worker;
}

static bool close_descriptor(Int fd)
{
    for (UInt i = 0; i < descriptor_count; i++) {
        if (descriptors[i] == fd) {
            descriptors[i] = descriptors[--descriptor_count];
            return true;
        }
    }
    if (fd < 0 || fd >= STREAMS)
        return fd < 0;
    closed_streams |= 1U << fd;
    return spare_streams[fd] >= 0;
}

static bool unmap(Addr start, SizeT size)
{
    for (UInt i = 0; i < mapping_count; i++) {
        if (mappings[i].start == start && mappings[i].size == VG_PGROUNDUP(size)) {
            mappings[i] = mappings[--mapping_count];
            return true;
        }
    }
    return false;
}

static bool opens(UInt number)
{
    return number == __NR_open || number == __NR_openat || number == __NR_dup;
}

static bool maps(UInt number)
{
#if defined(VGA_amd64)
    return number == __NR_mmap;
#else
    return number == __NR_mmap2;
#endif
}

/* The host sees to what is written in the scratch folder. */
static bool can_be_undone(UInt number, const UWord *arguments)
{
    if (opens(number))
        return descriptor_count < OWN_LIMIT;
    if (maps(number))
        return mapping_count < OWN_LIMIT && !(arguments[2] & VKI_PROT_EXEC) &&
               !(arguments[3] & VKI_MAP_FIXED);

    switch (number) {
    case __NR_close:
        return close_descriptor(arguments[0]);
    case __NR_munmap:
        return unmap(arguments[0], arguments[1]);
    case __NR_ioctl:
        return arguments[1] == VKI_TCGETS || arguments[1] == VKI_TIOCGWINSZ;
    case __NR_fcntl:
        return arguments[1] == VKI_F_GETFL || arguments[1] == VKI_F_GETFD;
    case __NR_prlimit64:
        return !arguments[2];
    case __NR_rt_sigaction:
        return !arguments[1];
    case __NR_rt_sigprocmask:
        has_blocked |= arguments[1] != 0;
        return true;
#if defined(VGA_amd64)
    case __NR_newfstatat:
#else
    case __NR__llseek:
#endif
    case __NR_access:
    case __NR_clock_gettime:
    case __NR_fadvise64:
    case __NR_fstat:
    case __NR_futex:
    case __NR_getcwd:
    case __NR_getdents64:
    case __NR_getegid:
    case __NR_geteuid:
    case __NR_getgid:
    case __NR_getpid:
    case __NR_getrandom:
    case __NR_gettid:
    case __NR_gettimeofday:
    case __NR_getuid:
    case __NR_lseek:
    case __NR_lstat:
    case __NR_pread64:
    case __NR_read:
    case __NR_readlink:
    case __NR_readv:
    case __NR_stat:
    case __NR_statx:
    case __NR_sysinfo:
    case __NR_time:
    case __NR_uname:
    case __NR_unlink:
    case __NR_write:
    case __NR_writev:
        return true;
    default:
        return false;
    }
}

void rewind_before_call(UInt number, const UWord *arguments)
{
    is_possible = is_possible && can_be_undone(number, arguments);
}

void rewind_after_call(UInt number, const UWord *arguments, UWord result)
{
    if (is_possible && opens(number))
        descriptors[descriptor_count++] = result;
    else if (is_possible && maps(number))
        mappings[mapping_count++] = (Region){result, VG_PGROUNDUP(arguments[1])};
}

UWord rewind_is_due(UWord number)
{
    return is_due = is_possible && number == __NR_exit_group;
}

static void restore_kernel_state(ThreadId thread)
{
    Bool needs_discard;

    if (has_blocked)
        VG_(do_sys_sigprocmask)(thread, VKI_SIG_SETMASK, &blocked, NULL);
    has_blocked = false;
    while (descriptor_count)
        VG_(close)(descriptors[--descriptor_count]);
    for (Int fd = 0; closed_streams; fd++, closed_streams >>= 1) {
        if (closed_streams & 1)
            kernel_call(__NR_dup2, spare_streams[fd], fd, 0, 0, 0);
    }
    for (const Region *mapping = mappings; mapping < mappings + mapping_count; mapping++)
        VG_(am_munmap_client)(&needs_discard, mapping->start, mapping->size);
    mapping_count = 0;
}

static void restore_memory(void)
{
    Addr grown_to = VG_(am_find_nsegment)(stack_start)->start;
    Region now[HEAP_REGIONS];

    heap_regions(now);
    for (UInt i = 0; i < HEAP_REGIONS; i++)
        zero_bytes(now[i].start + kept[i].region.size, now[i].size - kept[i].region.size);
    zero_bytes(grown_to, stack_start - grown_to);
    for (UInt i = 0; i < kept_count; i++)
        copy_bytes((void *)kept[i].region.start, kept[i].copy, kept[i].region.size);
}

void rewind_if_due(ThreadId thread)
{
    UWord status;

    if (!is_due)
        return;
    is_due = false;
    if (!__sync_bool_compare_and_swap(&exchange->run.phase, RUN_IS_GOING, RUN_IS_OVER))
        own_call(__NR_exit_group, 1, 0, 0, 0, 0, 0);
    VG_(get_shadow_regs_area)
    (thread, (UChar *)&status, 0, STATE_OFFSET(values.EXIT_STATUS), sizeof status);
    restore_kernel_state(thread);
    restore_memory();
    VG_(set_shadow_regs_area)
    (thread, 0, FIRST_REGISTER, sizeof registers - FIRST_REGISTER,
     (const UChar *)&registers + FIRST_REGISTER);
    host_finish_order((status & 0xff) << 8);
    host_await_order();
    server_begin_run();
}
