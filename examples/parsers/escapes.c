/* A state machine for a terminal's escape sequences, which may have too many parameters. */
#include "input.h"

enum { MOST = 12 };

static unsigned parameters[MOST];

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    enum { TEXT, ESCAPE, SEQUENCE } state = TEXT;
    unsigned count = 0, number = 0;

    for (int c; (c = getc(stream)) != EOF;) {
        if (state == TEXT) {
            state = c == 0x1b ? ESCAPE : TEXT;
        } else if (state == ESCAPE) {
            state = c == '[' ? SEQUENCE : TEXT;
            count = number = 0;
        } else if (c >= '0' && c <= '9') {
            number = number * 10 + (c - '0');
        } else if (c == ';') {
#ifdef FIXED
            if (count == MOST)
                continue;
#endif
            parameters[count++] = number; /* FAULT */
            number = 0;
        } else {
            printf("%c: %u and %u more\n", c, count ? parameters[0] : number, count);
            state = TEXT;
        }
    }
    return 0;
}
