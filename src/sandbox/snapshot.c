#include "sandbox/snapshot.h"

#include <errno.h>
#include <string.h>
#include <sys/user.h>

#include "sandbox/memory.h"

enum { USUAL_STRING_BYTES = 256 };

typedef struct {
    uint64_t address;
    size_t size;
    bool readable;
    char bytes[];
} Piece;

void snapshot_clear(Snapshot *snapshot)
{
    g_slist_free_full(g_steal_pointer(&snapshot->pieces), g_free);
}

void snapshot_keep(Snapshot *snapshot, uint64_t address, const void *bytes, size_t size)
{
    Piece *piece = g_malloc(sizeof *piece + (bytes ? size : 0));

    piece->address = address;
    piece->size = size;
    piece->readable = bytes != NULL;
    if (bytes)
        memcpy(piece->bytes, bytes, size);
    snapshot->pieces = g_slist_prepend(snapshot->pieces, piece);
}

static bool contains(uint64_t address, size_t size, uint64_t inner, size_t inner_size)
{
    return inner >= address && inner_size <= size && inner - address <= size - inner_size;
}

static void overlay(const Piece *piece, uint64_t address, char *buffer, size_t size)
{
    uint64_t start = MAX(address, piece->address);
    uint64_t end = MIN(address + size, piece->address + piece->size);

    if (piece->readable && start < end)
        memcpy(buffer + (start - address), piece->bytes + (start - piece->address), end - start);
}

int snapshot_read(const Snapshot *snapshot, pid_t tid, uint64_t address, void *buffer, size_t size)
{
    bool known = false;

    for (const GSList *each = snapshot->pieces; each; each = each->next) {
        const Piece *piece = each->data;
        if (!piece->readable && contains(address, size, piece->address, piece->size))
            return EFAULT;
        known |= piece->readable && contains(piece->address, piece->size, address, size);
    }

    int failure = known ? 0 : memory_read(tid, address, buffer, size);
    for (const GSList *each = snapshot->pieces; each && !failure; each = each->next)
        overlay(each->data, address, buffer, size);
    return failure;
}

size_t snapshot_step(uint64_t address, size_t done)
{
    /* Never across a page, since the next one may be unmapped. */
    return MIN(PAGE_SIZE - address % PAGE_SIZE, done == 0 ? USUAL_STRING_BYTES : PAGE_SIZE);
}

int snapshot_read_string(const Snapshot *snapshot, pid_t tid, uint64_t address, char *buffer,
                         size_t size)
{
    if (!snapshot->pieces)
        return memory_read_string(tid, address, buffer, size);

    for (size_t done = 0; done < size;) {
        uint64_t at = address + done;
        size_t length = MIN(size - done, snapshot_step(at, done));

        /* Ending where a piece does spares a look at memory for a string that is kept whole. */
        for (const GSList *each = snapshot->pieces; each; each = each->next) {
            const Piece *piece = each->data;
            if (piece->readable && contains(piece->address, piece->size, at, 1))
                length = MIN(length, piece->address + piece->size - at);
        }

        int failure = snapshot_read(snapshot, tid, at, buffer + done, length);
        if (failure || memchr(buffer + done, '\0', length))
            return failure;
        done += length;
    }
    return ENAMETOOLONG;
}
