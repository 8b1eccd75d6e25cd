/* Counts the blocks of a plain GRIFFIN log with the least that libipt needs: the whole log mapped,
 * and its code in cached sections of that file. */
#include <fcntl.h>
#include <intel-pt.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BUFFER = 0, XPAGE = 4, HEADER_SIZE = 8, BUFFER_SIZE = 40, XPAGE_SIZE = 32 };

typedef struct {
    uint32_t kind;
    uint32_t size;
    uint64_t process;
    uint64_t base;
} Item;

/* Returns 0 if the packets do not decode. */
static uint64_t count_blocks(struct pt_image *image, struct pt_config config)
{
    config.flags.variant.block.end_on_call = config.flags.variant.block.end_on_jump = 1;

    struct pt_block_decoder *decoder = pt_blk_alloc_decoder(&config);
    struct pt_block block;
    struct pt_event event;
    uint64_t count = 0;

    pt_blk_set_image(decoder, image);
    int status = pt_blk_sync_forward(decoder);
    while (status >= 0) {
        if (status & pts_event_pending) {
            status = pt_blk_event(decoder, &event, sizeof event);
        } else {
            status = pt_blk_next(decoder, &block, sizeof block);
            count++;
        }
    }
    pt_blk_free_decoder(decoder);
    return status == -pte_eos ? count : 0;
}

int main(int argc, char **argv)
{
    int file = open(argv[argc - 1], O_RDONLY);
    off_t size = lseek(file, 0, SEEK_END);
    uint8_t *log = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    struct pt_image_section_cache *sections = pt_iscache_alloc(NULL);
    struct pt_image *image = pt_image_alloc(NULL);
    uint64_t total = 0;
    Item item;

    pt_iscache_set_limit(sections, UINT64_MAX);
    for (off_t at = HEADER_SIZE; at < size; at += item.size) {
        memcpy(&item, log + at, sizeof item);
        if (item.kind == XPAGE) {
            int section = pt_iscache_add_file(sections, argv[argc - 1], at + XPAGE_SIZE,
                                              item.size - XPAGE_SIZE, item.base);
            pt_image_add_cached(image, sections, section, NULL);
        } else if (item.kind == BUFFER) {
            struct pt_config config = {sizeof config, log + at + BUFFER_SIZE,
                                       .end = log + at + item.size};
            uint64_t count = count_blocks(image, config);
            if (!count)
                return 1;
            total += count;
        }
    }
    printf("%lu\n", total);
    return 0;
}
