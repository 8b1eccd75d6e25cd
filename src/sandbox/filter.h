/* The seccomp filter, made from the table of calls. */
#pragma once

#include <glib.h>

/* An array of struct sock_filter that notifies for exactly the calls of call_is_trapped. */
GArray *filter_build(void);
