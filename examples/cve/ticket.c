/* Checks a ticket. A cancelled one's seat is cleared after it has been freed. */
#include "../parsers/input.h"

static void cancel(unsigned *seat)
{
    printf("seat %u is free again\n", *seat);
#ifdef FIXED
    *seat = 0;
    free(seat);
#else
    free(seat);
    *seat = 0; /* FAULT */
#endif
}

int main(int argc, char **argv)
{
    size_t size;
    const uint8_t *data = load_input(argc, argv, &size);
    unsigned *seat = malloc(sizeof *seat);

    if (!seat || size < 6 || memcmp(data, "TKT", 3) != 0)
        exit(1);
    *seat = big16(data + 4);
    if (data[3] == 'C') {
        cancel(seat);
    } else {
        printf("seat %u\n", *seat);
        free(seat);
    }
    return 0;
}
