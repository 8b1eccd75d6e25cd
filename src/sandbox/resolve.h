/* The one resolver: it walks a path as a task's own kernel would. */
#pragma once

#include <glib.h>
#include <limits.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

/* Whose root, working directory, descriptors and /proc/self are meant. */
typedef struct {
    pid_t tid;
    pid_t pid;
    bool own_root; /* its root or its mounts may differ from the caller's */
    bool wary; /* the result will be acted on, so a directory moved meanwhile must not mislead */
    const char *root; /* the folder that stands in for "/", or NULL; see root.h */
} View;

typedef enum {
    LAST_FOLLOW,
    LAST_KEEP_LINK, /* unless a slash comes after it */
    LAST_NAME,      /* never followed */
} LastComponent;

/* When the caller needs no descriptor, and of the status only the type. */
typedef enum { GLANCE_NEVER, GLANCE_IF_ABSENT, GLANCE_ALWAYS } Glance;

typedef struct {
    int directory;    /* the task's descriptor, or AT_FDCWD */
    const char *path; /* empty for the descriptor itself */
    LastComponent last;
    bool in_root; /* openat2's RESOLVE_IN_ROOT */
    Glance glance;
} Lookup;

typedef enum {
    NAMED,
    NAMELESS,      /* a pipe, a socket, an in-memory file, or a bad descriptor */
    NAME_DELETED,  /* the path is the one that it had */
    NAME_HIDDEN,   /* the task has closed its /proc entries to us */
    NAME_TOO_LONG, /* the kernel names no directory deeper than PATH_MAX */
} Naming;

typedef struct {
    Naming naming;
    GString *path;        /* canonical; past the point where the walk failed, tidied as text */
    GPtrArray *links;     /* the canonical path of each link crossed; NULL if there are none */
    GPtrArray *climbed;   /* in a wary view, each directory that a ".." left; or NULL */
    int error;            /* why there is nothing at the path, as an errno, or 0 */
    bool cut_short;       /* the walk failed before a "..", where the path may stop */
    bool wants_directory; /* a slash came last */
    struct stat status;

    /* The object is this name in this pinned directory, or with no name the descriptor itself.
     * The descriptor is -1 if the walk did not get as far as the last component. */
    int at;
    char name[NAME_MAX + 1];
} Resolved;

#define RESOLVED_INIT                                                                              \
    {                                                                                              \
        .at = -1                                                                                   \
    }

/* Leaves errno set if not. */
bool resolve_is_supported(void);

/* The kernel opens these to a task even when it is not dumpable, as after a change of user. */
bool view_owns(const View *view, const char *path);

void resolve(const View *view, const Lookup *lookup, Resolved *resolved);

/* An O_PATH descriptor of the object. */
int resolved_pin(const Resolved *resolved);

void resolved_clear(Resolved *resolved);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Resolved, resolved_clear)

/* Whether the last name is ".", ".." or none, by which the kernel removes and renames nothing. */
static inline bool resolved_is_dots(const Resolved *resolved)
{
    return !resolved->name[strspn(resolved->name, ".")] && strlen(resolved->name) <= 2;
}

static inline bool resolved_exists(const Resolved *resolved)
{
    return resolved->error == 0;
}
