/* Serving one page to this machine's browsers. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

/* On 127.0.0.1. A port of 0 becomes the one that the kernel chose. Returns the socket, or -1. */
int server_listen(uint16_t *port, WeirError **error);
/* Until a signal ends the process. */
G_GNUC_NORETURN void server_serve(int listener, const GString *page);
