/* SPDX-License-Identifier: MIT
 *
 * Taintgrind's client requests, under their old and new names. For `#include "taintgrind.h"`, put
 * this folder on the include path: -I/usr/include/weir. New programs may prefer <weir/taint.h>.
 */
#ifndef TAINTGRIND_H_
#define TAINTGRIND_H_

#include <sys/syscall.h>

#include <valgrind/valgrind.h>

typedef enum {
    VG_USERREQ__TAINTGRIND_CREATE_SANDBOX = 0,
    VG_USERREQ__TAINTGRIND_ENTER_PERSISTENT_SANDBOX = 1,
    VG_USERREQ__TAINTGRIND_EXIT_PERSISTENT_SANDBOX = 2,
    VG_USERREQ__TAINTGRIND_ENTER_EPHEMERAL_SANDBOX = 3,
    VG_USERREQ__TAINTGRIND_EXIT_EPHEMERAL_SANDBOX = 4,
    VG_USERREQ__TAINTGRIND_SHARED_FD = 5,
    VG_USERREQ__TAINTGRIND_SHARED_VAR = 6,
    VG_USERREQ__TAINTGRIND_UPDATE_SHARED_VAR = 7,
    VG_USERREQ__TAINTGRIND_ALLOW_SYSCALL = 8,
    VG_USERREQ__TAINTGRIND_ENTER_CALLGATE = 9,
    VG_USERREQ__TAINTGRIND_EXIT_CALLGATE = 10,
    VG_USERREQ__TAINTGRIND_TAINT = 11,
    VG_USERREQ__TAINTGRIND_TAINT_NAMED = 12,
    VG_USERREQ__TAINTGRIND_UNTAINT = 13,
    VG_USERREQ__TAINTGRIND_IS_TAINTED = 14,
    VG_USERREQ__TAINTGRIND_START_PRINT = 15,
    VG_USERREQ__TAINTGRIND_STOP_PRINT = 16,
    VG_USERREQ__TAINTGRIND_STACKTRACE = 17,

    VG_USERREQ__TAINTGRIND_MAKE_MEM_TAINTED = VG_USERREQ__TAINTGRIND_TAINT,
    VG_USERREQ__TAINTGRIND_MAKE_MEM_TAINTED_NAMED = VG_USERREQ__TAINTGRIND_TAINT_NAMED,
    VG_USERREQ__TAINTGRIND_MAKE_MEM_UNTAINTED = VG_USERREQ__TAINTGRIND_UNTAINT
} Vg_TaintGrindClientRequest;

/* The last word tells the engine that the code is today's, whatever the other arguments are. */
#define TNT_CURRENT_CODES 0x77656972
#define TNT_ASK(request, a, b, c)                                                                  \
    VALGRIND_DO_CLIENT_REQUEST_EXPR(0, VG_USERREQ__TAINTGRIND_##request, a, b, c, 0,               \
                                    TNT_CURRENT_CODES)
#define TNT_TELL(request, a, b, c) ((void)TNT_ASK(request, a, b, c))

/* These end in their own semicolon, because existing programs leave theirs out. */
#define TNT_TAINT(address, size) TNT_TELL(TAINT, address, size, 0);
#define TNT_TAINT_NAMED(address, size, name) TNT_TELL(TAINT_NAMED, address, size, name);
#define TNT_UNTAINT(address, size) TNT_TELL(UNTAINT, address, size, 0);
/* The result is the little-endian mask of tainted bits. Bytes past a word are folded onto it. */
#define TNT_IS_TAINTED(result, address, size) (result) = TNT_ASK(IS_TAINTED, address, size, 0);

#define TNT_MAKE_MEM_TAINTED(address, size) TNT_TAINT(address, size)
#define TNT_MAKE_MEM_TAINTED_NAMED(address, size, name) TNT_TAINT_NAMED(address, size, name)
#define TNT_MAKE_MEM_UNTAINTED(address, size) TNT_UNTAINT(address, size)

#define TNT_START_PRINT() TNT_TELL(START_PRINT, 0, 0, 0)
#define TNT_STOP_PRINT() TNT_TELL(STOP_PRINT, 0, 0, 0)
#define TNT_STACKTRACE() TNT_TELL(STACKTRACE, 0, 0, 0)

/* Modelling a sandbox. rights is 1 to read, 2 to write, or both. Variables are not checked. */
#define TNT_CREATE_SANDBOX() TNT_TELL(CREATE_SANDBOX, 0, 0, 0)
#define TNT_ENTER_PERSISTENT_SANDBOX() TNT_TELL(ENTER_PERSISTENT_SANDBOX, 0, 0, 0)
#define TNT_EXIT_PERSISTENT_SANDBOX() TNT_TELL(EXIT_PERSISTENT_SANDBOX, 0, 0, 0)
#define TNT_ENTER_EPHEMERAL_SANDBOX() TNT_TELL(ENTER_EPHEMERAL_SANDBOX, 0, 0, 0)
#define TNT_EXIT_EPHEMERAL_SANDBOX() TNT_TELL(EXIT_EPHEMERAL_SANDBOX, 0, 0, 0)
#define TNT_ENTER_CALLGATE() TNT_TELL(ENTER_CALLGATE, 0, 0, 0)
#define TNT_EXIT_CALLGATE() TNT_TELL(EXIT_CALLGATE, 0, 0, 0)
#define TNT_ALLOW_SYSCALL(number) TNT_TELL(ALLOW_SYSCALL, number, 0, 0)
#define TNT_SHARED_FD(fd, rights) TNT_TELL(SHARED_FD, fd, rights, 0)
#define TNT_SHARED_VAR(name, rights) TNT_TELL(SHARED_VAR, name, rights, 0)
#define TNT_UPDATE_SHARED_VAR(variable, value)                                                     \
    (TNT_TELL(UPDATE_SHARED_VAR, #variable, 0, 0), (void)((variable) = (value)))

#endif
