#include "sandbox/waits.h"

#include <signal.h>

#include "sandbox/lock.h"
#include "sandbox/procfs.h"
#include "sandbox/servers.h"

enum { BREAK_SIGNAL = SIGURG };

static GQueue waits = G_QUEUE_INIT;

static void do_nothing(int number)
{
    (void)number;
}

static void mask_break_signal(int how)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, BREAK_SIGNAL);
    pthread_sigmask(how, &set, NULL);
}

void wait_begin(Wait *wait, const Call *call)
{
    servers_cover();
    sigaction(BREAK_SIGNAL, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    *wait = (Wait){call, pthread_self(), false, {.data = wait}};

    LOCK_FOR_THIS_BLOCK;
    g_queue_push_tail_link(&waits, &wait->link);
    mask_break_signal(SIG_UNBLOCK);
}

long wait_end(Wait *wait, long result)
{
    result = result_of(result);

    LOCK_FOR_THIS_BLOCK;
    g_queue_unlink(&waits, &wait->link);
    mask_break_signal(SIG_BLOCK);
    /* The caller's own kernel makes this a restart or EINTR, as its handler asks. */
    return result == -EINTR ? -ERESTARTSYS : result;
}

void waits_check(void)
{
    for (const GList *each = waits.head; each; each = each->next) {
        Wait *wait = each->data;
        /* The caller sleeps interruptibly until a signal wakes it, and killably from then on. */
        if (wait->broken || procfs_state(wait->call->view.tid) == 'D' ||
            !call_is_live(wait->call)) {
            wait->broken = true;
            pthread_kill(wait->thread, BREAK_SIGNAL);
        }
    }
}
