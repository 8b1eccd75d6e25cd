/* A saved session. Version 1 is read straight over the structure, and over its code pointer. */
#include <stddef.h>

#include "input.h"

typedef struct Session {
    char user[16];
    void (*show)(const struct Session *);
} Session;

static void show_user(const Session *session)
{
    printf("%.16s\n", session->user);
}

int main(int argc, char **argv)
{
    FILE *stream = open_input(argc, argv);
    Session session = {.show = show_user};
    uint8_t header[6];

    if (fread(header, sizeof header, 1, stream) != 1 || memcmp(header, "SESS", 4) != 0)
        return 1;
    size_t bytes = offsetof(Session, show);
#ifndef FIXED
    if (little16(header + 4) == 1)
        bytes = sizeof session;
#endif
    if (fread(&session, bytes, 1, stream) != 1)
        return 1;
    session.show(&session); /* FAULT */
    return 0;
}
