/* The seccomp listener: calls arrive here, and wait for an answer. */
#pragma once

#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>

/* Asks the kernel to run the caller and the supervisor on one processor, in turn. */
void listener_tune(int listener);

/* Only after poll. False if the caller was interrupted or killed meanwhile, which is routine. */
bool listener_receive(int listener, struct seccomp_notif *request);

void listener_continue(int listener, uint64_t id);
void listener_fail(int listener, uint64_t id, int error);
