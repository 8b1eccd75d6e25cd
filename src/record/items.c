#include "record/items.h"

#include <inttypes.h>
#include <limits.h>

#include "record/griffin.h"
#include "record/unpack.h"
#include "report/error.h"

enum { MOST_PACKET_MIB = 64, CODE_PART_BYTES = 256 * 1024, LONGEST_LINE = 32 };

typedef struct {
    const char *name;
    unsigned words; /* of 64 bits, after the kind and the size */
    enum { THEN_NOTHING, THEN_BYTES, THEN_STRING } then; /* the last word is its length */
} Layout;

static const Layout layouts[] = {
    [GRIFFIN_BUFFER] = {"BUFFER", 4, THEN_BYTES},   [GRIFFIN_PROCESS] = {"PROCESS", 2, THEN_STRING},
    [GRIFFIN_THREAD] = {"THREAD", 2, THEN_NOTHING}, [GRIFFIN_IMAGE] = {"IMAGE", 4, THEN_STRING},
    [GRIFFIN_XPAGE] = {"XPAGE", 3, THEN_BYTES},     [GRIFFIN_UNMAP] = {"UNMAP", 2, THEN_NOTHING},
    [GRIFFIN_FORK] = {"FORK", 4, THEN_NOTHING},
};

struct ItemReader {
    Unpacker *input;
    char *path;
    enum { CONTAINER_UNKNOWN, CONTAINER_GRIFFIN, CONTAINER_PERF } container;
    GByteArray *payload;
    uint64_t code_address; /* what is left of an XPAGE */
    uint64_t code_left;
    uint64_t thread;
    bool cut_short;
    WeirError *damage;
};

ItemReader *item_reader_new(int fd, const char *path)
{
    ItemReader *reader = g_new(ItemReader, 1);

    *reader = (ItemReader){unpacker_new(fd), g_strdup(path), .payload = g_byte_array_new()};
    return reader;
}

void item_reader_free(ItemReader *reader)
{
    unpacker_free(reader->input);
    g_byte_array_unref(reader->payload);
    weir_error_free(reader->damage);
    g_free(reader->path);
    g_free(reader);
}

bool item_reader_fail(ItemReader *reader, uint64_t offset, const char *cause, ...)
{
    va_list arguments;
    va_start(arguments, cause);
    g_autofree char *text = g_strdup_vprintf(cause, arguments);
    va_end(arguments);

    if (!reader->damage)
        error_set(&reader->damage, WEIR_STEP_READ, reader->path, 0, "offset %" PRIu64 ": %s",
                  offset, text);
    return false;
}

const WeirError *item_reader_damage(const ItemReader *reader)
{
    return reader->damage;
}

static bool fail_short(ItemReader *self)
{
    const char *fault = unpacker_fault(self->input);

    return item_reader_fail(self, unpacker_offset(self->input), "%s",
                            fault ? fault : "the file is cut short");
}

static bool take(ItemReader *self, void *buffer, size_t size)
{
    return unpacker_read(self->input, buffer, size) == size || fail_short(self);
}

/* Returns whether all of it was there. */
static bool take_payload(ItemReader *self, size_t size, Item *item)
{
    g_byte_array_set_size(self->payload, size);
    item->offset = unpacker_offset(self->input);
    item->bytes = self->payload->data;
    item->size = unpacker_read(self->input, item->bytes, size);
    return item->size == size;
}

static bool take_code(ItemReader *self, Item *item)
{
    *item = (Item){ITEM_CODE, .address = self->code_address};
    if (!take_payload(self, MIN(self->code_left, CODE_PART_BYTES), item))
        return fail_short(self);
    self->code_address += item->size;
    self->code_left -= item->size;
    return true;
}

static bool take_string(ItemReader *self, uint64_t start, uint64_t length, Item *item)
{
    if (length >= PATH_MAX)
        return item_reader_fail(self, start, "a name is longer than %d bytes", PATH_MAX - 1);
    if (!take_payload(self, length + 1, item))
        return fail_short(self);
    return !item->bytes[length] || item_reader_fail(self, start, "a name does not end with NUL");
}

static bool take_packets(ItemReader *self, uint64_t start, const uint64_t *words, Item *item)
{
    if (words[3] > MOST_PACKET_MIB << 20)
        return item_reader_fail(self, start, "a BUFFER is over the limit of %d MiB",
                                MOST_PACKET_MIB);
    *item = (Item){ITEM_PACKETS, .thread = words[1]};
    item->cut_short = self->cut_short = !take_payload(self, words[3], item);
    return item->size > 0;
}

static bool take_fields(ItemReader *self, uint32_t *kind, uint64_t *words)
{
    uint64_t start = unpacker_offset(self->input);
    uint32_t head[2];
    if (!take(self, head, sizeof head))
        return false;
    if ((*kind = head[0]) >= G_N_ELEMENTS(layouts))
        return item_reader_fail(self, start, "an item is of the unknown kind %" PRIu32, *kind);

    const Layout *layout = &layouts[*kind];
    size_t size = layout->words * sizeof *words;
    if (!take(self, words, size))
        return false;

    uint64_t fixed = sizeof head + size + (layout->then == THEN_STRING);
    uint64_t rest = layout->then == THEN_NOTHING ? 0 : words[layout->words - 1];
    return (head[1] >= fixed && head[1] - fixed == rest) ||
           item_reader_fail(self, start, "the size of this %s item disagrees with its fields",
                            layout->name);
}

/* False also for an item that decoding has no use for. */
static bool take_griffin_item(ItemReader *self, Item *item)
{
    uint64_t start = unpacker_offset(self->input);
    uint64_t words[4] = {0};
    uint32_t kind = 0;
    if (!take_fields(self, &kind, words))
        return false;

    switch (kind) {
    case GRIFFIN_BUFFER:
        return take_packets(self, start, words, item);
    case GRIFFIN_PROCESS:
        take_string(self, start, words[1], item);
        return false;
    case GRIFFIN_IMAGE:
        *item = (Item){ITEM_IMAGE, .address = words[1]};
        take_string(self, start, words[3], item);
        item->size = (uint32_t)words[2];
        return !self->damage;
    case GRIFFIN_XPAGE:
        if ((words[1] | words[2]) % GRIFFIN_PAGE_SIZE || words[1] + words[2] < words[1])
            return item_reader_fail(self, start, "an XPAGE is not a range of whole pages");
        self->code_address = words[1];
        self->code_left = words[2];
        return false;
    default:
        return false;
    }
}

static bool take_line(ItemReader *self, char *line)
{
    uint64_t start = unpacker_offset(self->input);

    for (size_t length = 0; length < LONGEST_LINE;) {
        size_t ready = 0;
        const uint8_t *bytes = unpacker_peek(self->input, &ready);
        if (!ready)
            return fail_short(self);

        ready = MIN(ready, LONGEST_LINE - length);
        char *end = memccpy(line + length, bytes, '\n', ready);
        size_t taken = end ? (size_t)(end - line) - length : ready;
        unpacker_skip(self->input, taken);
        length += taken;
        if (end && !memchr(line, '\0', length)) {
            end[length > 1 && end[-2] == '\r' ? -2 : -1] = '\0';
            return true;
        }
        if (end)
            break;
    }
    return item_reader_fail(self, start, "a line is neither an address nor a [pid: N] header");
}

static bool take_perf_line(ItemReader *self, Item *item)
{
    static const char header[] = "[pid: ";
    uint64_t start = unpacker_offset(self->input);
    char line[LONGEST_LINE] = "";
    if (!take_line(self, line))
        return false;

    if (g_str_has_prefix(line, header) && g_str_has_suffix(line, "]")) {
        line[strlen(line) - 1] = '\0';
        if (g_ascii_string_to_unsigned(line + strlen(header), 10, 0, G_MAXUINT64, &self->thread,
                                       NULL))
            return false;
    } else if (start > 0) {
        *item = (Item){ITEM_BLOCK, .thread = self->thread, .offset = start};
        if (g_ascii_string_to_unsigned(line, 16, 0, G_MAXUINT64, &item->address, NULL))
            return true;
    }
    return item_reader_fail(self, start, "a line is neither an address nor a [pid: N] header");
}

static void take_header(ItemReader *self, uint8_t first)
{
    uint32_t header[2] = {0};

    self->container = first == '[' ? CONTAINER_PERF : CONTAINER_GRIFFIN;
    if (first == '[' || (first == (uint8_t)GRIFFIN_MAGIC && !take(self, header, sizeof header)))
        return;
    if (header[0] != GRIFFIN_MAGIC)
        item_reader_fail(self, 0, "this is neither a Griffin trace nor a list of blocks");
    else if (header[1] != GRIFFIN_VERSION)
        item_reader_fail(self, sizeof *header, "version %" PRIu32 " of Griffin's format is unknown",
                         header[1]);
}

bool item_reader_next(ItemReader *reader, Item *item)
{
    while (!reader->damage) {
        size_t ready = 0;
        if (reader->cut_short)
            return fail_short(reader);
        if (reader->code_left)
            return take_code(reader, item);

        const uint8_t *next = unpacker_peek(reader->input, &ready);
        if (!ready && unpacker_fault(reader->input))
            return fail_short(reader);
        if (!ready)
            return !reader->container && item_reader_fail(reader, 0, "the trace is empty");
        if (!reader->container)
            take_header(reader, *next);
        else if (reader->container == CONTAINER_PERF ? take_perf_line(reader, item)
                                                     : take_griffin_item(reader, item))
            return true;
    }
    return false;
}
