/* The one lock over the tree and the outbox.
 *
 * The main thread holds it except while it sleeps. A server takes it only for moments, and never
 * across a look at a file or at a task's memory, which may take any time. */
#pragma once

#include <glib.h>

extern GRecMutex supervisor_lock;

#define LOCK_FOR_THIS_BLOCK                                                                        \
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) locker = g_rec_mutex_locker_new(&supervisor_lock)

/* An eventfd, with which a server wakes the main thread. */
int doorbell_open(void);
void doorbell_ring(void);
void doorbell_reset(void);
