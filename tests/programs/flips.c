/* flips flip|follow: runs instruction sequences on the machine states in the file "trials".
 * tests/sequences.py generates the code that this is linked with, and reads the results.
 *
 * flip     writes to stdout, for each trial: the final state, the bits of it that change with the
 *          tainted bits, and then the bits that change with each tainted byte alone.
 * follow   takes the tainted bits from the file "source", and writes the final states to "states"
 *          and the engine's masks for them to "masks".
 */
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <valgrind/valgrind.h>

enum { STATE_SIZE = 256, EXHAUSTIVE_BITS = 8, RANDOM_TRIES = 24, IS_TAINTED = 14 };

typedef union {
    uint8_t bytes[STATE_SIZE];
    unsigned long words[STATE_SIZE / sizeof(long)];
} State;

typedef struct {
    uint64_t sequence;
    State value;
    State mask;
} Trial;

extern State machine;
void run_sequence(unsigned long number);

static FILE *open_file(const char *name, const char *mode)
{
    FILE *file = fopen(name, mode);
    if (!file)
        err(1, "%s", name);
    return file;
}

static void put(const State *state, FILE *file)
{
    if (fwrite(state, sizeof *state, 1, file) != 1)
        err(1, "write");
}

static uint8_t random_byte(void)
{
    static uint32_t seed = 1;
    seed = seed * 1664525 + 1013904223;
    return seed >> 24;
}

/* Runs from the state in machine, and notes where the outcome is not the usual one. */
static void compare(const Trial *trial, const State *usual, State *changes)
{
    run_sequence(trial->sequence);
    for (size_t i = 0; i < STATE_SIZE / sizeof(long); i++)
        changes->words[i] |= machine.words[i] ^ usual->words[i];
}

static void flip_byte(const Trial *trial, int place, const State *usual, State *changes)
{
    uint8_t mask = trial->mask.bytes[place];
    for (int attempt = 0; attempt < 11; attempt++) {
        uint8_t flips = mask & (attempt < 8 ? 1 << attempt : random_byte());
        if (!flips)
            continue;
        machine = trial->value;
        machine.bytes[place] ^= flips;
        compare(trial, usual, changes);
    }
}

static void flip_together(const Trial *trial, const State *usual, State *changes)
{
    int bits[STATE_SIZE * 8], count = 0;
    for (int place = 0; place < STATE_SIZE; place++)
        for (unsigned rest = trial->mask.bytes[place]; rest; rest &= rest - 1)
            bits[count++] = place * 8 + __builtin_ctz(rest);

    int exhaustive = count <= EXHAUSTIVE_BITS;
    for (int attempt = 0; attempt < (exhaustive ? 1 << count : RANDOM_TRIES); attempt++) {
        machine = trial->value;
        for (int i = 0; i < count; i++)
            if (exhaustive ? attempt >> i & 1 : random_byte() >> 7)
                machine.bytes[bits[i] / 8] ^= 1 << bits[i] % 8;
        compare(trial, usual, changes);
    }
}

static void flip(FILE *trials)
{
    static State by_byte[STATE_SIZE];
    for (Trial trial; fread(&trial, sizeof trial, 1, trials) == 1;) {
        machine = trial.value;
        run_sequence(trial.sequence);
        State usual = machine, changes = {0};
        int count = 0;
        for (int place = 0; place < STATE_SIZE; place++) {
            if (!trial.mask.bytes[place])
                continue;
            by_byte[count] = (State){0};
            flip_byte(&trial, place, &usual, &by_byte[count]);
            for (size_t i = 0; i < STATE_SIZE / sizeof(long); i++)
                changes.words[i] |= by_byte[count].words[i];
            count++;
        }
        flip_together(&trial, &usual, &changes);
        put(&usual, stdout);
        put(&changes, stdout);
        for (int i = 0; i < count; i++)
            put(&by_byte[i], stdout);
    }
}

static void follow(FILE *trials)
{
    FILE *source = open_file("source", "r");
    FILE *states = open_file("states", "w"), *masks = open_file("masks", "w");
    for (Trial trial; fread(&trial, sizeof trial, 1, trials) == 1;) {
        State input, mask;
        if (fread(&input, sizeof input, 1, source) != 1)
            errx(1, "the source is short");
        for (size_t i = 0; i < STATE_SIZE / sizeof(long); i++) {
            /* Left to itself, the compiler would mix the two with exclusive ors. */
            volatile unsigned long clean = trial.value.words[i] & ~trial.mask.words[i];
            machine.words[i] = (input.words[i] & trial.mask.words[i]) | clean;
        }
        run_sequence(trial.sequence);
        for (size_t i = 0; i < STATE_SIZE / sizeof(long); i++)
            mask.words[i] = VALGRIND_DO_CLIENT_REQUEST_EXPR(0, IS_TAINTED, &machine.words[i],
                                                            sizeof(long), 0, 0, 0);
        put(&machine, states);
        put(&mask, masks);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        errx(2, "usage: flips flip|follow");
    (strcmp(argv[1], "flip") == 0 ? flip : follow)(open_file("trials", "r"));
    return 0;
}
