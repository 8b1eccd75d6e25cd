/* Checks a ticket. A cancelled one is freed before its seat is reported. */
#include "../parsers/input.h"

typedef struct {
    unsigned seat;
} Ticket;

static unsigned cancel(Ticket *ticket)
{
#ifdef FIXED
    unsigned seat = ticket->seat;
    free(ticket);
    return seat;
#else
    free(ticket);
    return ticket->seat; /* FAULT */
#endif
}

int main(int argc, char **argv)
{
    size_t size;
    const uint8_t *data = load_input(argc, argv, &size);
    Ticket *ticket = malloc(sizeof *ticket);

    if (!ticket || size < 6 || memcmp(data, "TKT", 3) != 0)
        exit(1);
    ticket->seat = big16(data + 4);
    if (data[3] == 'C') {
        printf("seat %u is free again\n", cancel(ticket));
    } else {
        printf("seat %u\n", ticket->seat);
        free(ticket);
    }
    return 0;
}
