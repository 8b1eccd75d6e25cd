/* The private TMPDIR of a confined run. */
#pragma once

#include "weir/weir.h"

char *temporary_make(WeirError **error);

/* These follow no link, and are stopped by no mode or depth. */
void temporary_empty(const char *path);
void temporary_remove_and_free(char *path);
