/* The private TMPDIR of a confined run. */
#pragma once

#include "weir/weir.h"

char *temporary_make(WeirError **error);

/* Follows no link, and is stopped by no mode or depth. */
void temporary_remove_and_free(char *path);
