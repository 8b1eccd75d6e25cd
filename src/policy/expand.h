/* "~" and variables in the values of a policy file. */
#pragma once

/* Replaces a leading ~, $NAME, ${NAME} and $$. On failure gives NULL, and a printable *problem.
 * The caller frees both. */
char *expand_text(const char *text, char **problem);

/* What expand_text turns back into this path. */
char *expand_escape(const char *path);
