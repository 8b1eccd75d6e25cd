#include "instrument/journal.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "instrument/reading.h"
#include "report/error.h"
#include "report/report.h"
#include "sandbox/descriptor.h"

/* The file is sparse: only what the engines write takes memory. */
#define JOURNAL_SIZE (UINT64_C(4) << 30)

struct Journal {
    int descriptor;
    uint64_t size;
    const JournalHeader *header; /* the whole file is mapped here */
};

/* Passing the limit on a file's size would raise SIGXFSZ in the host. */
static uint64_t permitted_size(size_t annex)
{
    struct rlimit limit;

    getrlimit(RLIMIT_FSIZE, &limit);
    return MIN(limit.rlim_cur - MIN(limit.rlim_cur, annex), JOURNAL_SIZE) / SEGMENT_UNIT *
           SEGMENT_UNIT;
}

Journal *journal_new(WeirError **error)
{
    return journal_new_with_annex(0, error);
}

Journal *journal_new_with_annex(size_t annex, WeirError **error)
{
    const JournalHeader *header = MAP_FAILED;
    uint64_t size = permitted_size(annex);
    uint32_t version = JOURNAL_VERSION;

    if (size <= JOURNAL_HEADER_SIZE) {
        error_set(error, WEIR_STEP_SET_UP, NULL, 0,
                  "the limit on file size (ulimit -f) leaves no room to record the run");
        return NULL;
    }

    /* Without the seals, the program could cut the file short and kill its reader with SIGBUS. */
    AUTO_CLOSE int file = memfd_create("weir-journal", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file >= 0 && ftruncate(file, (off_t)(size + annex)) == 0 &&
        fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
        pwrite(file, &version, sizeof version, offsetof(JournalHeader, version)) > 0 &&
        pwrite(file, &size, sizeof size, offsetof(JournalHeader, size)) > 0)
        header = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    if (header == MAP_FAILED) {
        int number = errno;
        error_set(error, WEIR_STEP_SET_UP, NULL, number, "cannot make the engine's journal%s",
                  number == ENOMEM ? " (lift any limit on address space: ulimit -v)" : "");
        return NULL;
    }

    Journal *journal = g_new(Journal, 1);
    *journal = (Journal){steal_fd(&file), size, header};
    return journal;
}

void journal_free(Journal *journal)
{
    if (!journal)
        return;
    munmap((void *)journal->header, journal->size);
    close(journal->descriptor);
    g_free(journal);
}

int journal_descriptor(const Journal *journal)
{
    return journal->descriptor;
}

uint64_t journal_size(const Journal *journal)
{
    return journal->size;
}

Walk journal_walk(const Journal *journal)
{
    return (Walk){journal->descriptor, (const uint8_t *)journal->header, .size = journal->size};
}

JournalProgress journal_progress(const Journal *journal)
{
    return (JournalProgress){
        .bytes_tainted = __atomic_load_n(&journal->header->bytes_tainted, __ATOMIC_RELAXED),
        .bytes_written = __atomic_load_n(&journal->header->bytes_written, __ATOMIC_RELAXED),
    };
}

void journal_read(const Journal *journal, WeirReport *report)
{
    Walk walk = journal_walk(journal);

    reading_take_all(&walk, report);
    if (journal->header->full)
        report_add_incomplete(report, "The engine's journal filled up, so later flows are missing. "
                                      "Follow less input, or use --no-origins.");
}
