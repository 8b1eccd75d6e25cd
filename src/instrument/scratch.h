/* The folders that one runner's program may write in, and the file of its input. Every run finds
 * them as the first did. */
#pragma once

#include "instrument/target.h"

typedef struct {
    char *path;
    int descriptor;
} ScratchFolder;

typedef struct {
    const Target *target;
    char *top;
    ScratchFolder temporary; /* its TMPDIR, which holds the input unless that is stdin */
    ScratchFolder working;   /* has a link to each entry of the caller's directory */
    char *input_path;
    int input;
} Scratch;

/* Call scratch_clear even if it fails. */
bool scratch_make(Scratch *scratch, const Target *target, WeirError **error);
void scratch_clear(Scratch *scratch);
/* Removes what the last run left, and writes the input. */
bool scratch_prepare(Scratch *scratch, const void *input, size_t size, WeirError **error);
