/* A call as the one line of text that rules match and questions show. */
#pragma once

#include "sandbox/call.h"
#include "sandbox/call_shapes.h"

/* What every line of this call starts with. */
GString *call_line_start(const Notation *notation, Abi abi, uint32_t number);

/* Whether it is a 32-bit call whose line is not that of the 64-bit call with the same effect. */
bool call_line_is_opaque(const Notation *notation, Abi abi, uint32_t number);

/* Keeps in call->judged the memory that it shows. *hidden is set if that is closed to weir. */
char *call_line_render(const Notation *notation, Call *call, uint32_t number, bool *hidden);
