/* What of a policy Landlock enforces, and so what is left to the broker.
 *
 * For writing, Landlock gets less than the policy: only folders that are writable throughout. So
 * any writing call may be let through, and the broker makes those that Landlock would wrongly
 * refuse. An exec cannot be brokered and needs reading too, so for those Landlock gets the tightest
 * allow-list that contains the policy. If that is wider, no such call may be let through unchecked.
 */
#pragma once

#include "policy/scopes.h"

typedef struct {
    int abi;
    int ruleset;
    bool wider_reads; /* Landlock would allow reading or listing that the policy does not */
    bool wider_execs;
    bool narrower_writes; /* it would refuse writing that the policy allows, now or later */
    GHashTable *tops;     /* of what it lets be written */
} Floor;

/* pinned is a folder that is never to be moved, or NULL. */
bool floor_build(Floor *floor, const Scopes *scopes, const char *pinned, bool with_network,
                 WeirError **error);

/* Whether Landlock allows writing this path's content, and with for_name also its name. */
bool floor_covers(const Floor *floor, const char *path, bool for_name);

/* A rule belongs to an inode, so a folder that alone holds its rights cannot be moved or removed.
 */
bool floor_pins(const Floor *floor, const char *path);

/* The path has been removed or renamed, with all below it. */
void floor_forget(Floor *floor, const char *path);

/* Whether rules below a path make a difference, so that moving it would carry files past them. */
static inline bool standing_is_varied(Standing standing)
{
    return (standing.all_below ^ standing.any_below) & ~WEIR_RIGHT_REPORT;
}
