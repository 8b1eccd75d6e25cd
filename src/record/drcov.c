#include "record/drcov.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MOST_BLOCKS = 1 << 24, MOST_STEP_BYTES = 1 << 20 };

typedef union {
    struct {
        uint32_t offset;
        uint16_t size;
        uint16_t module;
    };
    void *pointer;
} Block;

typedef struct {
    uint64_t base;
    uint64_t size;
    char *path;
    uint16_t id;
} Row;

struct Drcov {
    GPtrArray *rows;
    GHashTable *rows_by_path;
    GHashTable *blocks;
    bool is_partial;

    Code *code;
    const Modules *modules;
    const Mapping *mapping; /* the latest */
    const Row *row;
};

static void free_row(void *row)
{
    g_free(((Row *)row)->path);
    g_free(row);
}

Drcov *drcov_new(void)
{
    Drcov *drcov = g_new0(Drcov, 1);

    drcov->rows = g_ptr_array_new_with_free_func(free_row);
    drcov->rows_by_path = g_hash_table_new(g_str_hash, g_str_equal);
    drcov->blocks = g_hash_table_new(NULL, NULL);
    return drcov;
}

void drcov_free(Drcov *drcov)
{
    g_hash_table_unref(drcov->blocks);
    g_hash_table_unref(drcov->rows_by_path);
    g_ptr_array_unref(drcov->rows);
    g_free(drcov);
}

void drcov_begin(Drcov *drcov, const Decoder *decoder)
{
    drcov->code = decoder_code(decoder);
    drcov->modules = decoder_modules(decoder);
    drcov->mapping = NULL;
}

static const Row *row_of(Drcov *self, const Mapping *mapping)
{
    Row *row = g_hash_table_lookup(self->rows_by_path, mapping->path);

    if (!row && self->rows->len <= UINT16_MAX) {
        row = g_new(Row, 1);
        *row = (Row){mapping->base, 0, g_strdup(mapping->path), self->rows->len};
        g_ptr_array_add(self->rows, row);
        g_hash_table_insert(self->rows_by_path, row->path, row);
    }
    if (row)
        row->size = MAX(row->size, mapping->end - mapping->base);
    return row;
}

void drcov_take(Drcov *drcov, const Step *step)
{
    if (!step->instructions)
        return;

    const Mapping *mapping = modules_find(drcov->modules, step->address);
    if (mapping && mapping != drcov->mapping) {
        drcov->mapping = mapping;
        drcov->row = row_of(drcov, mapping);
    }

    uint64_t size = step->last - step->address + code_inspect(drcov->code, step->last).size;
    if (!mapping || !drcov->row || size > MOST_STEP_BYTES ||
        g_hash_table_size(drcov->blocks) >= MOST_BLOCKS) {
        drcov->is_partial = true;
        return;
    }
    for (uint64_t done = 0; done < size; done += UINT16_MAX) {
        Block block = {
            {step->address + done - mapping->base, MIN(size - done, UINT16_MAX), drcov->row->id}};
        g_hash_table_add(drcov->blocks, block.pointer);
    }
}

bool drcov_is_partial(const Drcov *drcov)
{
    return drcov->is_partial;
}

static int compare_blocks(const void *left, const void *right)
{
    const Block *a = left;
    const Block *b = right;

    if (a->module != b->module)
        return a->module - b->module;
    return a->offset != b->offset ? (a->offset > b->offset ? 1 : -1) : a->size - b->size;
}

void drcov_write(const Drcov *drcov, FILE *stream)
{
    fprintf(stream,
            "DRCOV VERSION: 2\nDRCOV FLAVOR: drcov\nModule Table: version 2, count %u\n"
            "Columns: id, base, end, entry, checksum, timestamp, path\n",
            drcov->rows->len);
    for (guint i = 0; i < drcov->rows->len; i++) {
        const Row *row = drcov->rows->pdata[i];
        g_autofree char *printable = weir_printable(row->path);
        g_autoptr(GString) path = g_string_new(printable);
        g_string_replace(path, ", ", ",\\x20", 0); /* that pair separates the fields */
        fprintf(stream, "%u, 0x%" PRIx64 ", 0x%" PRIx64 ", 0x0, 0x0, 0x0, %s\n", i, row->base,
                row->base + row->size, path->str);
    }

    guint count = 0;
    g_autofree void **blocks = g_hash_table_get_keys_as_array(drcov->blocks, &count);
    qsort(blocks, count, sizeof(Block), compare_blocks);
    fprintf(stream, "BB Table: %u bbs\n", count);
    fwrite(blocks, sizeof(Block), count, stream);
}
