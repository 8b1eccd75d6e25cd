/* What the supervisor leaves in the folder where it saves a run's inputs: a log, and copies of
 * files, named by their numbers. Both ends come from one build, so nothing here is kept stable. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#define KEPT_LOG "log"

/* The log starts with an int: the errno of the first write that failed, or 0. Records follow. */
typedef enum {
    KEPT_PATH,    /* a resolved path; for a link, its text. A mode of 0 means that it was absent */
    KEPT_CONTENT, /* the path. value is the copy's number, or a KeptOmission */
    KEPT_LISTING, /* the path; "TYPE INODE NAME" for each entry */
    KEPT_ALIAS,   /* the path; another spelling of it */
    /* These describe the first program that runs under the engine. */
    KEPT_PROGRAM,     /* the path as given to execve; the working directory. value is the umask */
    KEPT_ARGUMENTS,   /* value is how many of them an interpreter added */
    KEPT_ENVIRONMENT, /* value is the parent's id */
    KEPT_STREAM,      /* its kind; its path, or nothing. value is a file's offset */
    KEPT_STDIN,       /* value is as for content */
} KeptKind;

typedef enum { KEPT_EXCLUDED = -1, KEPT_TOO_LARGE = -2, KEPT_UNREADABLE = -3 } KeptOmission;

typedef struct {
    uint32_t kind;
    uint32_t text_size; /* of the strings that follow, each with its NUL */
    int64_t value;
    uint16_t rows; /* of a terminal */
    uint16_t columns;
    uint32_t unused;
    struct stat status;
} KeptRecord;
