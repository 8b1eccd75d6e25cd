/* A trapped call, while its thread waits for the answer. */
#pragma once

#include <errno.h>
#include <string.h>

#include "sandbox/calls.h"
#include "sandbox/confinement.h"
#include "sandbox/recorder.h"
#include "sandbox/resolve.h"
#include "sandbox/snapshot.h"

typedef enum {
    ANSWER_CONTINUE, /* the kernel makes the call */
    ANSWER_RESULT,
    ANSWER_DESCRIPTOR, /* the result is the supervisor's, and is to be handed over and closed */
} AnswerKind;

typedef struct {
    const CallInfo *info; /* NULL for a call outside the table, which only call rules judge */
    Abi abi;
    uint64_t arguments[CALL_ARGUMENTS];
    int listener;
    uint64_t id;
    Task *task;
    bool traced;
    View view;
    const Recorder *recorder;
    Confinement *confinement;
    Snapshot judged;  /* the memory that call rules looked at */
    NextImage next;   /* for an exec */
    GSList *consents; /* what the user has allowed this call alone */
    char *outward;    /* see secrets.h: the address outside that the broker is using */
    bool may_block;   /* narrowed from the table's word once the file is known */

    /* The errno with which it looked bound to fail, so that it was not judged in full. It must
     * then not be brokered, since the file may have changed. */
    int doom;

    AnswerKind answer;
    long result; /* an errno is negated */
    bool close_on_exec;
    bool only_reads; /* the descriptor that answers it */
} Call;

/* The argument that has this letter in the signature, and those after it; NULL if there is none. */
static inline const uint64_t *call_find(const Call *call, char letter)
{
    const char *found = strchr(call->info->signature, letter);

    return found ? &call->arguments[found - call->info->signature] : NULL;
}

/* Flags and descriptors are ints, of which the kernel reads the lower half. 0 if there is none. */
static inline int call_int(const Call *call, char letter)
{
    const uint64_t *argument = call_find(call, letter);

    return argument ? (int)*argument : 0;
}

/* The arguments that follow the call's one path and its flags; see CallForm. */
const uint64_t *call_values(const Call *call);

/* These return 0 or an errno negated: the kernel's own, or EACCES for memory that is closed to
 * weir, which they also report. */
int call_read(const Call *call, uint64_t address, void *buffer, size_t size);
int call_read_string(const Call *call, uint64_t address, char *buffer, size_t size);
int call_write(const Call *call, uint64_t address, const void *buffer, size_t size);

/* A copy of one of the caller's descriptors, or an errno negated. */
int call_take_descriptor(const Call *call, int number);

/* Whether the caller still waits, so that all that was read from its thread id was its own. */
bool call_is_live(const Call *call);

/* The first answer stands. Outside an enforcing run, these answer nothing. */
void call_answer(Call *call, long result);
void call_answer_descriptor(Call *call, int fd_or_error, bool close_on_exec);
void call_refuse(Call *call, int error, WeirRefusal refusal);

/* Refuses the call as such. detail may be NULL. */
void call_forbid(Call *call, int error, const char *detail, const char *rule);

/* A system call's result, with an errno negated. */
static inline long result_of(long value)
{
    return value < 0 ? -errno : value;
}
