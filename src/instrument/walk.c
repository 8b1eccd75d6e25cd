#include "instrument/walk.h"

#include <glib.h>
#include <string.h>
#include <unistd.h>

enum { RECORD_ALIGNMENT = 8 };

static const struct {
    size_t head;
    size_t least_tail;
} shapes[] = {
    [RECORD_NAME] = {offsetof(NameRecord, text), 1},
    [RECORD_EXTENT] = {sizeof(ExtentRecord), 0},
    [RECORD_INPUT] = {sizeof(InputRecord), 0},
    [RECORD_SITE] = {sizeof(SiteRecord), 0},
    [RECORD_REACH] = {offsetof(ReachRecord, bits), EXTENT_SIZE / 8},
    [RECORD_OUTPUT] = {offsetof(OutputRecord, words), 0},
    [RECORD_NOTE] = {offsetof(NoteRecord, text), 0},
    [RECORD_OFFER] = {sizeof(Record), 0},
    [RECORD_NODE] = {sizeof(NodeRecord), 0},
    [RECORD_TABLE] = {offsetof(TableRecord, entries), FORMULA_TABLE_SIZE * sizeof(uint64_t)},
    [RECORD_EVENT] = {sizeof(EventRecord), 0},
    [RECORD_HOP] = {sizeof(HopRecord), 0},
    [RECORD_CONCRETE] = {offsetof(ConcreteRecord, operation), 1},
};

/* The barrier keeps the compiler from going back to the journal for what it has copied. */
static void copy_out(const Walk *walk, uint64_t offset, void *copy, size_t size)
{
    memcpy(copy, walk->bytes + offset, size);
    __asm__ volatile("" : : "r"(copy) : "memory");
}

void walk_rewind(Walk *walk)
{
    uint64_t claimed;

    copy_out(walk, offsetof(JournalHeader, claimed), &claimed, sizeof claimed);
    copy_out(walk, offsetof(JournalHeader, images), &walk->images, sizeof walk->images);
    walk->segments_end = JOURNAL_HEADER_SIZE + MIN(claimed, walk->size - JOURNAL_HEADER_SIZE);
    walk->next_segment = JOURNAL_HEADER_SIZE;
    walk->next_record = walk->records_end = 0;
}

/* Reading a hole would make the kernel fill it. */
static uint64_t next_unit_with_data(const Walk *walk, uint64_t unit)
{
    off_t data = lseek(walk->descriptor, (off_t)unit, SEEK_DATA);

    return data < 0 ? walk->size : (uint64_t)data / SEGMENT_UNIT * SEGMENT_UNIT;
}

static bool enter_next_segment(Walk *walk)
{
    JournalSegment *segment = &walk->segment;

    while (walk->next_segment < walk->segments_end) {
        uint64_t start = walk->next_segment;
        copy_out(walk, start, segment, sizeof *segment);
        if (segment->size && segment->size % SEGMENT_UNIT == 0 &&
            segment->size <= walk->size - start && segment->used <= segment->size) {
            walk->next_segment = start + segment->size;
            walk->next_record = start + sizeof *segment;
            walk->records_end = start + segment->used;
            return true;
        }
        walk->damaged |= segment->size != 0;
        walk->next_segment = next_unit_with_data(walk, start + SEGMENT_UNIT);
    }
    return false;
}

static bool fits(Record record, uint64_t room)
{
    return record.kind >= RECORD_NAME && record.kind < G_N_ELEMENTS(shapes) &&
           record.size % RECORD_ALIGNMENT == 0 && record.size <= room &&
           record.size >= shapes[record.kind].head + shapes[record.kind].least_tail;
}

bool walk_next(Walk *walk, RecordHead *head, RecordTail *tail)
{
    do {
        if (walk->next_record >= walk->records_end)
            continue;

        uint64_t start = walk->next_record;
        Record record;
        copy_out(walk, start, &record, sizeof record);
        if (!fits(record, walk->records_end - start)) {
            walk->damaged = true;
            continue;
        }

        size_t head_size = shapes[record.kind].head;
        copy_out(walk, start, head, head_size);
        head->record = record;
        *tail = (RecordTail){walk->bytes + start + head_size, record.size - head_size};
        walk->next_record += record.size;
        return true;
    } while (enter_next_segment(walk));
    return false;
}
