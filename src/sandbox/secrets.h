/* Reading a secret or using the network, but never both: the first read closes the network.
 *
 * Unless the policy has a secret, these allow everything. Those that refuse have answered the call.
 * The servers call them without the lock. */
#pragma once

#include "sandbox/call.h"
#include "sandbox/tree.h"

/* Before the launch, when only what the command will inherit is open. */
bool secrets_init(Tree *tree, const Confinement *confinement, WeirError **error);
/* Once the command has a process, and before its first call is answered. */
void secrets_start(void);

/* Before a file is opened for reading, or executed. By its return nothing can be sent. */
bool secrets_admit_read(Call *call, const Resolved *file);
/* Once more for what the broker has opened, since the name may have been given to another file. */
bool secrets_admit_opened(Call *call, const Resolved *file, int fd);
/* For the main thread: whether a process may run with this file mapped. */
bool secrets_admit_program(const char *path);

bool secrets_have_closed_network(void);

/* The policy allows the call this address, which is outside the tree. */
bool secrets_admit_outward(Call *call, const char *address);
/* After each call that the broker has made on a socket. */
void secrets_end_outward(Call *call, int socket);

/* Before the broker sends. descriptors are of int, and may be NULL. */
bool secrets_admit_send(Call *call, int socket, const GArray *descriptors);

/* The broker has accepted a connection, and has not yet handed it over. */
void secrets_take_accepted(Call *call, int listener, int socket);
