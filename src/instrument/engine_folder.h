/* Where the engine is. */
#pragma once

#include "weir/weir.h"

/* The absolute path of the folder that goes with this supervisor, or NULL after setting an error.
 */
char *engine_folder_find(const char *supervisor, WeirError **error);

/* Whether Valgrind's own messages are to go to stderr. */
bool engine_log_is_wanted(void);
