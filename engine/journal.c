/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "journal.h"

#include "kernel.h"
#include "options.h"

#define LARGEST_SEGMENT (4U << 20)

typedef struct Name {
    struct Name *next;
    UWord hash;
    const HChar *text;
    UInt number;
} Name;

JournalHeader *journal;

static JournalSegment *segment;
static ULong segment_offset; /* 0 if it is private memory */
static UInt next_segment_size;
static UInt image;
static VgHashTable *names;

static void *map_journal(SizeT size, ULong offset)
{
    SysRes mapped = VG_(am_shared_mmap_file_float_valgrind)(size, VKI_PROT_READ | VKI_PROT_WRITE,
                                                            options.journal, offset);

    return sr_isError(mapped) ? NULL : (void *)sr_Res(mapped);
}

void journal_forked(void)
{
    segment = NULL;
    next_segment_size = SEGMENT_UNIT;
    image = __atomic_add_fetch(&journal->images, 1, __ATOMIC_RELAXED);
}

void journal_open(void)
{
    journal = options.journal < 0 ? allocate_pages(JOURNAL_HEADER_SIZE)
                                  : map_journal(JOURNAL_HEADER_SIZE, 0);
    if (!journal || (options.journal >= 0 && journal->version != JOURNAL_VERSION)) {
        VG_(fmsg)("descriptor %d is not a journal of this version of weir\n", options.journal);
        VG_(exit)(125);
    }
    names = VG_(HT_construct)("weir.names");
    journal_forked();
}

static JournalSegment *claim_segment(UInt size)
{
    segment_offset = 0;
    if (options.journal < 0 || journal->full)
        return NULL;

    ULong offset = JOURNAL_HEADER_SIZE + __sync_fetch_and_add(&journal->claimed, size);
    JournalSegment *claimed = offset + size <= journal->size ? map_journal(size, offset) : NULL;
    if (claimed)
        segment_offset = offset;
    else
        journal->full = true;
    return claimed;
}

static void open_segment(UInt room)
{
    UInt size = MAX(next_segment_size, VG_ROUNDUP(room + sizeof(JournalSegment), SEGMENT_UNIT));

    next_segment_size = MIN(2 * next_segment_size, LARGEST_SEGMENT);
    segment = claim_segment(size) ?: allocate_pages(size);
    segment->used = sizeof(JournalSegment);
    segment->image = image;
    segment->pid = VG_(getpid)();
    __atomic_store_n(&segment->size, size, __ATOMIC_RELEASE);
}

static Record *open_record(void)
{
    return (Record *)((UChar *)segment + segment->used);
}

void *journal_begin(RecordKind kind, SizeT size)
{
    tl_assert(size <= RECORD_SIZE_LIMIT);
    size = VG_ROUNDUP(size, 8);
    if (!segment || segment->size - segment->used < size)
        open_segment(size);

    Record *record = open_record();
    *record = (Record){kind, size};
    return record;
}

void journal_commit(void)
{
    __atomic_store_n(&segment->used, segment->used + open_record()->size, __ATOMIC_RELEASE);
}

ULong journal_whereabouts(const void *record)
{
    if (options.journal < 0)
        return (Addr)record;
    return segment_offset ? segment_offset + ((Addr)record - (Addr)segment) : 0;
}

bool journal_fetch(ULong whereabouts, void *bytes, SizeT size)
{
    if (!whereabouts)
        return false;
    if (options.journal < 0)
        return VG_(memcpy)(bytes, (const void *)(Addr)whereabouts, size);
    return kernel_call(__NR_pread64, options.journal, (UWord)bytes, size, whereabouts,
                       whereabouts >> 32) == (Word)size;
}

Author journal_author(void)
{
    return (Author){image, segment->pid};
}

static Word compare_names(const void *a, const void *b)
{
    return VG_(strcmp)(((const Name *)a)->text, ((const Name *)b)->text);
}

UInt journal_name(const HChar *text)
{
    Name wanted = {.text = text};

    for (const HChar *letter = text; *letter; letter++)
        wanted.hash = wanted.hash * 31 + *letter;

    Name *name = VG_(HT_gen_lookup)(names, &wanted, compare_names);
    if (name)
        return name->number;

    NameRecord *record = journal_begin(RECORD_NAME, sizeof(*record) + VG_(strlen)(text) + 1);
    wanted.number = record->name = __atomic_add_fetch(&journal->names, 1, __ATOMIC_RELAXED);
    wanted.text = VG_(strcpy)(record->text, text);
    journal_commit();

    name = VG_(malloc)("weir.name", sizeof(*name));
    *name = wanted;
    VG_(HT_add_node)(names, name);
    return name->number;
}

void journal_note(NoteKind kind, UInt value, Place place, const HChar *text)
{
    NoteRecord *record = journal_begin(RECORD_NOTE, sizeof(*record) + VG_(strlen)(text) + 1);

    record->note = kind;
    record->value = value;
    record->place = place;
    VG_(strcpy)(record->text, text);
    journal_commit();
}

void admit_once(bool *admitted, const HChar *sentence)
{
    if (!*admitted && options.journal < 0)
        VG_(umsg)("%s\n", sentence);
    else if (!*admitted)
        journal_note(NOTE_INCOMPLETE, 0, (Place){0}, sentence);
    *admitted = true;
}
