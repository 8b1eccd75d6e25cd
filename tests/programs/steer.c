/* steer: lets the bytes of the file "in" decide branches, addresses and jumps. The file holds the
 * bytes 0 to 63. Tests find the lines by the comments at their ends. */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

static uint8_t in[64], table[256], out[4];
static volatile int outcome;

static void nothing(void)
{
}

static void branches(void)
{
    if (in[0] == 'x') /* one byte */
        outcome = 1;
    if ((in[1] | in[2] << 8) > 1000) /* two bytes */
        outcome = 2;
    for (int i = 4; i < 12; i += 2)
        if (in[i] > 100) /* repeated */
            outcome = 3;
    int high = in[12] | 0x80;
    if (high == 0) /* decided by a clean bit */
        outcome = 4;
    if (in[13] == 'x' && /* first of two */
        in[14] == 'y')   /* never reached */
        outcome = 5;
    uint32_t word;
    memcpy(&word, in + 16, sizeof word);
    if (word & 0xff0000) /* part of a word */
        outcome = 6;
}

static void addresses(void)
{
    out[0] = table[in[20]];   /* clean entry */
    table[in[21] + 100] = 1;  /* store */
    out[1] = in[in[22] + 20]; /* tainted entry */
    out[2] = table[121];
    out[3] = outcome;
}

static void jumps(void)
{
    uintptr_t distance = in[24] - 24;
    void (*function)(void) = (void (*)(void))((uintptr_t)nothing + distance);
    function(); /* indirect call */
}

static void library(void)
{
    char text[64] = {0};
    memcpy(text, in + 30, 3);
    outcome = (int)strspn(text, "\36\37 "); /* first call */
    memcpy(text, in + 40, 3);
    outcome = (int)strspn(text, "()*"); /* second call */
}

int main(void)
{
    if (read(open("in", O_RDONLY), in, sizeof in) != sizeof in)
        err(1, "in");
    branches();
    addresses();
    jumps();
    library();
    return write(STDOUT_FILENO, out, sizeof out) != sizeof out;
}
