/* Base64 after a header line. The room for it leaves out a last group that has no padding. */
#include "input.h"

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static void decode(const char *text, size_t length)
{
#ifdef FIXED
    uint8_t *bytes = malloc(length * 3 / 4);
#else
    uint8_t *bytes = malloc(length / 4 * 3);
#endif
    unsigned bits = 0, held = 0;
    size_t count = 0;

    for (size_t i = 0; i < length && text[i] != '='; i++) {
        const char *digit = strchr(ALPHABET, text[i]);
        if (!digit)
            break;
        bits = bits << 6 | (digit - ALPHABET);
        held += 6;
        if (held >= 8) {
            held -= 8;
            bytes[count++] = bits >> held; /* FAULT */
        }
    }
    fwrite(bytes, 1, count, stdout);
    free(bytes);
}

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    char *line = NULL;
    size_t room = 0;

    if (getline(&line, &room, stream) < 0 || strcmp(line, "-----BEGIN DATA-----\n") != 0)
        return 1;
    while (getline(&line, &room, stream) > 0 && line[0] != '-')
        decode(line, strcspn(line, "\n"));
    free(line);
    return 0;
}
