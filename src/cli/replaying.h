/* Getting a recording ready to run again, for 'weir replay' and 'weir taint --replay'. */
#pragma once

#include "cli/outputs.h"
#include "record/conduits.h"

typedef struct {
    Recording *recording;
    Stage *stage;
    Conduits *conduits;
    WeirSpec *spec;
} Replaying;

/* As outputs_check_for_run, with the recording's own JSON files for the inputs. */
bool replaying_check_outputs(const char *directory, Outputs *outputs);

/* Also confines policy to the scratch copy. False after printing what is wrong. */
bool replaying_begin(Replaying *replaying, const char *directory, WeirPolicy *policy);
/* Once the run is over: passes on the rest of its output. False after printing why it cannot. */
bool replaying_end(Replaying *replaying);

void replaying_clear(Replaying *replaying);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Replaying, replaying_clear)

/* The machine's name for the copy of a path that the program would use. */
char *replaying_locate(const Replaying *replaying, const char *path);

/* If the command is "weir replay DIR", with this very weir: DIR. */
const char *replaying_named_by(char **command);
