/* Making the errors that the library returns. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WeirError, weir_error_free)

/* Sets *error to "PATH: what: strerror(number)", leaving out a NULL path and a zero number. The
 * path is made printable here; other untrusted text is the caller's to escape. Returns false. */
bool error_set(WeirError **error, WeirStep step, const char *path, int number, const char *what,
               ...) G_GNUC_PRINTF(5, 6);
