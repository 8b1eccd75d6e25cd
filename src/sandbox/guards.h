/* The calls that name no path or address, but could reach past a policy. */
#pragma once

#include "sandbox/call.h"
#include "sandbox/tree.h"

void guards_serve(Tree *tree, Call *call);

/* With from_memory the arguments could change after the check, so weir makes the socket. */
void guards_serve_socket(Call *call, bool from_memory);
