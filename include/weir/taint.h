/* SPDX-License-Identifier: MIT
 *
 * Marking and inspecting taint from inside a program that runs under `weir taint`.
 *
 * There is nothing to link. Anywhere else, each call takes a few instructions and does nothing;
 * with -DNVALGRIND it takes none. A call on memory that is not mapped does nothing either.
 */
#ifndef WEIR_TAINT_H
#define WEIR_TAINT_H

#include <stddef.h>
#include <stdint.h>

#include <valgrind/valgrind.h>

/* These numbers never change. */
enum {
    WEIR_TAINT_REQUEST_MARK = VG_USERREQ_TOOL_BASE('W', 'T'),
    WEIR_TAINT_REQUEST_CLEAR,
    WEIR_TAINT_REQUEST_ANY,
    WEIR_TAINT_REQUEST_MASKS,
    WEIR_TAINT_REQUEST_ORIGINS
};

/* Bytes of one source, from start to before end. */
typedef struct {
    uint64_t start;
    uint64_t end;
    char source[496]; /* as in the report, cut short if need be */
} WeirTaintOrigin;

/* What follows uses its parameters only without NVALGRIND. */
#define WEIR_TAINT_REQUEST(request, a, b, c, d)                                                    \
    ((void)(a), (void)(b), (void)(c), (void)(d),                                                   \
     VALGRIND_DO_CLIENT_REQUEST_EXPR(0, WEIR_TAINT_REQUEST_##request, a, b, c, d, 0))

/* Taints memory, as the next bytes of the source with this name. NULL is "request". */
static __inline__ void weir_taint_mark(const volatile void *start, size_t size, const char *name)
{
    (void)WEIR_TAINT_REQUEST(MARK, start, size, name, 0);
}

static __inline__ void weir_taint_clear(const volatile void *start, size_t size)
{
    (void)WEIR_TAINT_REQUEST(CLEAR, start, size, 0, 0);
}

/* Whether any bit is tainted. */
static __inline__ int weir_taint_any(const volatile void *start, size_t size)
{
    return WEIR_TAINT_REQUEST(ANY, start, size, 0, 0) != 0;
}

/* Writes size bytes to masks, with a bit set for each tainted bit. Returns 0 if it wrote nothing.
 */
static __inline__ int weir_taint_masks(const volatile void *start, size_t size, void *masks)
{
    return WEIR_TAINT_REQUEST(MASKS, start, size, masks, 0) != 0;
}

/* Writes up to capacity of the ranges of input behind the memory, and returns how many there are.
 * There are none under --no-origins. */
static __inline__ size_t weir_taint_origins(const volatile void *start, size_t size,
                                            WeirTaintOrigin *origins, size_t capacity)
{
    return WEIR_TAINT_REQUEST(ORIGINS, start, size, origins, capacity);
}

#endif
