/* The engines record what each image took in from another. A fork leaves no record: it shows as an
 * image that put out taint, and never took any in. */
#include "instrument/reading.h"

G_STATIC_ASSERT((int)HOP_PIPE == WEIR_VIA_PIPE && (int)HOP_SOCKET == WEIR_VIA_SOCKET &&
                (int)HOP_FILE == WEIR_VIA_FILE && (int)HOP_ARGUMENT == WEIR_VIA_ARGUMENT &&
                (int)HOP_ENVIRONMENT == WEIR_VIA_ENVIRONMENT);

/* With WEIR_VIA_FORK, only that the image wrote taint. */
typedef struct {
    WeirHop hop;
    uint32_t image; /* of hop.from */
} Draft;

struct Chain {
    Reading *reading;
    GArray *drafts;
    GHashTable *fed_images;
    GHashTable *fed_processes; /* to the first such image of each */
    uint32_t last_writer;
};

Chain *chain_new(Reading *reading)
{
    Chain chain = {reading, g_array_new(false, false, sizeof(Draft)), g_hash_table_new(NULL, NULL),
                   g_hash_table_new(NULL, NULL), 0};

    return g_memdup2(&chain, sizeof chain);
}

void chain_free(Chain *chain)
{
    g_array_unref(chain->drafts);
    g_hash_table_unref(chain->fed_images);
    g_hash_table_unref(chain->fed_processes);
    g_free(chain);
}

/* Images are numbered in order of time. */
static bool was_fed_before(const Chain *chain, uint32_t process, uint32_t image)
{
    void *first = g_hash_table_lookup(chain->fed_processes, GUINT_TO_POINTER(process));

    return first && GPOINTER_TO_UINT(first) < image;
}

void chain_take_input(Chain *chain, uint32_t process, uint32_t image)
{
    g_hash_table_add(chain->fed_images, GUINT_TO_POINTER(image));
    if (!was_fed_before(chain, process, image))
        g_hash_table_insert(chain->fed_processes, GUINT_TO_POINTER(process),
                            GUINT_TO_POINTER(image));
}

void chain_take_hop(Chain *chain, const WeirHop *hop, uint32_t from_image)
{
    if (chain->drafts->len < PLACE_LIMIT)
        g_array_append_vals(chain->drafts, &(Draft){*hop, from_image}, 1);
    else
        chain->reading->losses |= LOSS_TOO_MANY_PLACES;
}

void chain_take_output(Chain *chain, uint32_t process, uint32_t image)
{
    if (image != chain->last_writer)
        chain_take_hop(chain, &(WeirHop){.from = process, .to = process, .via = WEIR_VIA_FORK},
                       image);
    chain->last_writer = image;
}

/* The nearest ancestor that may have had taint to leave to an image, or 0. */
static uint32_t find_donor(const Chain *chain, uint32_t id, uint32_t image)
{
    const WeirProcess *process;

    while ((process = weir_report_find_process(chain->reading->report, id))) {
        id = process->parent;
        if (was_fed_before(chain, id, image))
            return id;
    }
    return 0;
}

void chain_finish(Chain *chain)
{
    for (guint i = 0; i < chain->drafts->len; i++) {
        Draft draft = g_array_index(chain->drafts, Draft, i);
        bool inherited = draft.hop.via >= WEIR_VIA_ARGUMENT &&
                         !g_hash_table_contains(chain->fed_images, GUINT_TO_POINTER(draft.image));
        uint32_t donor = inherited ? find_donor(chain, draft.hop.from, draft.image) : 0;

        if (donor)
            draft.hop.from = donor;
        if (donor || draft.hop.via != WEIR_VIA_FORK)
            flows_add_hop(chain->reading->flows, &draft.hop);
    }
}
