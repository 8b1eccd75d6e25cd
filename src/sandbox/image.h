/* Which program a process runs. */
#pragma once

#include "sandbox/task.h"

/* Stands for the command until it has been executed. */
Image *image_of_command(char **argv);

/* As /proc shows it, or as next foretold where /proc is closed. */
Image *image_read(pid_t tid, const NextImage *next);

void image_release(Image *image);

/* A script's interpreter is the same program whichever script it was thought to be given. */
bool image_equal(const Image *a, const Image *b);

/* Whether one of the rules, each a SpareRule, names the process. */
bool image_is_spared(const Process *process, const GPtrArray *rules);
