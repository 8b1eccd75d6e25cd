#include "flow/queue.h"

/* An input that only changes how often an edge is taken waits this many passes for the solver. */
enum { COUNT_DELAY = 2 };

static void free_entry(void *data)
{
    Entry *entry = data;

    g_bytes_unref(entry->bytes);
    g_clear_pointer(&entry->hot, g_array_unref);
    g_clear_pointer(&entry->misses, g_ptr_array_unref);
    g_free(entry);
}

void queue_init(Queue *queue)
{
    queue->entries = g_ptr_array_new_with_free_func(free_entry);
}

void queue_clear(Queue *queue)
{
    g_clear_pointer(&queue->entries, g_ptr_array_unref);
}

static void claim_edges(Queue *queue, Entry *entry, const Trace *trace)
{
    for (uint32_t i = 0; i < trace->count; i++) {
        Entry **holder = &queue->shortest[trace->edges[i]];
        if (*holder && g_bytes_get_size((*holder)->bytes) <= g_bytes_get_size(entry->bytes))
            continue;
        if (*holder)
            (*holder)->wins--;
        *holder = entry;
        entry->wins++;
    }
}

Entry *queue_add(Queue *queue, GBytes *bytes, const Trace *trace, News news, double seconds)
{
    Entry *entry = g_new(Entry, 1);

    *entry = (Entry){
        .bytes = g_bytes_ref(bytes),
        .news = news,
        .edges = trace->count,
        .hash = trace->hash,
        .hits = trace->hits,
        .seconds = seconds,
        .delay = news == NEWS_COUNT ? COUNT_DELAY : 0,
        .is_prepared = news == NEWS_NONE,
    };
    queue->most_edges = MAX(queue->most_edges, trace->count);
    if (news)
        claim_edges(queue, entry, trace);
    g_ptr_array_add(queue->entries, entry);
    return entry;
}

/* The lowest rank wins, and of equals the newest, which goes deepest. Below 0 is not eligible. */
static Entry *best(const Queue *queue, double (*rank)(const Queue *, const Entry *))
{
    Entry *winner = NULL;
    double lowest = G_MAXDOUBLE;

    for (guint i = 0; i < queue->entries->len; i++) {
        double value = rank(queue, queue->entries->pdata[i]);
        if (value >= 0 && value <= lowest) {
            lowest = value;
            winner = queue->entries->pdata[i];
        }
    }
    return winner;
}

/* From 0 to 2. An input that is refused early has little to offer, and a long one costs more. */
static double handicap(const Queue *queue, const Entry *entry)
{
    double size = (double)g_bytes_get_size(entry->bytes);

    return 1 - entry->edges / (queue->most_edges + 1.0) + size / (size + 1000);
}

static double preparing_rank(const Queue *queue, const Entry *entry)
{
    return entry->is_prepared || entry->is_busy
               ? -1
               : (entry->news != NEWS_EDGE) + handicap(queue, entry);
}

static double solving_rank(const Queue *queue, const Entry *entry)
{
    if (entry->is_busy || (entry->news == NEWS_NONE && entry->passes))
        return -1;
    if (entry->news == NEWS_EDGE && !entry->is_prepared)
        return -1;

    double turn = entry->is_guarded && entry->passes > 2 ? 3 + entry->passes / 2.0
                                                         : entry->passes + entry->delay;
    return turn + 3 * handicap(queue, entry);
}

/* Each gets time in proportion to its worth, so a slow input gets fewer runs. */
static double mutating_rank(const Queue *queue G_GNUC_UNUSED, const Entry *entry)
{
    double worth = 1 + (entry->news == NEWS_EDGE) + (entry->wins ? 6 : 0);

    if (entry->news == NEWS_NONE)
        return -1;
    return (entry->spent + 0.01) / (worth * g_bit_storage(entry->children + 1));
}

Entry *queue_next_to_prepare(const Queue *queue)
{
    return best(queue, preparing_rank);
}

Entry *queue_next_to_solve(const Queue *queue)
{
    return best(queue, solving_rank);
}

Entry *queue_next_to_mutate(const Queue *queue)
{
    return best(queue, mutating_rank);
}

Entry *queue_any(const Queue *queue, GRand *random)
{
    const GPtrArray *entries = queue->entries;

    return entries->len ? entries->pdata[g_rand_int_range(random, 0, (gint32)entries->len)] : NULL;
}
