/* Where input went, told in a few printable sentences. */
#pragma once

#include "report/places.h"
#include "weir/weir.h"

/* Each is a list of lines that fit a row of the summary, and ends with NULL. */
typedef struct {
    GStrv input;
    GStrv outputs;
    GStrv steered;
    GStrv unused;
    GStrv hint;
} Story;

/* Something must have been tainted. */
Story story_tell(const WeirReport *report, const Places *places);
void story_clear(Story *story);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Story, story_clear)
