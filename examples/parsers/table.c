/* Comma-separated numbers under a heading. A row may have more cells than the heading. */
#include "input.h"

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    char line[256];
    size_t columns = 1;

    if (!fgets(line, sizeof line, stream) || strncmp(line, "id,", 3) != 0)
        return 1;
    for (const char *at = line; *at; at++)
        columns += *at == ',';

    unsigned long *totals = calloc(columns, sizeof *totals);
    while (fgets(line, sizeof line, stream)) {
        char *at = line;
        size_t column = 0;
        do {
#ifdef FIXED
            if (column == columns)
                break;
#endif
            unsigned long cell = strtoul(at, &at, 10);
            totals[column++] += cell; /* FAULT */
        } while (*at++ == ',');
    }
    printf("%lu\n", totals[columns - 1]);
    free(totals);
    return 0;
}
