/* Text from a traced program, made harmless for a terminal. */
#pragma once

#include <glib.h>

/* Appends what weir_printable returns. The original bytes can be recovered from it. */
void printable_append(GString *out, const char *text);

/* For text that should be printable already: its backslashes stay as they are. */
char *printable_keeping_escapes(const char *text);
