/* Reaching a task's memory. Each function returns 0 or an errno; EPERM means that the task has made
 * itself unreadable, and the others are what the kernel will tell the task itself. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Leaves errno set if not. */
bool memory_is_supported(void);

int memory_read(pid_t tid, uint64_t address, void *buffer, size_t size);
int memory_write(pid_t tid, uint64_t address, const void *buffer, size_t size);

/* ENAMETOOLONG if the string and its NUL do not fit. */
int memory_read_string(pid_t tid, uint64_t address, char *buffer, size_t size);
