/* Intel's decoder, loaded on first use: linked in, it would slow the start of every command. */
#pragma once

#include <intel-pt.h>

#include "weir/weir.h"

#define LIBIPT_FUNCTIONS(X)                                                                        \
    X(pt_blk_alloc_decoder)                                                                        \
    X(pt_blk_event)                                                                                \
    X(pt_blk_free_decoder)                                                                         \
    X(pt_blk_get_offset)                                                                           \
    X(pt_blk_next)                                                                                 \
    X(pt_blk_set_image)                                                                            \
    X(pt_blk_sync_set)                                                                             \
    X(pt_errstr)                                                                                   \
    X(pt_image_add_cached)                                                                         \
    X(pt_image_alloc)                                                                              \
    X(pt_image_free)                                                                               \
    X(pt_image_set_callback)                                                                       \
    X(pt_insn_alloc_decoder)                                                                       \
    X(pt_insn_event)                                                                               \
    X(pt_insn_free_decoder)                                                                        \
    X(pt_insn_get_image)                                                                           \
    X(pt_insn_next)                                                                                \
    X(pt_insn_sync_set)                                                                            \
    X(pt_iscache_add_file)                                                                         \
    X(pt_iscache_alloc)                                                                            \
    X(pt_iscache_free)                                                                             \
    X(pt_iscache_set_limit)

typedef struct {
#define DECLARE(name) typeof(name) *(name);
    LIBIPT_FUNCTIONS(DECLARE)
#undef DECLARE
} Libipt;

/* For use once libipt_load has returned true. */
extern Libipt libipt;
bool libipt_load(WeirError **error);
