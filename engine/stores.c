/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "stores.h"

#include "journal.h"
#include "streams.h"

enum { PUNCH_HOLE = 0x02, COLLAPSE_RANGE = 0x08, ZERO_RANGE = 0x10, INSERT_RANGE = 0x20 };

Conduit *store_of(Descriptor *file)
{
    if (file->kind != OPEN_FILE)
        return NULL;
    if (!file->conduit)
        file->conduit = conduit_find(HOP_FILE, file->key);
    return file->conduit;
}

Conduit *store_make(Descriptor *file)
{
    if (file->kind == OPEN_FILE && !file->conduit && conduits_of_all_kinds())
        file->conduit = conduit_make(HOP_FILE, file->key);
    return store_of(file);
}

/* The file is at path, or without one at fd. */
static void forget_past_end(ThreadId thread, Int fd, const HChar *path)
{
    FileStatus status;

    if (!(journal->conduit_kinds & 1U << HOP_FILE) ||
        !(path ? status_of_path(path, &status) : status_of_fd(fd, &status)))
        return;

    ULong key = key_of_file(status.id);
    Conduit *store = VKI_S_ISREG(status.mode) ? conduit_find(HOP_FILE, key) : NULL;
    if (!store || store->tainted_end <= status.size)
        return;

    /* Another process may have written since. */
    Turn *turn = turn_take(thread, turn_for(key), true, LONG_WAIT_MS);
    if (path ? status_of_path(path, &status) : status_of_fd(fd, &status))
        conduit_clear(store, (Span){status.size, NO_END});
    turn_give_back(thread, turn);
}

void stores_opened(ThreadId thread, Int fd)
{
    forget_past_end(thread, fd, NULL);
}

/* On x86 an offset takes two words. */
static ULong offset_at(const UWord *arguments, UInt index)
{
    return sizeof(UWord) == 8 ? arguments[index]
                              : (ULong)arguments[2 * index + 1] << 32 | arguments[2 * index];
}

static void allocated(const UWord *arguments)
{
    static bool admitted;
    Descriptor *file = descriptor_hold(arguments[0]);
    Conduit *store = file ? store_of(file) : NULL;
    ULong start = offset_at(arguments + 2, 0);

    if (store && arguments[1] & (PUNCH_HOLE | ZERO_RANGE)) {
        conduit_clear(store, (Span){start, start + offset_at(arguments + 2, 1)});
    } else if (store && arguments[1] & (COLLAPSE_RANGE | INSERT_RANGE)) {
        conduit_clear(store, (Span){start, NO_END});
        admit_once(&admitted, "fallocate moved bytes within a file, which lost their taint.");
    }
    descriptor_release(file);
}

void stores_after_call(ThreadId thread, UInt number, const UWord *arguments, UWord result)
{
    switch (number) {
#if defined(VGA_x86)
    case __NR_truncate64:
#endif
    case __NR_truncate:
        forget_past_end(thread, -1, program_string(arguments[0]));
        break;
#if defined(VGA_x86)
    case __NR_ftruncate64:
#endif
    case __NR_ftruncate:
        forget_past_end(thread, arguments[0], NULL);
        break;
    case __NR_memfd_create:
        stores_opened(thread, result);
        break;
    case __NR_fallocate:
        allocated(arguments);
        break;
    }
}
