#include "observer/log.h"

enum { HEAD_WORDS = sizeof(ObserverRecord) / 8 };

static size_t end_draft(Draft *draft)
{
    size_t count = (draft->head.size + 7U) / 8;

    draft->words[count - 1] &= ~0ULL >> 8 * (count * 8 - draft->head.size);
    draft->head.size = count * 8;
    return count;
}

static size_t slot_of(const Draft *draft, size_t count)
{
    uint64_t hash = draft->head.number ^ (uint64_t)draft->head.open_flags << 16;

    for (size_t i = HEAD_WORDS; i < count; i++)
        hash = (hash ^ hash >> 29 ^ draft->words[i]) * 0x9e3779b97f4a7c15;
    return (hash >> 48) % OBSERVER_RECENT;
}

static size_t words_used(const ObserverLog *log)
{
    return *(const volatile uint32_t *)&log->used / 8;
}

static const ObserverRecord *alike_in(const ObserverLog *log, size_t slot, const Draft *draft)
{
    size_t count = draft->head.size / 8;
    size_t start = *(const volatile uint16_t *)&log->recent[slot].start;
    if (start + count > words_used(log) || start + count > sizeof log->words / 8)
        return NULL;

    const ObserverRecord *earlier = (const ObserverRecord *)&log->words[start];
    bool is_alike = earlier->size == draft->head.size && earlier->number == draft->head.number &&
                    earlier->open_flags == draft->head.open_flags &&
                    earlier->links == draft->head.links;
    for (size_t i = HEAD_WORDS; is_alike && i < count; i++)
        is_alike = log->words[start + i] == draft->words[i];
    return is_alike ? earlier : NULL;
}

const ObserverRecord *log_find_alike(const ObserverLog *log, Draft *draft, uint32_t moves)
{
    size_t slot = slot_of(draft, end_draft(draft));

    return log->recent[slot].moves == (uint16_t)moves ? alike_in(log, slot, draft) : NULL;
}

Publication log_append(ObserverLog *log, Draft *draft, uint32_t moves)
{
    size_t count = end_draft(draft);
    size_t slot = slot_of(draft, count);
    size_t used = words_used(log);
    const ObserverRecord *earlier = alike_in(log, slot, draft);

    if (used + count > sizeof log->words / 8)
        return (Publication){0};
    if (earlier && earlier->type == draft->head.type) {
        log->recent[slot].moves = moves;
        return (Publication){&earlier->repeats, 1};
    }
    for (size_t i = 0; i < count; i++)
        log->words[used + i] = draft->words[i];
    log->recent[slot] = (ObserverRecent){used, moves};
    return (Publication){&log->used, draft->head.size};
}
