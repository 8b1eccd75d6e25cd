#include "record/perf_text.h"

#include <inttypes.h>

#include "record/decoder.h"
#include "record/gzip_writer.h"
#include "report/error.h"

enum { PIECE_BYTES = 1 << 20 };

/* printf would be most of the cost. */
static void append_address(GString *text, uint64_t address)
{
    char line[2 * sizeof address + 1];
    char *start = line + sizeof line;

    *--start = '\n';
    do
        *--start = "0123456789abcdef"[address & 0xf];
    while (address >>= 4);
    g_string_append_len(text, start, line + sizeof line - start);
}

void perf_text_write(Store *store, const char *log_name)
{
    g_autofree char *path = store_path(store, log_name);
    g_autoptr(Decoder) decoder = store->failure ? NULL : decoder_open(path, NULL, &store->failure);
    if (!decoder)
        return;

    GzipWriter file = {.store = store, .name = g_strdup("trace.perf.gz")};
    g_autoptr(GString) text = g_string_new("[pid: 1]\n");
    g_autoptr(GHashTable) in_kernel = g_hash_table_new(NULL, NULL); /* of the other threads */
    uint64_t thread = 1;
    bool made_call = false;
    for (Step step; decoder_next(decoder, &step) && !store->failure;) {
        if (step.thread != thread) {
            g_hash_table_insert(in_kernel, GSIZE_TO_POINTER(thread), GINT_TO_POINTER(made_call));
            thread = step.thread;
            made_call = g_hash_table_lookup(in_kernel, GSIZE_TO_POINTER(thread));
            g_string_append_printf(text, "[pid: %" PRIu64 "]\n", thread);
        }
        if (step_is_block(&step) || (step.arrival == ARRIVAL_RESUMED && made_call))
            append_address(text, step.address);
        made_call = step.instructions > 0;
        if (text->len >= PIECE_BYTES) {
            gzip_writer_add(&file, text->str, text->len);
            g_string_truncate(text, 0);
        }
    }
    gzip_writer_add(&file, text->str, text->len);
    gzip_writer_finish(&file);
    if (decoder_damage(decoder) && !store->failure)
        error_set(&store->failure, WEIR_STEP_READ, NULL, 0, "%s", decoder_damage(decoder)->message);
}
