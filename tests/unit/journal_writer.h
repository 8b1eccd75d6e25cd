/* Writes journals as an engine would, for the tests of their reader. */
#pragma once

#include <string.h>
#include <sys/mman.h>

#include "engine/records.h"
#include "instrument/journal.h"
#include "report/report.h"
#include "unit.h"

enum { WRITER_BYTES = 16 << 20, FIRST_PID = 100 };

typedef struct {
    Journal *journal;
    JournalHeader *header;
    JournalSegment *segment;
    WeirReport *report;
} Writer;

static inline void add_process(Writer *writer, uint32_t id, int32_t pid)
{
    WeirProcess process = {.id = id, .pid = pid, .path = "/p", .argv = (const char *[]){"p", NULL}};

    process.exit = (WeirExit){WEIR_EXIT_SIGNAL, SIGSEGV};
    report_put_process(writer->report, &process);
}

static inline void start_segment(Writer *writer, int32_t pid)
{
    JournalHeader *header = writer->header;

    writer->segment = (JournalSegment *)((char *)header + JOURNAL_HEADER_SIZE + header->claimed);
    header->claimed += SEGMENT_UNIT;
    assert_true(JOURNAL_HEADER_SIZE + header->claimed <= WRITER_BYTES);
    *writer->segment =
        (JournalSegment){SEGMENT_UNIT, sizeof(JournalSegment), ++header->images, pid};
}

static inline Writer writer_new(bool origins)
{
    Writer writer = {.journal = journal_new(NULL)};

    assert_non_null(writer.journal);
    writer.header = mmap(NULL, WRITER_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                         journal_descriptor(writer.journal), 0);
    writer.report = report_new((const char *[]){"p", NULL}, "/");
    report_set_taint(writer.report, &(WeirTaint){.origins = origins});
    add_process(&writer, 1, FIRST_PID);
    start_segment(&writer, FIRST_PID);
    return writer;
}

static inline void writer_clear(Writer *writer)
{
    munmap(writer->header, WRITER_BYTES);
    journal_free(writer->journal);
    weir_report_free(writer->report);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Writer, writer_clear)

static inline void *add_record(Writer *writer, RecordKind kind, size_t size)
{
    uint32_t padded = (uint32_t)(size + 7) & ~7U;
    if (writer->segment->used + padded > SEGMENT_UNIT)
        start_segment(writer, writer->segment->pid);

    Record *record = (Record *)((char *)writer->segment + writer->segment->used);
    *record = (Record){kind, padded};
    writer->segment->used += padded;
    return record;
}

static inline uint32_t add_name(Writer *writer, const char *text)
{
    size_t size = strlen(text) + 1;
    NameRecord *record = add_record(writer, RECORD_NAME, sizeof *record + size);

    memcpy(record->text, text, size);
    return record->name = ++writer->header->names;
}

/* Returns the first position. */
static inline uint32_t add_extents(Writer *writer, uint32_t source, uint64_t offset, uint32_t count)
{
    ExtentRecord *record = add_record(writer, RECORD_EXTENT, sizeof *record);

    *record = (ExtentRecord){record->record, writer->header->extents + 1, count, source, 0, offset};
    writer->header->extents += count;
    return record->extent * EXTENT_SIZE;
}

static inline void add_input(Writer *writer, uint32_t source, uint64_t start, uint64_t end)
{
    InputRecord *record = add_record(writer, RECORD_INPUT, sizeof *record);

    *record = (InputRecord){record->record, source, 0, start, end};
}

static inline SiteRecord *add_site(Writer *writer, SinkKind sink, uint32_t module, uint64_t offset)
{
    SiteRecord *record = add_record(writer, RECORD_SITE, sizeof *record);

    record->site = ++writer->header->sites;
    record->sink = sink;
    record->place = (Place){.module = module, .offset = offset};
    return record;
}

static inline void add_reach(Writer *writer, const SiteRecord *site, uint32_t start, uint32_t end)
{
    ReachRecord *record = NULL;

    for (uint32_t position = start; position < end; position++) {
        if (!record || position % EXTENT_SIZE == 0) {
            record = add_record(writer, RECORD_REACH, sizeof *record);
            record->site = site->site;
            record->extent = position / EXTENT_SIZE;
        }
        record->bits[position % EXTENT_SIZE / 64] |= UINT64_C(1) << position % 64;
    }
}

static inline void add_words(Writer *writer, const SiteRecord *site, uint32_t target,
                             uint64_t start, const uint32_t *words, size_t size)
{
    OutputRecord *record = add_record(writer, RECORD_OUTPUT, offsetof(OutputRecord, words) + size);

    record->site = site->site;
    record->target = target;
    record->start = start;
    record->word_count = (uint32_t)(size / sizeof *words);
    memcpy(record->words, words, size);
}
#define ADD_OUTPUT(writer, site, target, start, ...)                                               \
    add_words(writer, site, target, start, (uint32_t[]){__VA_ARGS__},                              \
              sizeof((uint32_t[]){__VA_ARGS__}))

static inline void add_note(Writer *writer, NoteKind kind, uint32_t value, const char *text)
{
    size_t size = strlen(text) + 1;
    NoteRecord *record = add_record(writer, RECORD_NOTE, sizeof *record + size);

    record->note = kind;
    record->value = value;
    record->place.offset = 0x1234;
    memcpy(record->text, text, size);
}
