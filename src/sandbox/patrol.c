#include "sandbox/patrol.h"

#include <linux/kcmp.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/user.h>
#include <unistd.h>

#include "sandbox/outlets.h"
#include "sandbox/procfs.h"
#include "sandbox/servers.h"
#include "sandbox/socket_broker.h"
#include "sandbox/waits.h"

enum {
    CHECK_MICROSECONDS = 10 * 1000,
    SURVEY_MICROSECONDS = 20 * 1000,
    REST_PER_SURVEY = 10, /* so that a large tree costs at most a tenth of a processor */
};

static uint64_t memory_limit(const Tree *tree)
{
    return tree->spec->policy ? tree->spec->policy->memory : 0;
}

static bool needs_surveys(const Tree *tree)
{
    return tree->awaited > 0 && (tree->has_untraced || memory_limit(tree));
}

gint64 patrol_due(const Patrol *patrol)
{
    return MIN(servers_are_active() || outlets_are_in_transit() ? patrol->next_check : G_MAXINT64,
               needs_surveys(patrol->tree) ? patrol->next_survey : G_MAXINT64);
}

static uint64_t resident_bytes(pid_t tid)
{
    g_autoptr(GString) pages = procfs_read(tid, "statm");
    const char *second = pages ? strchr(pages->str, ' ') : NULL;

    return second ? strtoull(second, NULL, 10) * PAGE_SIZE : 0;
}

/* A page that several processes share is divided among them. */
static uint64_t proportional_bytes(const Process *process, pid_t tid)
{
    if (syscall(SYS_kcmp, tid, process->parent_pid, KCMP_VM, 0, 0) == 0)
        return 0; /* after vfork, it is all the parent's */

    g_autoptr(GString) totals = procfs_read(tid, "smaps_rollup");
    return totals ? procfs_number(totals, "Pss", 10) * 1024 : resident_bytes(tid);
}

static uint64_t measure(const Tree *tree, bool exactly)
{
    uint64_t total = socket_broker_held_bytes();

    for (const GList *each = tree->processes.head; each; each = each->next) {
        const Process *process = each->data;
        /* A thread that has ended has no memory, and the leader may be one. */
        for (const GList *link = process->tasks.head; link; link = link->next) {
            pid_t tid = ((const Task *)link->data)->tid;
            uint64_t resident = resident_bytes(tid);
            total += exactly && resident ? proportional_bytes(process, tid) : resident;
            if (resident)
                break;
        }
    }
    return total;
}

WeirLimit patrol_run(Patrol *patrol)
{
    Tree *tree = patrol->tree;
    const WeirPolicy *policy = tree->spec->policy;
    uint64_t limit = memory_limit(tree);
    gint64 now = g_get_monotonic_time();

    if (now >= patrol->next_check) {
        patrol->next_check = now + CHECK_MICROSECONDS;
        servers_check();
        waits_check();
        outlets_check_transit();
    }
    if (now >= patrol->next_survey && needs_surveys(tree)) {
        if (tree->has_untraced)
            tree_adopt_strays(tree);
        /* The plain sum is quick to take, and never too low. */
        bool exceeds = limit && measure(tree, false) > limit && measure(tree, true) > limit;
        gint64 cost = g_get_monotonic_time() - now;
        patrol->next_survey = now + MAX(SURVEY_MICROSECONDS, cost * REST_PER_SURVEY);
        if (exceeds)
            return WEIR_LIMIT_MEMORY;
    }
    return policy && policy->processes && tree->awaited > policy->processes ? WEIR_LIMIT_PROCESSES
                                                                            : WEIR_LIMIT_NONE;
}
