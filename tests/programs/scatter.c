/* Mixes the bytes of "in" as the file "plan" says, and writes the cells that result.
 *
 * The plan is pairs of 32-bit numbers: a cell, and what to add to it. That is another cell, or from
 * CELLS on a byte of input, or CLEAR to start again. */
#include <fcntl.h>
#include <stdint.h>
#include <unistd.h>

enum { CELLS = 64, CLEAR = -1 };

int main(void)
{
    static volatile uint8_t bytes[CELLS + (1 << 20)];
    int32_t steps[512][2];
    int plan = open("plan", O_RDONLY);

    if (read(open("in", O_RDONLY), (void *)(bytes + CELLS), sizeof bytes - CELLS) <= 0)
        return 1;
    for (ssize_t size; (size = read(plan, steps, sizeof steps)) > 0;) {
        for (size_t i = 0; i < size / sizeof steps[0]; i++)
            bytes[steps[i][0]] = steps[i][1] == CLEAR ? 0 : bytes[steps[i][0]] + bytes[steps[i][1]];
    }
    return write(STDOUT_FILENO, (void *)bytes, CELLS) != CELLS;
}
