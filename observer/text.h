/* Text a word at a time, without libc or vector registers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WORD_BYTES = 8 };

static inline uint64_t word_at(const char *text)
{
    uint64_t word;

    __builtin_memcpy(&word, text, WORD_BYTES);
    return word;
}

static inline void put_word(char *to, uint64_t word)
{
    __builtin_memcpy(to, &word, WORD_BYTES);
}

static inline uint64_t in_each_byte(uint8_t byte)
{
    return byte * 0x0101010101010101U;
}

/* The top bit of each byte of the word that is this byte. */
static inline uint64_t bytes_that_are(uint64_t word, uint8_t byte)
{
    uint64_t low = in_each_byte(0x7f);
    uint64_t other = word ^ in_each_byte(byte);

    return ~(((other & low) + low) | other | low);
}

static inline size_t first_set_byte(uint64_t word)
{
    return (size_t)__builtin_ctzll(word) / 8;
}

static inline size_t length_of(const char *text)
{
    size_t length = 0;

    while (text[length])
        length++;
    return length;
}

/* Returns the end of the copy. */
static inline char *copy(char *to, const char *from, size_t length)
{
    if (length < WORD_BYTES) {
        for (size_t i = 0; i < length; i++)
            to[i] = from[i];
        return to + length;
    }
    for (size_t i = 0; i + WORD_BYTES < length; i += WORD_BYTES)
        put_word(to + i, word_at(from + i));
    put_word(to + length - WORD_BYTES, word_at(from + length - WORD_BYTES));
    return to + length;
}

/* Reads up to a word beyond the limit. */
static inline size_t common_start(const char *one, const char *other, size_t limit)
{
    for (size_t same = 0; same < limit; same += WORD_BYTES) {
        uint64_t difference = word_at(one + same) ^ word_at(other + same);
        if (difference)
            return same + first_set_byte(difference) < limit ? same + first_set_byte(difference)
                                                             : limit;
    }
    return limit;
}
