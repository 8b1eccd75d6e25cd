#include "sandbox/observer_log.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "sandbox/observer_calls.h"

typedef union {
    ObserverRecord head;
    char bytes[OBSERVER_RECORD_BYTES];
} Copy;

/* Returns what follows the path's NUL, or NULL. */
static const char *skip_path(const char *path, const char *limit)
{
    const char *end = memchr(path, '\0', limit - path);

    if (!end || path[0] != '/')
        return NULL;
    for (const char *slash = path; end > path + 1 && slash; slash = strchr(slash + 1, '/')) {
        const char *after_dots = slash + 1 + (slash[1] == '.');
        after_dots += *after_dots == '.';
        if (!*after_dots || *after_dots == '/')
            return NULL;
    }
    return end + 1;
}

static bool decode(const Copy *copy, Sighting *sighting)
{
    const ObserverRecord *head = &copy->head;
    const char *limit = copy->bytes + head->size;
    const char *text = copy->bytes + sizeof *head;

    if (observer_shape(head->number).kind == SHAPE_NONE || head->type & ~S_IFMT ||
        head->open_flags & ~(O_PATH | O_DIRECTORY) || head->links > OBSERVER_MOST_LINKS)
        return false;
    sighting->number = head->number;
    sighting->open_flags = head->open_flags;
    sighting->type = head->type;
    sighting->link_count = head->links;
    for (unsigned i = 0; text && i < head->links; i++) {
        sighting->links[i] = text;
        text = skip_path(text, limit);
    }
    sighting->path = text;
    return text && skip_path(text, limit);
}

bool observer_log_read(ObserverLog *log, uint32_t *read, bool with_repeats,
                       SightingHandler *handler, void *data)
{
    uint32_t used = __atomic_load_n(&log->used, __ATOMIC_ACQUIRE);

    if (used > sizeof log->words || used < *read)
        return false;
    for (uint32_t at = with_repeats ? 0 : *read, size = 0; at < used; at += size) {
        ObserverRecord *shared = (ObserverRecord *)((char *)log->words + at);
        size = __atomic_load_n(&shared->size, __ATOMIC_RELAXED);
        if (size <= sizeof *shared || size % 8 || size > sizeof(Copy) || size > used - at)
            return false;

        Sighting sighting = {.count = at >= *read};
        if (__atomic_load_n(&shared->repeats, __ATOMIC_RELAXED))
            sighting.count += __atomic_exchange_n(&shared->repeats, 0, __ATOMIC_RELAXED);
        if (sighting.count == 0)
            continue;

        Copy copy;
        memcpy(&copy, shared, size);
        copy.head.size = size;
        if (!decode(&copy, &sighting))
            return false;
        if (at + size > *read)
            *read = at + size;
        handler(&sighting, data);
    }
    return true;
}
