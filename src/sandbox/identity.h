/* A privileged supervisor acts for a caller with no more privilege than the caller has. All of this
 * is for one thread, and does nothing for an ordinary user. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* For a run that enforces a policy. Returns whether the supervisor has any privilege. */
bool identity_init(void);

/* For the command: keeps only the capabilities for changing ids. Returns an errno. */
int identity_drop_capabilities(void);

/* Whether the command began with this as both its real and its effective user, or group. */
bool identity_is_initial(bool of_user, uint32_t id);

/* Some task is about to change its ids, so from now on each caller's must be looked up. */
void identity_note_change(void);

/* Around the serving of a call. With real_ids, files are checked as access(2) does. False if the
 * caller's identity could not be taken. */
bool identity_borrow(pid_t tid, bool real_ids);
void identity_return(void);

bool identity_raise(void);
void identity_lower(const bool *raised);

/* For reaching the caller's own memory and /proc entries, which it needs no privilege for. */
#define WITH_OWN_PRIVILEGES_IF(condition)                                                          \
    G_GNUC_UNUSED __attribute__((cleanup(identity_lower))) bool raised =                           \
        (condition) && identity_raise()
#define WITH_OWN_PRIVILEGES WITH_OWN_PRIVILEGES_IF(true)
