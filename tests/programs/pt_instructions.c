/* Prints "THREAD ADDRESS" for each instruction of the plain GRIFFIN log on stdin, as libipt's
 * instruction decoder finds them. It shares nothing with weir. */
#include <intel-pt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUFFER = 0, XPAGE = 4 };

typedef struct Code {
    struct Code *older;
    uint64_t base;
    uint64_t size;
    const uint8_t *bytes;
} Code;

static Code *newest;

static int read_code(uint8_t *copy, size_t size, const struct pt_asid *asid, uint64_t ip,
                     void *data)
{
    size_t done = 0;

    (void)asid, (void)data;
    for (const Code *code = newest; code && done < size;) {
        uint64_t offset = ip + done - code->base;
        if (offset >= code->size) {
            code = code->older;
            continue;
        }
        do
            copy[done++] = code->bytes[offset++];
        while (done < size && offset % 4096);
        code = newest;
    }
    return done ? (int)done : -pte_nomap;
}

static void decode(uint64_t thread, uint8_t *packets, uint64_t size)
{
    struct pt_config config;

    pt_config_init(&config);
    config.begin = packets;
    config.end = packets + size;

    struct pt_insn_decoder *decoder = pt_insn_alloc_decoder(&config);
    pt_image_set_callback(pt_insn_get_image(decoder), read_code, NULL);
    int status = pt_insn_sync_forward(decoder);
    while (status >= 0) {
        struct pt_event event;
        struct pt_insn instruction = {0};
        if (status & pts_event_pending) {
            status = pt_insn_event(decoder, &event, sizeof event);
            continue;
        }
        status = pt_insn_next(decoder, &instruction, sizeof instruction);
        if (status >= 0)
            printf("%lu %lx\n", thread, instruction.ip);
    }
    if (status != -pte_eos) {
        fprintf(stderr, "%s\n", pt_errstr(pt_errcode(status)));
        exit(1);
    }
    pt_insn_free_decoder(decoder);
}

int main(void)
{
    uint32_t header[2];

    if (!fread(header, sizeof header, 1, stdin))
        return 1;
    while (fread(header, sizeof header, 1, stdin)) {
        uint64_t *fields = malloc(header[1]);
        if (!fread(fields, header[1] - sizeof header, 1, stdin))
            exit(1);
        if (header[0] == XPAGE) {
            Code *code = malloc(sizeof *code);
            *code = (Code){newest, fields[1], fields[2], (uint8_t *)&fields[3]};
            newest = code;
            continue;
        }
        if (header[0] == BUFFER)
            decode(fields[1], (uint8_t *)&fields[4], fields[3]);
        free(fields);
    }
    return 0;
}
