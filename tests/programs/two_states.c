/* Runs instruction sequences on two states each, and asks whether the formulas from the first,
 * given the second, yield what the processor does.
 *
 *     two_states TRIALS             prints each trial's result for its second state
 *     two_states TRIALS EXPECTED    and branches once for each, on the first state's result
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "../../include/weir/taintgrind.h"

enum { WORDS = 32 };

typedef struct {
    uint64_t sequence;
    uint64_t first[WORDS], second[WORDS];
    unsigned char varies[8 * WORDS];
} Trial;

extern uint64_t machine[WORDS];
void run_sequence(unsigned long sequence);

/* Returns the bits in which Valgrind itself differs from the processor, which are left out. */
static unsigned compare(const Trial *trial, const uint64_t *expected, unsigned number)
{
    static volatile unsigned sink;
    uint64_t emulated[WORDS], difference = 0;
    unsigned char zero = 0;
    unsigned left_out = 0;
    char name[32];

    memcpy(emulated, machine, sizeof emulated);
    memcpy(machine, trial->first, sizeof machine);
    snprintf(name, sizeof name, "trial%u_", number);
    for (size_t i = 0; i < sizeof machine; i++) {
        if (trial->varies[i])
            TNT_TAINT_NAMED((char *)machine + i, 1, name);
    }
    run_sequence(trial->sequence);
    for (size_t i = 0; i < WORDS; i++) {
        difference |= (machine[i] ^ expected[i]) & ~(emulated[i] ^ expected[i]);
        left_out += __builtin_popcountll(emulated[i] ^ expected[i]);
    }
    /* So that there is a query even if the result is constant. */
    snprintf(name, sizeof name, "zero%u_", number);
    TNT_TAINT_NAMED(&zero, 1, name);
    uint32_t folded = (uint32_t)difference | (uint32_t)(difference >> 32);
    if ((unsigned char)((folded != 0) + zero))
        sink++;
    return left_out;
}

int main(int argc, char **argv)
{
    FILE *trials = fopen(argv[1], "rb"), *results = argc > 2 ? fopen(argv[2], "rb") : NULL;
    uint64_t expected[WORDS];
    Trial trial;

    for (unsigned number = 0; fread(&trial, sizeof trial, 1, trials); number++) {
        memcpy(machine, trial.second, sizeof machine);
        run_sequence(trial.sequence);
        if (!results)
            fwrite(machine, sizeof machine, 1, stdout);
        else if (fread(expected, sizeof expected, 1, results))
            printf("%u\n", compare(&trial, expected, number));
    }
    return 0;
}
