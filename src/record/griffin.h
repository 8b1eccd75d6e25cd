/* The GRIFFIN log: a header, then items without padding. All numbers are little-endian. */
#pragma once

#include <stdint.h>

#define GRIFFIN_MAGIC 0x51C0FFEEU
#define GRIFFIN_VERSION 1U
#define GRIFFIN_PAGE_SIZE 4096U
/* weir's first runs get a BUFFER each. Otherwise most of a short trace would be code, with all the
 * packets at its end, and one that is cut short would give nothing. */
#define GRIFFIN_EARLY_BUFFERS 4U

typedef struct {
    uint32_t magic;
    uint32_t version;
} GriffinHeader;

typedef enum {
    GRIFFIN_BUFFER,
    GRIFFIN_PROCESS,
    GRIFFIN_THREAD,
    GRIFFIN_IMAGE,
    GRIFFIN_XPAGE,
    GRIFFIN_UNMAP,
    GRIFFIN_FORK,
} GriffinKind;

typedef struct {
    uint32_t kind;
    uint32_t size; /* of the whole item */
} GriffinItem;

typedef struct {
    GriffinItem item;
    uint64_t tgid;
    uint64_t tid;
    uint64_t sequence;
    uint64_t length; /* of the packets that follow */
} GriffinBuffer;

typedef struct {
    GriffinItem item;
    uint64_t tgid;
    uint64_t length; /* of the name that follows, without its NUL */
} GriffinProcess;

typedef struct {
    GriffinItem item;
    uint64_t tgid;
    uint64_t tid;
} GriffinThread;

typedef struct {
    GriffinItem item;
    uint64_t tgid;
    uint64_t base;
    uint32_t span;
    uint32_t timestamp;
    uint64_t length; /* of the path that follows, without its NUL */
} GriffinImage;

typedef struct {
    GriffinItem item;
    uint64_t tgid;
    uint64_t base;
    uint64_t length; /* of the code that follows */
} GriffinXpage;
