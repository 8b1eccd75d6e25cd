/* Programs that make a hunt hard in one way each. The first argument chooses. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char input[64];
char *volatile nowhere;
char *volatile hoard;

static void fault(void)
{
    *nowhere = 1; /* NULL */
}

static void hang(void)
{
    for (volatile unsigned turns = 0;; turns++)
        continue;
}

static void overrun(size_t index)
{
    volatile char *block = malloc(8);

    block[index] = 1; /* OVERRUN */
    free((void *)block);
}

/* No search can guess the input that gives a hash. */
static unsigned long scrambled(void)
{
    unsigned long hash = 0;

    for (int i = 0; i < 16; i++)
        hash = (hash ^ hash >> 29 ^ (unsigned char)input[i]) * 0x9e3779b97f4a7c15;
    return hash;
}

int main(int argc, char **argv)
{
    const char *mode = argv[1];
    if (strcmp(mode, "deaf") == 0)
        return 3;

    int file = argc > 2 ? open(argv[2], O_RDONLY) : STDIN_FILENO;
    if (read(file, input, sizeof input - 1) <= 0)
        return 1;
    if (strcmp(mode, "hang") == 0 || (strcmp(mode, "hang-on-word") == 0 && !strcmp(input, "spin")))
        hang();
    while (strcmp(mode, "greedy") == 0 && (hoard = malloc(1 << 20)))
        memset(hoard, 1, 1 << 20);
    if (strcmp(mode, "two") == 0 && strncmp(input, "null", 4) == 0)
        fault();
    if (strcmp(mode, "two") == 0 && (input[0] == 'x' || input[0] == 'y'))
        overrun(input[1] & 15);
    if (strcmp(mode, "secret") == 0 && scrambled() == strtoul(getenv("SECRET") ?: "", NULL, 10))
        fault();
    if (strncmp(mode, "hashed-", 7) == 0 &&
        scrambled() == strtoul(input + 16, NULL, (int)strtol(mode + 7, NULL, 10)) &&
        strncmp(input, "null", 4) == 0)
        fault();
    if (strcmp(mode, "escape") == 0)
        close(creat(getenv("OUTSIDE") ?: "", 0666));
    return 0;
}
