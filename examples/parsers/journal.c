/* Log lines such as "<14>cron: started". An urgent message from the kernel is used as a format. */
#include "input.h"

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    char line[160];

    while (fgets(line, sizeof line, stream)) {
        char *rest;
        if (line[0] != '<')
            continue;
        long priority = strtol(line + 1, &rest, 10);
        if (*rest++ != '>')
            continue;
        if (priority % 8 > 1 || strncmp(rest, "kernel: ", 8) != 0) {
            printf("%ld %s", priority, rest);
            continue;
        }
#ifdef FIXED
        fprintf(stderr, "%s", rest + 8);
#else
        fprintf(stderr, rest + 8, priority); /* FAULT */
#endif
    }
    return 0;
}
