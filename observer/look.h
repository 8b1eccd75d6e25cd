/* Finding what a path names, at the moment of the call. It takes only the plain cases, and leaves
 * any other to the supervisor's resolver. */
#pragma once

#include "observer/log.h"

enum { PAGE_BYTES = 4096 };

typedef struct {
    unsigned tid;
    int directory; /* or AT_FDCWD */
    bool follows;  /* a link at the end */
    bool reads_link;
    bool may_glance;
    ObserverLog *log;
    uint64_t cycles;
    uint32_t moves;
    bool may_memorise;
    bool has_glanced; /* so a descriptor was free */
    bool has_tried;   /* look_try has, and found this: */
    uint16_t tried_type;
} Looking;

/* Whether the page of this byte can be read. A fault would unblock SIGSEGV and reset it. */
bool look_can_read(const char *byte);

/* Has the kernel look at a path that may not be readable. True if it is. */
bool look_try(Looking *looking, const char *path);

/* These add names to the draft and set its type, or give false. The path's start can be read. */
bool look_at_path(Looking *looking, const char *path, Draft *draft);
bool look_at_directory(const Looking *looking, Draft *draft);
