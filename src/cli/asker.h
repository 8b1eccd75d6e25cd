/* Who answers a run's questions, and what becomes of "always". */
#pragma once

#include "cli/secret.h"

typedef struct {
    const char *pinentry; /* NULL to ask on the terminal */
    /* As GravelBox asks: its title, and one dialogue with Allow and Deny, each for this once. */
    bool as_gravelbox;
    const char *password_hash; /* NULL if allowing needs no password */
    const Secret *key;         /* for the password, and for signing again; or NULL */
    const char *policy_file;   /* to which "always" is added, or NULL */
    const char *signature;     /* that file's signature file, or NULL */
} Asking;
