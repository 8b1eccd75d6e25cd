/* Reading a parser's input: the file that its first argument names, or else stdin. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline FILE *open_input(int argc, char **argv)
{
    FILE *stream = argc > 1 ? fopen(argv[1], "rb") : stdin;

    if (!stream) {
        perror(argv[1]);
        exit(2);
    }
    return stream;
}

/* The first 4096 bytes, in a block that is exactly as long as they are. */
static inline uint8_t *load_input(int argc, char **argv, size_t *size)
{
    static uint8_t buffer[4096];

    *size = fread(buffer, 1, sizeof buffer, open_input(argc, argv));
    if (*size == 0)
        exit(1);
    return memcpy(malloc(*size), buffer, *size);
}

static inline uint32_t little16(const uint8_t *at)
{
    return at[0] | at[1] << 8;
}

static inline uint32_t little32(const uint8_t *at)
{
    return little16(at) | little16(at + 2) << 16;
}

static inline uint32_t big16(const uint8_t *at)
{
    return at[0] << 8 | at[1];
}

static inline uint32_t big32(const uint8_t *at)
{
    return big16(at) << 16 | big16(at + 2);
}
