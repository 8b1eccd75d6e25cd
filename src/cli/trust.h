/* Reading a policy file that may be signed. */
#pragma once

#include "cli/secret.h"

typedef struct {
    bool required;        /* --require-signature */
    int key_descriptor;   /* --key-fd, or -1 to prompt */
    const char *pinentry; /* for that prompt; NULL for the terminal */
    Secret *key;          /* once a signature has needed it; the caller frees it */
    const char *title;    /* of the pinentry's window; NULL for weir's */
    bool one_attempt;     /* a wrong key is not asked for again */
} Trust;

/* The file's exact bytes, read once. If PATH.sig exists or is required, they have been verified,
 * and *signature is that file's name. NULL after printing one line. */
GBytes *trust_read(Trust *trust, const char *path, char **signature);

/* For a password in a file that is not signed. False after printing one line. */
bool trust_get_key(Trust *trust);

/* The parts of those, which print nothing. */

typedef enum {
    TRUST_OK,
    TRUST_BAD_SIGNATURE, /* it cannot be read, has the wrong size, or does not match */
    TRUST_CANCELLED,
    TRUST_NO_ANSWER, /* the pinentry, the terminal or the descriptor failed */
} TrustResult;

GBytes *trust_read_bytes(const char *path, WeirError **error);

/* Gets trust->key if there is none yet. */
TrustResult trust_verify(Trust *trust, const char *path, GBytes *bytes, const char *signature_path,
                         WeirError **error);

/* The next line of the descriptor, or else the answer to a prompt. noun is "key" or "password". */
TrustResult trust_ask(const Trust *trust, const char *description, const char *noun,
                      Secret **secret, WeirError **error);
