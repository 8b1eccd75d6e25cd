/* Reading a policy file that may be signed. */
#pragma once

#include "cli/secret.h"

typedef struct {
    bool required;        /* --require-signature */
    int key_descriptor;   /* --key-fd, or -1 to prompt */
    const char *pinentry; /* for that prompt; NULL for the terminal */
    Secret *key;          /* once a signature has needed it; the caller frees it */
} Trust;

/* The file's exact bytes, read once. If PATH.sig exists or is required, they have been verified,
 * and *signature is that file's name. NULL after printing one line. */
GBytes *trust_read(Trust *trust, const char *path, char **signature);

/* For a password in a file that is not signed. False after printing one line. */
bool trust_get_key(Trust *trust);
