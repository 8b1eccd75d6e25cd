/* Judging and reporting that a call touches a path: the steps that every kind of call shares.
 * What the policy refuses answers the call. */
#pragma once

#include "sandbox/call.h"

/* Resolves, and touches the links crossed. False if what was found has no name to judge. */
bool touch_resolve(Call *call, const Lookup *lookup, Resolved *resolved);
bool touch_links(Call *call, const Resolved *resolved);

/* The call uses what is at the path, and needs rights for that. If nothing is there, it is a probe.
 * Pipes, sockets, devices and deleted files are reported only when refused. */
void touch_object(Call *call, const Resolved *resolved, WeirAccessKind kind, unsigned rights);
void touch_probe(Call *call, const Resolved *resolved);

typedef struct {
    WeirAccessKind kind;
    unsigned rights;
    const char *other_path;
    int doom;         /* the errno with which it would fail whatever the policy, or 0 */
    bool truncates;   /* so the file changes even if it looks the same afterwards */
    bool moves;       /* a file or a link leaves the name, or something but a new file takes it */
    bool refused;     /* already, for a reason that concerns both of a call's paths */
    bool is_new_name; /* the second path of a rename or a link */
} NameUse;

/* The call acts on the name, whatever is there. */
void touch_name(Call *call, const Resolved *resolved, NameUse use);

Standing touch_standing(const Call *call, const Resolved *resolved);

/* The errno for making something at the path, or for taking away what is there, or 0. */
int doom_of_making(const Resolved *resolved);
int doom_of_taking(const Resolved *resolved);
