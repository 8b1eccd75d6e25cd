/* Small parsers for weir solve. Each prints a word for each test that its input passes.
 *
 *     steered SCENE [FILE]
 */
#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCENE(name) __attribute__((noinline)) static void name(void)

static unsigned char input[1 << 16];
static size_t size;
static volatile unsigned sink;

static uint32_t word_at(size_t offset)
{
    uint32_t word;

    memcpy(&word, input + offset, sizeof word);
    return word;
}

SCENE(numbers)
{
    if (word_at(0) == 0x11223344) /* little-endian */
        puts("little");
    if ((input[4] << 8 | input[5]) == 0xcafe)
        puts("big");
    if (word_at(8) * 2654435761U + 7 == 0xdeadbeef)
        puts("product");
    if (word_at(12) / 1000 == 77777)
        puts("quotient");
    if ((int8_t)input[16] < -100)
        puts("negative");
}

/* Neither trying single bytes nor working backwards finds these. */
SCENE(equations)
{
    if (input[0] == '!')
        puts("easy");
    for (size_t at = 1; at + 4 <= size; at += 4) {
        uint32_t x = word_at(at) & 0xffff, y = word_at(at) >> 16;

        if (((x + y - 50000) | ((x ^ y) - 0x3b10) | (x * 3 + y * 5 - 190000)) == 0)
            puts("equations");
    }
}

SCENE(strings)
{
    const char *text = (const char *)input;
    volatile size_t length = 6;

    if (!memcmp(text, "WEIR\1\2", length))
        puts("memcmp");
    if (!strncmp(text + 8, "header", length))
        puts("strncmp");
    if (!strncasecmp(text + 16, "Accept", length))
        puts("strncasecmp");
    if (memchr(text + 24, '#', length))
        puts("memchr");
    if (strlen(text + 32) == 3)
        puts("strlen");
    if (!strcmp(text + 40, "keyword"))
        puts("strcmp");
    if (isdigit(input[39]))
        puts("isdigit");
}

SCENE(alphabet)
{
    static const char ALPHABET[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const char *high = strchr(ALPHABET, input[0]),
               *low = memchr(ALPHABET, input[1], sizeof ALPHABET);

    if (high && low && (high - ALPHABET) * 64 + (low - ALPHABET) == 4000)
        puts("decoded");
}

__attribute__((noinline)) static unsigned digit_at(size_t offset)
{
    if (input[offset] >= '0' && input[offset] <= '9')
        return input[offset] - '0';
    if (input[offset] < 'a' || input[offset] > 'f')
        exit(0);
    return input[offset] - 'a' + 10;
}

SCENE(hexadecimal)
{
    unsigned kind = digit_at(0) * 16 + digit_at(1), complement = digit_at(2) * 16 + digit_at(3);

    if (*(volatile unsigned *)&kind + complement == 256 && *(volatile unsigned *)&kind == 0xe7)
        puts("hexadecimal");
}

SCENE(checksum)
{
    uint32_t sum = 0;

    for (size_t i = 4; i < size; i++)
        sum = sum * 31 + input[i];
    if (sum != word_at(0))
        return;
    puts("sum");
    if (input[6] == 'Z')
        puts("inside");
}

SCENE(cases)
{
    switch (input[0]) {
    case 'a':
        puts("a");
        break;
    case 'b':
        printf("b%s\n", input + size);
        break;
    case 'c':
        fputs("c\n", stdout);
        break;
    case 'd':
        fwrite("d\n", 2, 1, stdout);
        break;
    case 'e':
        sink = write(1, "e\n", 2);
        break;
    case 'f':
        dprintf(1, "f\n");
        break;
    }
}

/* The formulas take the floating-point half for a constant. */
SCENE(misleading)
{
    volatile double half = input[1] / 2.0;

    if (input[0] > 100)
        return;
    if (*(volatile unsigned char *)input == 200) /* contradiction */
        puts("never");
    if (input[1] - (int)(half * 2) == 5) /* floating */
        puts("never");
}

SCENE(decimal)
{
    if (atoi((const char *)input) == 500)
        puts("decimal");
}

SCENE(hot)
{
    for (size_t i = 0; i < size; i++) {
        if (input[i] == '!')
            puts("found");
    }
}

SCENE(churn)
{
    uint32_t hash = word_at(4);

    if (input[0] == 'E')
        puts("early");
    for (unsigned i = 0; i < 100000; i++)
        hash = (hash ^ hash >> 7) * 33 + i;
    if (hash == 1)
        puts("late");
}

SCENE(endless)
{
    if (input[0] == 'Q') {
        puts("quit");
        return;
    }
    for (;;)
        pause();
}

SCENE(faults)
{
    static volatile unsigned table[10];
    volatile char *block = malloc(24);
    unsigned char *copy = calloc(32, 1);

    if (input[0] <= 24)
        block[input[0]] = 1; /* heap index */
    if (input[1] <= 10)
        sink = table[input[1]];             /* global index */
    sink = 1000 / (word_at(4) - 0x1234567); /* divisor */
    if (input[8] < 40)
        memcpy(copy, input + 16, *(volatile unsigned char *)(input + 8)); /* length */
    for (int i = 0; i < (int8_t)input[9]; i++)
        block[i] = 0; /* count */
    if (word_at(12) <= 26) {
        for (uint32_t i = 0; i < word_at(12); i++)
            sink++;
        block[word_at(12)] = 0; /* terminator */
    }
    sink = *(volatile unsigned char *)copy;
    free(copy);
    free((void *)block);
}

#define ENTRY(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
static const struct {
    const char *name;
    void (*run)(void);
} SCENES[] = {
    ENTRY(numbers),    ENTRY(equations), ENTRY(strings),     ENTRY(checksum), ENTRY(cases),
    ENTRY(misleading), ENTRY(decimal),   ENTRY(hot),         ENTRY(churn),    ENTRY(endless),
    ENTRY(faults),     ENTRY(alphabet),  ENTRY(hexadecimal),
};

int main(int argc, char **argv)
{
    for (size_t i = 0; i < sizeof SCENES / sizeof *SCENES; i++) {
        if (!strcmp(argv[1], SCENES[i].name)) {
            size = fread(input, 1, sizeof input - 1, argc > 2 ? fopen(argv[2], "rb") : stdin);
            SCENES[i].run();
        }
    }
    return 0;
}
