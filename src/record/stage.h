/* A scratch copy of the files that a recording holds, laid out as the program found them. */
#pragma once

#include "record/recording.h"
#include "sandbox/spec.h"

typedef struct Stage Stage;

/* The recording must be complete, and outlast the stage. Call it while there is one thread: a child
 * process removes the copy if the caller dies. */
Stage *stage_new(const Recording *recording, WeirError **error);
/* Removes the copy. */
void stage_free(Stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)

/* The folder that stands in for "/", and an empty one that the program cannot reach. */
const char *stage_root(const Stage *stage);
const char *stage_private_folder(const Stage *stage);

/* The paths whose content the recording left out. */
const GPtrArray *stage_left_out(const Stage *stage);

/* Opens the file behind a standard stream, at its recorded path if that can be. -1 on failure. */
int stage_open_stream(Stage *stage, const RecordedStream *stream, bool is_input, WeirError **error);
/* Has the program see that status for the file. when is a LIKENESS_ value, or 0 for as long as the
 * file is unchanged. */
void stage_disguise(Stage *stage, int fd, const struct stat *status, int when);
/* Makes that terminal the program's /dev/tty. It never gets the caller's own. */
bool stage_set_terminal(Stage *stage, int fd);

/* The recorded command, with the copy for its root. Call it last. */
WeirSpec *stage_spec(Stage *stage);
/* Allows the copy, the devices that any program has, and reading /proc and /sys. Nothing else. */
void stage_confine(const Stage *stage, WeirPolicy *policy);
