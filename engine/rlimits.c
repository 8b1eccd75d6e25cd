/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "rlimits.h"

#include "supervisor.h"

/* Valgrind puts its own descriptors just above the soft limit that it finds, and the program can
 * never raise its limit past them. Much higher, and each fork would copy a large table. */
#define ROOM_FOR_DESCRIPTORS 32000
#define LARGEST_STACK (VG_WORDSIZE == 8 ? 8ULL << 30 : 256ULL << 20)
#define SMALLEST_STACK (1ULL << 20)

typedef struct vki_rlimit64 Limit;

extern Int VG_(fd_soft_limit);
extern Int VG_(fd_hard_limit); /* also where Valgrind's own descriptors begin */
extern struct vki_rlimit VG_(client_rlimit_stack);

static Limit descriptors_at_arrival;
static Int first_soft_limit;
static Int hard_limit;
static Int own_descriptors;
static Limit saved_descriptors;
static Limit saved_stack;
static bool real_limits_are_lent;

static Limit get_limit(Int resource)
{
    Limit limit = {0};

    own_call(__NR_prlimit64, 0, resource, 0, (UWord)&limit, 0, 0);
    return limit;
}

/* Returns what it was. */
static Limit set_soft_limit(Int resource, ULong soft)
{
    Limit before = get_limit(resource);

    own_call(__NR_prlimit64, 0, resource,
             (UWord) & (Limit){MIN(soft, before.rlim_max), before.rlim_max}, 0, 0, 0);
    return before;
}

SizeT rlimits_arrive(void)
{
    ULong stack = get_limit(VKI_RLIMIT_STACK).rlim_cur;

    descriptors_at_arrival = get_limit(VKI_RLIMIT_NOFILE);
    set_soft_limit(VKI_RLIMIT_NOFILE, MAX(descriptors_at_arrival.rlim_cur, ROOM_FOR_DESCRIPTORS));
    return MAX(MIN(stack, LARGEST_STACK), SMALLEST_STACK);
}

void rlimits_start(void)
{
    hard_limit = own_descriptors = VG_(fd_hard_limit);
    VG_(fd_soft_limit) = first_soft_limit = MIN(descriptors_at_arrival.rlim_cur, (ULong)hard_limit);
}

/* Valgrind refuses any change of the hard limit, so for this one call it sees the new one. */
static void lend_hard_limit(const Limit *wanted)
{
    bool lowers = wanted &&
                  VG_(am_is_valid_for_client)((Addr)wanted, sizeof *wanted, VKI_PROT_READ) &&
                  wanted->rlim_max < (ULong)hard_limit;

    VG_(fd_hard_limit) = lowers ? (Int)wanted->rlim_max : hard_limit;
}

/* For the next program to inherit. */
static void lend_real_limits(void)
{
    unsigned long stack = VG_(client_rlimit_stack).rlim_cur;
    bool changed = VG_(fd_soft_limit) != first_soft_limit;

    saved_descriptors = set_soft_limit(
        VKI_RLIMIT_NOFILE, changed ? (ULong)VG_(fd_soft_limit) : descriptors_at_arrival.rlim_cur);
    saved_stack = set_soft_limit(VKI_RLIMIT_STACK, stack == ~0UL ? ~0ULL : stack);
    real_limits_are_lent = true;
}

static bool is_on_descriptors(UInt number, const UWord *arguments)
{
    return number == __NR_prlimit64 && arguments[1] == VKI_RLIMIT_NOFILE;
}

static bool is_exec(UInt number)
{
    return number == __NR_execve || number == __NR_execveat;
}

void rlimits_before_call(UInt number, const UWord *arguments)
{
    if (is_on_descriptors(number, arguments))
        lend_hard_limit((const Limit *)arguments[2]);
    else if (is_exec(number) && !real_limits_are_lent) /* a signal can restart it */
        lend_real_limits();
}

void rlimits_after_call(UInt number, const UWord *arguments, SysRes result)
{
    if (is_on_descriptors(number, arguments)) {
        hard_limit = sr_isError(result) ? hard_limit : VG_(fd_hard_limit);
        VG_(fd_hard_limit) = own_descriptors;
    } else if (is_exec(number) && real_limits_are_lent) {
        set_soft_limit(VKI_RLIMIT_NOFILE, saved_descriptors.rlim_cur);
        set_soft_limit(VKI_RLIMIT_STACK, saved_stack.rlim_cur);
        real_limits_are_lent = false;
    }
}
