/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Taintgrind's requests for modelling a sandbox. They only ever warn.
 */
#include "sandboxes.h"

#include "kernel.h"
#include "options.h"

#include <pub_tool_oset.h>
#include <pub_tool_stacktrace.h>

#include <weir/taintgrind.h>

#define STACK_DEPTH 20

enum { MAY_READ = 1, MAY_WRITE = 2 };

typedef struct {
    UInt sandboxes; /* entered and not yet left */
    UInt gates;
} Depth;

static bool created;
static Depth *depths; /* of each thread; NULL until the first request */
static OSet *readable;
static OSet *writable;
static OSet *allowed_calls;

static void include(OSet *set, UInt member)
{
    if (!VG_(OSetWord_Contains)(set, member))
        VG_(OSetWord_Insert)(set, member);
}

static void share(Int fd, UWord rights)
{
    if (rights & MAY_READ)
        include(readable, fd);
    if (rights & MAY_WRITE)
        include(writable, fd);
}

bool sandboxes_request(ThreadId thread, const UWord *arguments)
{
    if (arguments[0] > VG_USERREQ__TAINTGRIND_EXIT_CALLGATE)
        return false;
    if (options.journal >= 0)
        return true;
    if (!depths) {
        depths = VG_(calloc)("weir.sandboxes", VG_N_THREADS, sizeof *depths);
        readable = VG_(OSetWord_Create)(VG_(malloc), "weir.sandboxes", VG_(free));
        writable = VG_(OSetWord_Create)(VG_(malloc), "weir.sandboxes", VG_(free));
        allowed_calls = VG_(OSetWord_Create)(VG_(malloc), "weir.sandboxes", VG_(free));
    }

    Depth *depth = &depths[thread];
    switch (arguments[0]) {
    case VG_USERREQ__TAINTGRIND_CREATE_SANDBOX:
        created = true;
        break;
    case VG_USERREQ__TAINTGRIND_ENTER_PERSISTENT_SANDBOX:
    case VG_USERREQ__TAINTGRIND_ENTER_EPHEMERAL_SANDBOX:
        depth->sandboxes++;
        break;
    case VG_USERREQ__TAINTGRIND_EXIT_PERSISTENT_SANDBOX:
    case VG_USERREQ__TAINTGRIND_EXIT_EPHEMERAL_SANDBOX:
        depth->sandboxes -= depth->sandboxes > 0;
        break;
    case VG_USERREQ__TAINTGRIND_ENTER_CALLGATE:
        depth->gates++;
        break;
    case VG_USERREQ__TAINTGRIND_EXIT_CALLGATE:
        depth->gates -= depth->gates > 0;
        break;
    case VG_USERREQ__TAINTGRIND_SHARED_FD:
        share(arguments[1], arguments[2]);
        break;
    case VG_USERREQ__TAINTGRIND_ALLOW_SYSCALL:
        include(allowed_calls, arguments[1]);
        break;
    }
    return true;
}

static bool is_confined(ThreadId thread)
{
    return depths && depths[thread].sandboxes && !depths[thread].gates;
}

static void warn_of_file(ThreadId thread, const HChar *before, Int fd, const HChar *after)
{
    HChar *path = path_of_fd(fd);

    for (HChar *at = path; *at; at++) {
        if ((UChar)*at < ' ' || *at == 0x7f)
            *at = '?';
    }
    VG_(printf)("*** %s %s (fd %d)%s ***\n", before, path, fd, after);
    VG_(get_and_pp_StackTrace)(thread, STACK_DEPTH);
    VG_(free)(path);
}

void sandboxes_before_call(ThreadId thread, UInt number, const Transfer *transfer)
{
    if (!is_confined(thread))
        return;
    if (!VG_(OSetWord_Contains)(allowed_calls, number)) {
        VG_(printf)("*** The sandbox made system call %u, which is not allowed ***\n", number);
        VG_(get_and_pp_StackTrace)(thread, STACK_DEPTH);
    }
    if (!transfer)
        return;
    if (transfer->from.fd >= 0 && !VG_(OSetWord_Contains)(readable, transfer->from.fd))
        warn_of_file(thread, "The sandbox read", transfer->from.fd,
                     ", which is not shared for that");
    if (transfer->to.fd >= 0 && !VG_(OSetWord_Contains)(writable, transfer->to.fd))
        warn_of_file(thread, "The sandbox wrote", transfer->to.fd,
                     ", which is not shared for that");
}

void sandboxes_opened(ThreadId thread, Int fd)
{
    if (is_confined(thread))
        share(fd, MAY_READ | MAY_WRITE);
    else if (created)
        warn_of_file(thread, "The program opened", fd, " after the sandbox was created");
}

void sandboxes_closed(Int fd)
{
    if (depths) {
        VG_(OSetWord_Remove)(readable, (UInt)fd);
        VG_(OSetWord_Remove)(writable, (UInt)fd);
    }
}
