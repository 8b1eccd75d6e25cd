/* A key or a password, in memory that is locked and wiped; and what is made with one. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

typedef struct Secret Secret;

enum { SECRET_MOST_BYTES = 4096, SIGNATURE_BYTES = 64 };

Secret *secret_new(const void *bytes, size_t length);
/* From the text of a pinentry's data lines, in which "%25" is "%". NULL if an escape is broken. */
Secret *secret_decode(const char *text, size_t length);
void secret_free(Secret *secret);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Secret, secret_free)

/* Locked memory, which is wiped when it is released. */
void *secret_allocate(size_t size);
void secret_release(void *memory);

bool secret_is_empty(const Secret *secret);

/* Reads one line, and nothing after it. NULL with errno set if it fails or is too long. */
Secret *secret_read_line(int descriptor);

/* Reads a line from a terminal without echo. NULL if it is cancelled, the input ends, or cancel (a
 * descriptor, or -1) becomes readable. */
Secret *secret_read_terminal(int terminal, const char *prompt, int cancel);

/* 128 hexadecimal digits. */
char *secret_hash_password(const Secret *key, const Secret *password);

/* GravelBox does not decode what its pinentry sends, so these two also try a secret undecoded. */
bool secret_verify(const Secret *key, GBytes *bytes, const uint8_t signature[SIGNATURE_BYTES]);
/* hash is 128 hexadecimal digits. */
bool secret_is_password(const Secret *key, const Secret *password, const char *hash);

/* Writes the HMAC-SHA-512 of the bytes to a signature file, atomically. */
bool secret_sign(const Secret *key, GBytes *bytes, const char *signature_path, WeirError **error);
