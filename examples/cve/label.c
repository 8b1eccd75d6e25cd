/* Prints a volume's label. A label that fills its buffer is ended one byte past it. */
#include "../parsers/input.h"

int main(int argc, char **argv)
{
    size_t size;
    const uint8_t *data = load_input(argc, argv, &size);
    if (size < 13 || memcmp(data, "VOL1", 4) != 0)
        return 1;

    char *label = malloc(8);
    memcpy(label, data + 5, 8);
    if (data[4] < 8) {
        label[data[4]] = '\0';
    } else {
#ifdef FIXED
        label[7] = '\0';
#else
        label[8] = '\0'; /* FAULT */
#endif
    }
    puts(label);
    free(label);
    return 0;
}
