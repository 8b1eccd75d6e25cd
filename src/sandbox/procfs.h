/* What /proc says about a task. Failures leave errno set. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "weir/weir.h"

/* Call first, in the process that will use the rest. */
bool procfs_init(WeirError **error);

/* Opens /proc/TID/ENTRY, close-on-exec. */
int procfs_open(pid_t tid, const char *entry, int flags);
GString *procfs_read(pid_t tid, const char *entry);
char *procfs_read_link(pid_t tid, const char *entry);

/* The text after "KEY:" at the start of a line, or NULL. text may be NULL. */
const char *procfs_field(const GString *text, const char *key);
uint64_t procfs_number(const GString *text, const char *key, unsigned base);

/* The last number of a field such as NSpid: the id that the task knows itself by. */
pid_t procfs_innermost_id(const GString *status, const char *key);

/* The kernel's name for one of the caller's own descriptors. */
bool procfs_name_descriptor(int fd, GString *name);

/* Opens anew the file behind one of the caller's own descriptors. */
int procfs_reopen(int fd, int flags);

/* Whether a directory of some procfs counts processes as /proc does. */
bool procfs_is_ours(dev_t device);

/* The letter of a task's state, or NUL if it has gone. */
char procfs_state(pid_t tid);
