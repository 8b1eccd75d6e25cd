/* A run for which a folder stands in for "/", without privilege or a namespace. It needs a policy
 * that is enforced, which is what confines it, and the engine. See root.h. */
#pragma once

#include <glib.h>
#include <sys/stat.h>

/* A file's device and inode, its time of change, the struct stat to show for it, and for a folder
 * perhaps its entries: name, inode and type. */
#define LIKENESS_TYPE "(ttxxayma(ayty))"

/* In place of the seconds of that time. */
enum { LIKENESS_ALWAYS = -1, LIKENESS_OF_IDENTITY = -2 };

typedef struct {
    uid_t user;
    gid_t group;
    pid_t parent;     /* of the command; 0 to show the real one */
    GVariant *groups; /* the supplementary ones, as "au" */
} Persona;

typedef struct {
    /* Canonical; NULL for an ordinary run. A link in it whose text is its own path, such as
     * /proc, leads to that path of the machine. */
    char *path;
    char *program; /* to execute, whatever argv[0] is */
    mode_t umask;
    Persona persona;
    GVariant *likenesses; /* an array of LIKENESS_TYPE */
} RootSpec;
