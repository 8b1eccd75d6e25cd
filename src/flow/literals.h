/* The short strings that a program holds. A keyword that it hashes is never seen compared. */
#pragma once

#include <glib.h>

/* Adds a GBytes for each, in the order of the file, until words has most. program is looked up in
 * PATH. Nothing is added unless it is an ELF file. */
void literals_read(const char *program, GPtrArray *words, guint most);
