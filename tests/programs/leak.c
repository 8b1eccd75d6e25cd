/* Loses some memory if given an argument, for LeakSanitizer to find. */
#include <stdlib.h>

static void *volatile latest;

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; argc > 1 && i < 10; i++)
        latest = malloc(100);
    return 0;
}
