/* A key or a password, in memory that is locked and wiped; and what is made with one. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct Secret Secret;

Secret *secret_new(const void *bytes, size_t length);
void secret_free(Secret *secret);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secret, secret_free)

/* Reads a line from a terminal without echo. NULL if it is cancelled, the input ends, or cancel (a
 * descriptor, or -1) becomes readable. */
Secret *secret_read_terminal(int terminal, const char *prompt, int cancel);

/* hash is 128 hexadecimal digits. */
bool secret_is_password(const Secret *key, const Secret *password, const char *hash);

/* Writes the HMAC-SHA-512 of the bytes to a signature file, atomically. */
bool secret_sign(const Secret *key, GBytes *bytes, const char *signature_path, WeirError **error);
