/* Finding what a path names, at the moment of the call. It takes only the plain cases, and leaves
 * any other to the supervisor's resolver. */
#pragma once

#include "observer/records.h"

enum { PAGE_BYTES = 4096 };

typedef struct {
    unsigned tid;
    int directory; /* or AT_FDCWD */
    bool follows;  /* a link at the end */
    bool may_glance;
    ObserverLog *log;
    uint64_t cycles;
    uint32_t moves;
    bool may_memorise;
    bool has_glanced; /* so a descriptor was free */
} Looking;

typedef union {
    ObserverRecord head;
    char bytes[OBSERVER_RECORD_BYTES];
    uint64_t words[OBSERVER_RECORD_BYTES / 8];
} Draft;

/* Whether the page of this byte can be read. A fault would unblock SIGSEGV and reset it. */
bool look_can_read(const char *byte);

/* These add names to the draft and set its type, or give false. The path's start can be read. */
bool look_at_path(Looking *looking, const char *path, Draft *draft);
bool look_at_directory(const Looking *looking, Draft *draft);
