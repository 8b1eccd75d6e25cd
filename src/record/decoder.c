#include "record/decoder.h"

#include <fcntl.h>
#include <inttypes.h>

#include "record/items.h"
#include "report/error.h"
#include "sandbox/descriptor.h"

/* No code takes this many direct branches in a row, except a loop that nothing will end. */
enum { MOST_STEPS_WITHOUT_PACKETS = 1 << 18 };

struct Decoder {
    ItemReader *items;
    Code *code;
    Modules *modules;
    bool follows_one;
    uint64_t followed;
    uint64_t buffers_to_skip;
    uint64_t overflows;

    Item buffer;
    struct pt_block_decoder *blocks; /* NULL between buffers */
    int status;
    Arrival arrival;  /* of the next step */
    uint64_t address; /* the latest that was decoded */
    unsigned steps_since_check;
    uint64_t checked_offset;
};

Decoder *decoder_new(int fd, const char *path, Recording *recording, WeirError **error)
{
    Code *code = code_new(error);
    if (!code) {
        close(fd);
        return NULL;
    }

    Decoder *decoder = g_new(Decoder, 1);
    *decoder = (Decoder){item_reader_new(fd, path), code, .modules = modules_new(code, recording)};
    return decoder;
}

Decoder *decoder_open(const char *path, Recording *recording, WeirError **error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (fd >= 0)
        return decoder_new(fd, path, recording, error);
    error_set(error, WEIR_STEP_READ, path, errno, "cannot read");
    return NULL;
}

static void end_buffer(Decoder *self)
{
    g_clear_pointer(&self->blocks, libipt.pt_blk_free_decoder);
}

void decoder_free(Decoder *decoder)
{
    end_buffer(decoder);
    modules_free(decoder->modules);
    code_free(decoder->code);
    item_reader_free(decoder->items);
    g_free(decoder);
}

void decoder_follow(Decoder *decoder, uint64_t thread, uint64_t buffers_to_skip)
{
    decoder->follows_one = true;
    decoder->followed = thread;
    decoder->buffers_to_skip = buffers_to_skip;
}

const WeirError *decoder_damage(const Decoder *decoder)
{
    return item_reader_damage(decoder->items);
}

uint64_t decoder_overflows(const Decoder *decoder)
{
    return decoder->overflows;
}

Code *decoder_code(const Decoder *decoder)
{
    return decoder->code;
}

Modules *decoder_modules(const Decoder *decoder)
{
    return decoder->modules;
}

static uint64_t packet_offset(const Decoder *self)
{
    uint64_t offset = 0;

    libipt.pt_blk_get_offset(self->blocks, &offset);
    return self->buffer.offset + offset;
}

static void begin_buffer(Decoder *self, const Item *buffer)
{
    struct pt_config config = {sizeof config, buffer->bytes, .end = buffer->bytes + buffer->size};
    struct pt_image *image = code_image(self->code);

    config.flags.variant.block.end_on_call = config.flags.variant.block.end_on_jump = true;
    self->blocks = image ? libipt.pt_blk_alloc_decoder(&config) : NULL;
    if (!self->blocks) {
        item_reader_fail(self->items, buffer->offset, "libipt cannot take this BUFFER's code");
        return;
    }
    libipt.pt_blk_set_image(self->blocks, image);
    self->buffer = *buffer;
    self->arrival = ARRIVAL_RESUMED;
    self->checked_offset = 0;
    self->status = libipt.pt_blk_sync_set(self->blocks, 0);
    if (self->status == -pte_nosync && !buffer->cut_short)
        item_reader_fail(self->items, buffer->offset, "a BUFFER does not start with a PSB packet");
}

/* Returns whether the item is itself a step. */
static bool take_item(Decoder *self, const Item *item, Step *step)
{
    bool is_wanted = !self->follows_one || item->thread == self->followed;
    const char *obstacle = NULL;

    switch (item->kind) {
    case ITEM_BLOCK:
        *step = (Step){item->thread, item->address, item->address, 0, ARRIVAL_LISTED};
        return is_wanted;
    case ITEM_PACKETS:
        if (is_wanted && self->buffers_to_skip)
            self->buffers_to_skip--;
        else if (is_wanted)
            begin_buffer(self, item);
        break;
    case ITEM_IMAGE:
        obstacle = modules_add(self->modules, item->address, item->size, (char *)item->bytes);
        break;
    case ITEM_CODE:
        obstacle = code_put(self->code, item->address, item->bytes, item->size);
        break;
    }
    return obstacle && item_reader_fail(self->items, item->offset, "%s", obstacle);
}

static void take_failure(Decoder *self)
{
    if (self->status == -pte_nomap)
        item_reader_fail(self->items, packet_offset(self),
                         "the packets lead to %" PRIx64 ", where the trace has no code",
                         self->address);
    else if (self->status != -pte_eos)
        item_reader_fail(self->items, packet_offset(self), "the packets do not decode: %s",
                         libipt.pt_errstr(-self->status));
}

static bool stop_at(Decoder *self, uint64_t address, Arrival next, Step *step)
{
    *step = (Step){self->buffer.thread, address, address, 0, self->arrival};
    self->arrival = next;
    return true;
}

/* Returns whether the event is a step. */
static bool take_event(Decoder *self, Step *step)
{
    struct pt_event event;

    if ((self->status = libipt.pt_blk_event(self->blocks, &event, sizeof event)) < 0)
        return false;
    switch (event.type) {
    case ptev_async_disabled:
        return stop_at(self, event.variant.async_disabled.at, ARRIVAL_RESUMED, step);
    case ptev_async_branch:
        return stop_at(self, event.variant.async_branch.from, ARRIVAL_DIVERTED, step);
    case ptev_disabled:
        self->arrival = event.ip_suppressed ? ARRIVAL_RESUMED : ARRIVAL_ASTRAY;
        return !event.ip_suppressed &&
               stop_at(self, event.variant.disabled.ip, ARRIVAL_RESUMED, step);
    case ptev_overflow:
        self->overflows++;
        self->arrival = ARRIVAL_RESUMED;
        return false;
    case ptev_exec_mode:
        code_set_mode(self->code, event.variant.exec_mode.mode);
        return false;
    default:
        return false;
    }
}

static Arrival arrival_after(Decoder *self, const struct pt_block *block)
{
    /* libipt leaves the class out wherever it had no need of it. */
    switch (block->iclass ? block->iclass : code_inspect(self->code, block->end_ip).class) {
    case ptic_cond_jump:
        return ARRIVAL_BRANCH;
    case ptic_jump:
        return ARRIVAL_JUMP;
    case ptic_call:
        return ARRIVAL_CALL;
    case ptic_return:
        return ARRIVAL_RETURN;
    default:
        return ARRIVAL_STRAIGHT;
    }
}

static void check_progress(Decoder *self)
{
    uint64_t offset = packet_offset(self);

    if (offset == self->checked_offset) {
        item_reader_fail(self->items, offset, "the packets lead into an endless loop at %" PRIx64,
                         self->address);
        self->status = -pte_eos;
    }
    self->checked_offset = offset;
    self->steps_since_check = 0;
}

static bool take_block(Decoder *self, Step *step)
{
    struct pt_block block;

    block.ninsn = 0;
    block.ip = self->address;
    self->status = libipt.pt_blk_next(self->blocks, &block, sizeof block);
    self->address = block.ip;
    if (G_UNLIKELY(++self->steps_since_check == MOST_STEPS_WITHOUT_PACKETS))
        check_progress(self);
    if (!block.ninsn)
        return false;
    *step = (Step){self->buffer.thread, block.ip, block.end_ip, block.ninsn, self->arrival};
    self->arrival = arrival_after(self, &block);
    return true;
}

/* Everything but the usual case, which is a status of 0. Returns whether it has a step. */
static bool take_status(Decoder *self, Step *step)
{
    if (self->status >= 0 && self->status & pts_event_pending)
        return take_event(self, step);
    /* Past its last packet, a thread that was cut short may or may not have gone on. */
    if (self->status >= 0 && !(self->status & pts_eos && self->buffer.cut_short))
        return take_block(self, step);
    if (!self->buffer.cut_short)
        take_failure(self);
    end_buffer(self);
    return false;
}

bool decoder_next(Decoder *decoder, Step *step)
{
    for (Item item;;) {
        if (G_LIKELY(decoder->blocks)) {
            if (decoder->status ? take_status(decoder, step) : take_block(decoder, step))
                return true;
        } else if (!item_reader_next(decoder->items, &item)) {
            return false;
        } else if (take_item(decoder, &item, step)) {
            return true;
        }
    }
}
