/* What the library and the supervisor say to each other, over a stream socket.
 *
 * The library sends a uint64_t length and an encoded spec, and after that only orders. The
 * supervisor sends messages: a header, a body, then NUL-terminated strings, padded to 8 bytes.
 * Both ends come from one build, which the supervisor checks, so nothing here is kept stable. */
#pragma once

#include <stdint.h>

#include "weir/weir.h"

/* The supervisor's exit status when it is of another version than the library. */
enum { WIRE_WRONG_VERSION = 3 };

typedef enum { ORDER_CANCEL, ORDER_SIGNAL, ORDER_ANSWER, ORDER_HOLD } OrderKind;

typedef struct {
    uint8_t kind;
    bool whole_folder;
    uint16_t value; /* the signal, or the answer */
    uint32_t question;
} WireOrder;

typedef enum {
    WIRE_START,      /* WireProcess; path, script, each argument */
    WIRE_EXEC,       /* the same */
    WIRE_EXIT,       /* the same */
    WIRE_ACCESS,     /* WireAccess; path, other path, operation */
    WIRE_CONNECTION, /* WireConnection; address */
    WIRE_REFUSAL,    /* WireRefusal; target, action, rule, remedy */
    WIRE_CLOSURE,    /* WireClosure; path, each address that was cut */
    WIRE_INCOMPLETE, /* no body; a sentence */
    WIRE_QUESTION,   /* WireQuestion; action, target, detail, folder */
    WIRE_HELD,       /* the same, and so are the next two */
    WIRE_NOT_HELD,
    WIRE_ANSWER,
    WIRE_STOPPED,  /* no body: the command has stopped, and the host has been sent its signal */
    WIRE_FAILED,   /* WireFailure; path, message. Nothing follows. */
    WIRE_FINISHED, /* WireOutcome. Nothing follows. */
} WireKind;

typedef struct {
    uint32_t size; /* of the whole message */
    uint32_t kind;
    uint64_t count; /* how often it happened */
    uint64_t stamp; /* for a write: report_stamp of what was there the first time */
} WireHeader;

typedef struct {
    WeirProcess figures; /* without its pointers */
    uint64_t argument_count;
} WireProcess;

typedef struct {
    uint32_t process;
    uint8_t kind;
    uint8_t type;
    bool exists;
    bool allowed;
} WireAccess;

typedef struct {
    uint32_t process;
    uint16_t kind;
    uint8_t family;
    bool allowed;
} WireConnection;

typedef struct {
    uint32_t process;
    uint32_t padding;
} WireRefusal;

typedef struct {
    uint32_t id;
    uint32_t process;
    uint32_t rights;
    uint16_t answer;
    bool whole_folder;
    bool is_new_name;
} WireQuestion;

typedef struct {
    double at_ms;
    uint32_t process;
    uint32_t cut_count;
} WireClosure;

typedef struct {
    WeirStep step;
    int number;
} WireFailure;

typedef struct {
    double wall_ms;
    WeirExit exit;
    WeirLimit limit;
    uint32_t cancelled;
} WireOutcome;
