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
    GBytes *policy_bytes;      /* what that file held when it was loaded */
} Asking;

/* A pinentry runs outside the sandbox, so it is found before the command starts and then protected.
 * One that is missing must stay missing, or be no name that PATH is searched for. */
char *asker_pin_program(const char *name, WeirPolicy *policy);

typedef struct Asker Asker;

/* Takes the spec's questions. A handler that the spec has already still gets every event. */
Asker *asker_new(const Asking *asking, WeirSpec *spec);
void asker_begin(Asker *self, WeirRun *run);

/* Denies a question for which the tree is held, so that the tree can take a signal. */
void asker_interrupt(Asker *self);

/* Closes any dialogue. Call it once the run is over, and before the run is freed. */
void asker_free(Asker *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Asker, asker_free)
