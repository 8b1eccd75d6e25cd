/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * Valgrind's interface for tools, and the few private parts of its core that the engine uses. The
 * core is linked statically, so a missing one fails the build.
 */
#pragma once

#include <pub_tool_basics.h>

#include <pub_tool_aspacemgr.h>
#include <pub_tool_clientstate.h>
#include <pub_tool_guest.h>
#include <pub_tool_hashtable.h>
#include <pub_tool_libcassert.h>
#include <pub_tool_libcbase.h>
#include <pub_tool_libcfile.h>
#include <pub_tool_libcprint.h>
#include <pub_tool_libcproc.h>
#include <pub_tool_machine.h>
#include <pub_tool_mallocfree.h>
#include <pub_tool_options.h>
#include <pub_tool_threadstate.h>
#include <pub_tool_tooliface.h>
#include <pub_tool_vki.h>
#include <pub_tool_vkiscnums.h>
#include <pub_tool_xarray.h>

#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

/* Begins a function that the core calls in place of its own of that name, which becomes
 * __real_NAME. The name must be in meson.build's list. */
#define WRAPPER(type, name, ...)                                                                   \
    type __real_##name(__VA_ARGS__);                                                               \
    __attribute__((used)) type __wrap_##name(__VA_ARGS__);                                         \
    type __wrap_##name(__VA_ARGS__)

SysRes VG_(mk_SysRes_Error)(UWord number);
SysRes VG_(mk_SysRes_Success)(UWord result);
SysRes VG_(do_syscall)(UWord number, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord, RegWord,
                       RegWord);
SysRes VG_(am_shared_mmap_file_float_valgrind)(SizeT length, UInt protection, Int fd,
                                               Off64T offset);
SysRes VG_(am_mmap_anon_float_valgrind)(SizeT length);
void VG_(discard_translations)(Addr start, ULong length, const HChar *who);
SysRes VG_(do_sys_sigprocmask)(ThreadId thread, Int how, vki_sigset_t *set, vki_sigset_t *old);
Int VG_(safe_fd)(Int fd);
UInt VG_(get_bbs_translated)(void);
extern VexControl vex_control;
void VG_(vg_yield)(void);

/* Zeroed memory that costs nothing until it is touched, and is never freed. */
void *allocate_pages(SizeT size);
/* Likewise, for what will all be touched, and in no order. */
void *allocate_dense(SizeT size);
/* Asks for huge pages in whatever part of a range they fit. */
void prefer_huge_pages(void *start, SizeT size);
