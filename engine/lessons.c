/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lessons.h"

#include "host.h"

typedef struct {
    ULong address; /* of the block, or of the jump to patch */
    UShort sector;
    UShort entry;
    bool is_chain;
    Bool to_fast_entry;
} Lesson;

typedef struct {
    ULong count;
    Lesson lessons[(LESSON_WORDS - 1) * sizeof(ULong) / sizeof(Lesson)];
} List;

Bool VG_(search_transtab)(Addr *code, UShort *sector, UShort *entry, Addr address, Bool caches);

static bool teaches;
static bool has_diverged;

void lessons_set_teaching(bool teaching)
{
    teaches = teaching;
    has_diverged = false;
}

void lessons_diverge(void)
{
    has_diverged = true;
}

static void teach(Lesson lesson)
{
    List *list = (List *)exchange->lessons;

    if (!teaches || list->count >= COUNT_OF(list->lessons))
        return;
    list->lessons[list->count] = lesson;
    __atomic_store_n(&list->count, list->count + 1, __ATOMIC_RELEASE);
}

// NOLINTBEGIN(bugprone-reserved-identifier)
WRAPPER(Bool, vgPlain_translate, ThreadId thread, Addr address, Bool debugging, Int verbosity,
        ULong blocks_run, Bool redirects)
{
    has_diverged = true;
    teach((Lesson){.address = address});
    return __real_vgPlain_translate(thread, address, debugging, verbosity, blocks_run, redirects);
}

/* The arguments mean the same to the server only while both have the same translations. */
WRAPPER(void, vgPlain_tt_tc_do_chaining, void *jump, UShort sector, UShort entry,
        Bool to_fast_entry)
{
    if (!has_diverged)
        teach((Lesson){(Addr)jump, sector, entry, true, to_fast_entry});
    __real_vgPlain_tt_tc_do_chaining(jump, sector, entry, to_fast_entry);
}
// NOLINTEND(bugprone-reserved-identifier)

static bool needs_translating(Addr address)
{
    const NSegment *segment = VG_(am_find_nsegment)(address);

    return segment && segment->kind == SkFileC && segment->hasX && !segment->hasW &&
           !VG_(search_transtab)(NULL, NULL, NULL, address, True);
}

void lessons_learn(ThreadId thread)
{
    List *list = (List *)exchange->lessons;

    for (ULong i = 0; i < MIN(list->count, COUNT_OF(list->lessons)); i++) {
        Lesson lesson = list->lessons[i];

        if (lesson.is_chain)
            __real_vgPlain_tt_tc_do_chaining((void *)(Addr)lesson.address, lesson.sector,
                                             lesson.entry, lesson.to_fast_entry);
        else if (needs_translating(lesson.address))
            __real_vgPlain_translate(thread, lesson.address, False, 0, 0, True);
    }
    list->count = 0;
}
