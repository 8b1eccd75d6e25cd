/* Signing a file, for weir and for gravelbox_sign. */
#pragma once

#include "cli/trust.h"

/* Asks for the key only once both files are known to be usable. */
TrustResult sign_file(const Trust *trust, const char *path, const char *signature_path,
                      WeirError **error);

bool is_same_file(const char *one, const char *other);
