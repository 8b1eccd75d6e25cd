/* Doing a list of things on several threads, until it ends or weir is told to stop. */
#pragma once

#include <glib.h>

typedef void PoolWork(void *item, void *data);

/* Called on the caller's thread for each item that is finished, and now and then with NULL. */
typedef struct {
    void (*notice)(void *item, void *data);
    void *data;
} Onlooker;

void pool_run(const GPtrArray *items, unsigned threads, PoolWork *work, void *data,
              Onlooker onlooker);
