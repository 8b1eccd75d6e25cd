#include "cve/pool.h"

#include "cve/child.h"

enum { TICK_MS = 250 };

typedef struct {
    const GPtrArray *items;
    PoolWork *work;
    void *data;
    int next;
    GAsyncQueue *finished; /* items, and the pool itself for each thread that has ended */
} Pool;

static void *serve(void *data)
{
    Pool *pool = data;

    for (guint i; !stop_within(0) && (i = g_atomic_int_add(&pool->next, 1)) < pool->items->len;) {
        pool->work(pool->items->pdata[i], pool->data);
        g_async_queue_push(pool->finished, pool->items->pdata[i]);
    }
    g_async_queue_push(pool->finished, pool);
    return NULL;
}

void pool_run(const GPtrArray *items, unsigned threads, PoolWork *work, void *data,
              Onlooker onlooker)
{
    g_autoptr(GAsyncQueue) finished = g_async_queue_new();
    g_autoptr(GPtrArray) started = g_ptr_array_new();
    Pool pool = {items, work, data, 0, finished};

    while (started->len < MIN(threads, items->len))
        g_ptr_array_add(started, g_thread_new("job", serve, &pool));
    for (guint left = started->len; left;) {
        void *item = g_async_queue_timeout_pop(finished, TICK_MS * G_TIME_SPAN_MILLISECOND);
        if (item == &pool)
            left--;
        else if (onlooker.notice)
            onlooker.notice(item, onlooker.data);
    }
    for (guint i = 0; i < started->len; i++)
        g_thread_join(started->pdata[i]);
}
