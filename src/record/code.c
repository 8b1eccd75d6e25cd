/* libipt keeps what it has learnt only about code that is in a file. So the code lies in a sparse
 * file in memory, each byte at its own address, and code that is replaced takes no more room. */
#include "record/code.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "instrument/spans.h"
#include "report/error.h"
#include "sandbox/descriptor.h"

#define MOST_EXTENTS 4096
#define MOST_CODE_MIB 1024

enum { MOST_INSPECTED = 1 << 20 };

/* The upper bits of an address only repeat the highest of these. */
static const uint64_t ADDRESS_SPACE = UINT64_C(1) << 48;

struct Code {
    int file;
    GArray *extents; /* of Span, in order; none touches another */
    uint64_t total;
    struct pt_image_section_cache *sections; /* these two are made on use */
    struct pt_image *image;
    enum pt_exec_mode mode;
    GHashTable *inspected; /* address to Packed */
};

typedef union {
    Instruction instruction;
    void *pointer;
} Packed;

Code *code_new(WeirError **error)
{
    if (!libipt_load(error))
        return NULL;

    AUTO_CLOSE int file = memfd_create("weir-code", MFD_CLOEXEC);
    if (file < 0 || ftruncate(file, (off_t)ADDRESS_SPACE) < 0) {
        error_set(error, WEIR_STEP_SET_UP, NULL, errno,
                  "cannot make a sparse file in memory for the traced code");
        return NULL;
    }

    Code *code = g_new(Code, 1);
    *code = (Code){steal_fd(&file), g_array_new(false, false, sizeof(Span)), .mode = ptem_64bit,
                   .inspected = g_hash_table_new(NULL, NULL)};
    return code;
}

static void forget(Code *code)
{
    g_clear_pointer(&code->image, libipt.pt_image_free);
    g_clear_pointer(&code->sections, libipt.pt_iscache_free);
    g_hash_table_remove_all(code->inspected);
}

void code_free(Code *code)
{
    forget(code);
    g_hash_table_unref(code->inspected);
    g_array_unref(code->extents);
    close(code->file);
    g_free(code);
}

static off_t place_of(uint64_t address)
{
    return (off_t)(address % ADDRESS_SPACE);
}

static bool is_canonical(Span span)
{
    return span.start < span.end &&
           (span.end <= ADDRESS_SPACE / 2 || span.start >= -(ADDRESS_SPACE / 2));
}

static void add_extent(Code *code, Span span)
{
    const Span *extents = (const Span *)code->extents->data;
    guint first = 0;
    guint count = 0;

    while (first < code->extents->len && extents[first].end < span.start)
        first++;
    for (; first + count < code->extents->len && extents[first + count].start <= span.end;
         count++) {
        Span met = extents[first + count];
        span = (Span){MIN(span.start, met.start), MAX(span.end, met.end)};
        code->total -= met.end - met.start;
    }
    if (count)
        g_array_remove_range(code->extents, first, count);
    g_array_insert_val(code->extents, first, span);
    code->total += span.end - span.start;
}

const char *code_put(Code *code, uint64_t address, const uint8_t *bytes, size_t size)
{
    Span span = {address, address + size};
    if (!is_canonical(span))
        return "there is code at an address that no process can have";

    forget(code);
    add_extent(code, span);
    if (code->extents->len > MOST_EXTENTS)
        return "the code is in more than " G_STRINGIFY(MOST_EXTENTS) " separate ranges";
    if (code->total > (uint64_t)MOST_CODE_MIB << 20)
        return "there is more than " G_STRINGIFY(MOST_CODE_MIB) " MiB of code";
    if (pwrite(code->file, bytes, size, place_of(address)) != (ssize_t)size)
        return "there is no memory left for the code";
    return NULL;
}

size_t code_read(const Code *code, uint64_t address, void *buffer, size_t size)
{
    const Span *extent = span_find(code->extents, address);
    ssize_t count =
        extent ? pread(code->file, buffer, MIN(size, extent->end - address), place_of(address)) : 0;

    return MAX(count, 0);
}

struct pt_image *code_image(Code *code)
{
    if (code->image)
        return code->image;

    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", code->file);
    code->image = libipt.pt_image_alloc(NULL);
    code->sections = libipt.pt_iscache_alloc(NULL);
    int status = libipt.pt_iscache_set_limit(code->sections, UINT64_MAX);
    for (guint i = 0; status >= 0 && i < code->extents->len; i++) {
        Span extent = g_array_index(code->extents, Span, i);
        status = libipt.pt_iscache_add_file(code->sections, path, place_of(extent.start),
                                            extent.end - extent.start, extent.start);
        if (status >= 0)
            status = libipt.pt_image_add_cached(code->image, code->sections, status, NULL);
    }
    if (status < 0)
        forget(code);
    return code->image;
}

void code_set_mode(Code *code, enum pt_exec_mode mode)
{
    if (mode != code->mode)
        g_hash_table_remove_all(code->inspected);
    code->mode = mode;
}

static int read_for_libipt(uint8_t *buffer, size_t size, const struct pt_asid *space,
                           uint64_t address, void *code)
{
    (void)space;
    size_t count = code_read(code, address, buffer, size);

    return count ? (int)count : -pte_nomap;
}

static bool is_indirect(const struct pt_insn *branch)
{
    enum { CALL = 0xe8, JUMP = 0xe9, SHORT_JUMP = 0xeb, INDIRECT = 0xff };

    /* No prefix has any of these values. */
    for (const uint8_t *byte = branch->raw; byte < branch->raw + branch->size; byte++) {
        if (*byte == CALL || *byte == JUMP || *byte == SHORT_JUMP || *byte == INDIRECT)
            return *byte == INDIRECT;
    }
    return false;
}

/* libipt has no call for one instruction, so it is given a trace that starts there. */
static Instruction decode_one(Code *code, uint64_t address)
{
    enum { MODE_AT = 19, ADDRESS_AT = 21, MODE_64 = 1, MODE_32 = 2 };
    uint8_t packets[] = "\2\202\2\202\2\202\2\202\2\202\2\202\2\202\2\202" /* PSB */
                        "\2\43\231M\321ADDRESS_"; /* PSBEND, MODE.Exec, TIP.PGE, PAD */
    packets[MODE_AT] = code->mode == ptem_32bit ? MODE_32 : MODE_64;
    memcpy(packets + ADDRESS_AT, &address, sizeof address);

    struct pt_config config = {sizeof config, packets, .end = packets + sizeof packets};
    struct pt_insn_decoder *decoder = libipt.pt_insn_alloc_decoder(&config);
    struct pt_insn found = {0};
    struct pt_event event;

    libipt.pt_image_set_callback(libipt.pt_insn_get_image(decoder), read_for_libipt, code);
    int status = libipt.pt_insn_sync_set(decoder, 0);
    while (status >= 0 && status & pts_event_pending)
        status = libipt.pt_insn_event(decoder, &event, sizeof event);
    if (status >= 0)
        libipt.pt_insn_next(decoder, &found, sizeof found);
    libipt.pt_insn_free_decoder(decoder);
    if (found.iclass == ptic_error)
        return (Instruction){0};
    return (Instruction){found.size, found.iclass,
                         (found.iclass == ptic_jump || found.iclass == ptic_call) &&
                             is_indirect(&found)};
}

Instruction code_inspect(Code *code, uint64_t address)
{
    Packed packed = {.pointer = g_hash_table_lookup(code->inspected, GSIZE_TO_POINTER(address))};

    if (packed.pointer || !span_find(code->extents, address))
        return packed.instruction;
    if (g_hash_table_size(code->inspected) == MOST_INSPECTED)
        g_hash_table_remove_all(code->inspected);
    packed.instruction = decode_one(code, address);
    g_hash_table_insert(code->inspected, GSIZE_TO_POINTER(address), packed.pointer);
    return packed.instruction;
}
