/* The seccomp listener: calls arrive here, and wait for an answer. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether the kernel should run the caller and its server on one processor, in turn. */
void listener_take_turns(int listener, bool in_turn);

/* Waits for a call. Once no process has the filter, it returns false, or on older kernels never. */
bool listener_receive(int listener, struct seccomp_notif *request);

/* Whether the caller still waits, so that its thread id has not been reused. */
bool listener_is_waiting(int listener, uint64_t id);

void listener_continue(int listener, uint64_t id);

/* result is the call's value, or an errno negated. */
void listener_answer(int listener, uint64_t id, long result);

/* Gives the caller a copy of fd, and returns its number there or an errno negated. With
 * and_answer, success also answers the call. */
int listener_add_descriptor(int listener, uint64_t id, int fd, bool close_on_exec, bool and_answer);
