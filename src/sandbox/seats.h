/* Where the supervisor's threads run, and how eagerly. Each function acts on the calling thread. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Before any other thread starts. Returns how many processors there are to sit on. */
unsigned seats_init(void);

/* Binds it to a processor that no other has taken, if there is one. */
void seats_take(void);
void seats_leave(void);
/* So that a thread that it starts does not inherit its seat. */
void seats_free_child(pthread_attr_t *attributes);

/* A patient thread, when woken, waits for its turn. Any other goes first, and only briefly. */
void seats_be_patient(bool is_patient);
