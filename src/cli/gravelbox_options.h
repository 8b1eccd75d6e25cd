/* The command line of gravelbox. */
#pragma once

#include <stdbool.h>

#define GRAVELBOX_TITLE "GravelBox"
#define GRAVELBOX_PINENTRY "pinentry"

enum { STANDARD_STREAMS = 3 };

typedef struct {
    const char *paths[STANDARD_STREAMS]; /* NULL leaves that stream alone */
    bool appends[STANDARD_STREAMS];
    bool no_signature;
    const char *config;
    const char *pinentry; /* or NULL */
    int key_descriptor;   /* or -1 */
    char **command;
} GravelboxOptions;

/* Exits after --help or a mistake. */
GravelboxOptions gravelbox_options_parse(int argc, char **argv);
