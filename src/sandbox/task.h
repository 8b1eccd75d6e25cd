/* The supervisor's records of live threads and processes. tree.h makes and ends them.
 *
 * Both are reference-counted boxes, so that one that ends outlasts the serving of its call. */
#pragma once

#include <glib.h>
#include <signal.h>
#include <sys/types.h>

#include "weir/weir.h"

/* See stand_in.h. */
typedef struct StandIn StandIn;
void stand_in_release(StandIn *stand_in);

/* The program that a process runs, shared with the children that it forks. */
typedef struct {
    char *path;
    char *script;
    char **argv;

    /* See engine.h. */
    uint64_t own_calls; /* where the engine makes its calls from, or 0 */
    bool awaits_engine;
    int program; /* until the engine has taken it */
    GString *settings;
    StandIn *stand_in; /* or NULL */
} Image;

/* What a thread's latest execve would start, until it is known whether it did. */
typedef struct {
    char *name; /* the last component, as the caller spelled it */
    char *path;
    char *script;
    GSList *approved;  /* the paths that the user let it execute */
    bool privileged;   /* bare, it would gain a user, a group or capabilities */
    StandIn *stand_in; /* or NULL */
} NextImage;

typedef struct {
    uint64_t read_bytes;
    uint64_t write_bytes;
    uint64_t read_calls;
    uint64_t write_calls;
} Transfers;

/* See interrupts.c. */
typedef struct {
    int blocking_call; /* the number of the last call let through, if that may block; else -1 */
    GSList *held;      /* of siginfo_t: taken from the thread until it repeats its call */
    GSList *returning; /* of siginfo_t: sent again, and not yet delivered */
    bool decisive;     /* the next signal stop shows what the kernel made of the call */

    /* The wait that an ignored signal last broke into. */
    gint64 wait_deadline;
    gint64 wait_timeout;
    uint64_t wait_switches;
} Interrupts;

/* What the runs of one program have shown so far. */
typedef struct {
    unsigned runs;
    bool needs_observer;
    bool needs_libc;
} Habit;

/* See observer.h. A child starts with its parent's. */
typedef struct {
    uint64_t code; /* where the observer is, or 0 */
    size_t code_used;
    bool has_libc;    /* it has been redirected, or cannot be */
    bool has_company; /* another task has, or had, its memory or a copy */
    Habit *habit;
    uint64_t looks; /* trapped or not */
    unsigned traps; /* in libc */

    uint64_t loader_start;
    uint64_t loader_end;
    const GArray *loader_sites;
    uint64_t entry;
    uint64_t boot_page;
    char *covered; /* the loader's bytes under the boot code, while that is there */
} Observed;

typedef struct {
    WeirProcess record; /* the transfers are those of threads that have ended */
    Image *image;
    char *exec_name;  /* NextImage's name; NULL until it has an image of its own */
    GSList *approved; /* NextImage's, from the last exec */
    GQueue tasks;
    GList link; /* in the tree's list */
    pid_t parent_pid;
    bool reported;
    bool spared;
    bool outlived;   /* weir killed it when the grace period ended */
    int stop_signal; /* while job control has it stopped */
    Observed observed;

    /* The last bind, for a listen whose socket cannot be asked. */
    int bound_socket;
    char *bound_address;
    WeirFamily bound_family;

    /* These are set once weir does not trace all of its threads. */
    int pidfd;
    int tether[2];
    pid_t executing_tid; /* its thread that last called execve */
} Process;

typedef struct {
    pid_t tid;
    Process *process;
    GList link; /* in the process's list */
    bool traced;
    bool parked; /* stopped while the tree is held, and to go on with these: */
    int parked_request;
    int parked_signal;
    bool leaving;  /* to be let go at its next stop */
    bool measured; /* transfers is final */
    Transfers transfers;
    NextImage next;
    GSList *consents; /* those of its last call, if that is to be made again */
    Interrupts interrupts;
    unsigned log; /* 1 + the index of its log in the observer, or 0 */
    bool may_be_renaming;
} Task;

static inline void next_image_clear(NextImage *next)
{
    g_free(next->name);
    g_free(next->path);
    g_free(next->script);
    g_slist_free_full(next->approved, g_free);
    g_clear_pointer(&next->stand_in, stand_in_release);
    *next = (NextImage){0};
}
