/* Lines of hexadecimal with a checksum. A fuse record's address is not checked. */
#include "input.h"

static uint8_t flash[256];
static uint8_t fuses[8];

static int digit(char c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    if (c < 'A' || c > 'F')
        exit(1);
    return c - 'A' + 10;
}

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    char line[32];

    while (fgets(line, sizeof line, stream) && line[0] == ':') {
        uint8_t record[4], sum = 0;
        for (int i = 0; i < 4; i++) {
            record[i] = digit(line[1 + 2 * i]) << 4;
            record[i] |= digit(line[2 + 2 * i]);
            sum += record[i];
        }
        if (sum != 0)
            return 1;
        if (record[0] == 0x00)
            flash[record[1]] = record[2];
#ifdef FIXED
        if (record[1] >= sizeof fuses)
            continue;
#endif
        if (record[0] == 0xf5)
            fuses[record[1]] = record[2]; /* FAULT */
    }
    fwrite(flash, 1, sizeof flash, stdout);
    fwrite(fuses, 1, sizeof fuses, stdout);
    return 0;
}
