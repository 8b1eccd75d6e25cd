/* Making a call for the caller, on the very object that was judged. */
#pragma once

#include "sandbox/operands.h"

/* Whether the kernel may be left to make a call, whatever its paths have become by then. */
typedef enum {
    DUTY_NONE,           /* Landlock decides rightly, or there is nothing to decide */
    DUTY_UNLESS_COVERED, /* Landlock refuses all that it should, and some that it should not */
    DUTY_ALWAYS,
} Duty;

Duty broker_duty(const Call *call, const Operands *operands);

/* For a call that the policy has not refused. second is unused unless the call has two paths. */
void broker_serve(Call *call, Duty duty, const Operands *operands, const Resolved *first,
                  const Resolved *second);

/* Answers with the failure of call_read or its like, as a refusal if weir could not look. */
void broker_fail(Call *call, int failure);

/* The mode with which the caller would make a file in a directory. The supervisor has no umask. */
mode_t broker_mask_mode(const Call *call, int directory, mode_t mode);

/* A path by which any call reaches a pinned object, even a link. */
typedef struct {
    char text[sizeof "/proc/self/fd/-2147483648"];
} Route;

Route route_to_pin(int pin);

/* Each of these is in a file of its own. */
void broker_open(Call *call, const Operands *operands, const Resolved *file);
long broker_inspect(const Call *call, const Resolved *file);
long broker_give_status(const Call *call, uint64_t address, struct stat status);
void broker_inspect_descriptor(Call *call, int number);
long broker_change(const Call *call, const Resolved *file);
