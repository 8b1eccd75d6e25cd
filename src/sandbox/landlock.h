/* Landlock's calls, with the rights that the build's headers may not have. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "weir/weir.h"

/* The first ABI that has each feature. */
enum {
    LANDLOCK_LEAST = 2, /* before it, no file can be moved to another directory */
    LANDLOCK_TRUNCATES = 3,
    LANDLOCK_KNOWS_TCP = 4,
    LANDLOCK_KNOWS_DEVICES = 5,
    LANDLOCK_SCOPES = 6,
};

/* 0 after setting an error. WEIR_LANDLOCK_ABI caps it, so that the tests can stand for older
 * kernels. */
int landlock_find_abi(WeirError **error);

/* A ruleset that allows no file, no signal out of its domain and, unless with_network, no TCP or
 * abstract socket, as far as the ABI can say so. -1 with errno set on failure, as below. */
int landlock_new_ruleset(int abi, bool with_network);

/* Allows these rights of a policy at and below a pinned object. */
int landlock_allow(int abi, int ruleset, int pin, bool is_directory, unsigned rights);

/* Binds the calling thread, and those it starts. */
int landlock_enter(int ruleset);

/* Enters a domain that refuses only the making of devices. The tree's domain nests in it, so the
 * kernel keeps the supervisor's look into processes to the tree. */
int landlock_enter_outer(void);

/* Enters a domain in which a socket can be bound only below this directory. */
int landlock_enter_for_bind(int directory);
