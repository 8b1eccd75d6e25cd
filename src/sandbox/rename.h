/* The calls that give a file another name. An end that has no name is NULL. */
#pragma once

#include "sandbox/call.h"

/* Writes both names, and both names of everything in a renamed directory. */
void rename_touch(Call *call, const Resolved *source, const Resolved *destination);

/* A hard link. */
void rename_touch_link(Call *call, const Resolved *source, const Resolved *destination);

/* Refuses a symbolic link at a path that a rule names, since the next run would follow it. */
bool rename_may_put_link(Call *call, const Resolved *name);
