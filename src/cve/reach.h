/* What a tool must be able to read in order to start: its own installation, wherever that is. */
#pragma once

#include "cve/document.h"

/* Each adds absolute paths to a list of strings. */

/* The programs and libraries that PATH, PYTHONPATH and the like lead to. */
void reach_environment(GPtrArray *readable);
/* The project or prefix around a file or folder. Nothing if there is none at path. */
void reach_installation(GPtrArray *readable, const char *path);
/* Every file or folder that a string anywhere in value names. */
void reach_named(GPtrArray *readable, json_object *value);
