/* A pinentry program, spoken to through libassuan. None of these waits for ever on a broken one. */
#pragma once

#include "cli/secret.h"

typedef struct Pinentry Pinentry;

typedef enum {
    PINENTRY_OK,
    PINENTRY_OTHER, /* the third button */
    PINENTRY_CANCELLED,
    PINENTRY_FAILED, /* *error says how, in one line; the pinentry is of no more use */
} PinentryReply;

/* Starts it on the controlling terminal, if there is one. It inherits no other descriptor. */
Pinentry *pinentry_open(const char *program, const char *title, WeirError **error);
void pinentry_close(Pinentry *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pinentry, pinentry_close)

/* Whether its dialogues appear on the terminal, rather than in a window. */
bool pinentry_uses_terminal(const Pinentry *self);

/* Kills it, so that a call in another thread returns. Safe until pinentry_close. */
void pinentry_abort(Pinentry *self);

/* Texts are plain, and are encoded here. A description may have PINENTRY_MOST_BYTES once encoded,
 * when each "%" and newline takes three. other may be NULL, for two buttons. */
enum { PINENTRY_MOST_BYTES = 980 };
PinentryReply pinentry_confirm(Pinentry *self, const char *description, const char *ok,
                               const char *other, const char *cancel, WeirError **error);

/* complaint is about the last attempt, or NULL. */
PinentryReply pinentry_get_secret(Pinentry *self, const char *description, const char *prompt,
                                  const char *complaint, Secret **secret, WeirError **error);
