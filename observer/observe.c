/* Decides whether a call can go untrapped, and drafts its record. Nothing here has an effect that
 * the program or the supervisor could see, so a signal may abandon it at any instruction. */
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/stat.h>

#include "observer/kernel.h"
#include "observer/look.h"

enum { OPEN_CHANGES = O_ACCMODE | O_CREAT | O_TRUNC | __O_TMPFILE, NEAR_STACK_BYTES = 8192 };

extern ObserverHeader observer_header __attribute__((visibility("hidden")));

/* Called by entry.S. Returns a verdict. */
int observe(ObserverFrame *frame);

static ObserverLogs *shared_logs(void)
{
    char *code = (char *)&observer_header;

    /* Or the compiler would take it for an overrun of the header. */
    __asm__("" : "+r"(code));
    return (ObserverLogs *)(code + OBSERVER_CODE_BYTES);
}

static ObserverLog *find_log(unsigned tid)
{
    ObserverLogs *logs = shared_logs();
    unsigned index = *(volatile uint8_t *)&logs->log_of[tid % OBSERVER_THREAD_BUCKETS] - 1U;

    return index < OBSERVER_LOG_COUNT && logs->logs[index].owner == tid ? &logs->logs[index] : NULL;
}

/* A program that has started nothing need not ask who it is each time. */
static ObserverLog *find_own_log(ObserverFrame *frame, unsigned *tid)
{
    volatile uint64_t *last_caller = &frame->last_caller;
    uint32_t serial = *last_caller >> 32;
    ObserverLog *log = serial ? find_log(*tid = (uint32_t)*last_caller) : NULL;

    if (log && log->serial == serial)
        return log;
    log = find_log(*tid = kernel_call(__NR_gettid, 0, 0, 0, 0));
    *last_caller = log ? (uint64_t)log->serial << 32 | *tid : 0;
    return log;
}

/* False if the log is full. */
static bool append(ObserverFrame *frame, const Looking *looking, Draft *draft)
{
    Publication publication = log_append(looking->log, draft, looking->moves);

    if (!publication.counter)
        return false;
    frame->counter = (const char *)publication.counter - (const char *)shared_logs();
    frame->amount = publication.amount;
    return true;
}

/* The open of a FIFO or a device may wait, and a thread must not wait here. */
static bool opens_at_once(unsigned type)
{
    return !type || S_ISREG(type) || S_ISDIR(type) || S_ISLNK(type);
}

/* The errno that the look has already shown, negated, or 0. Compilers make most of their calls so:
 * realpath asks about each directory, and a header or a program is sought in many. */
static int foregone_result(const ObserverFrame *frame, ObserverShape shape, const Looking *looking,
                           const ObserverRecord *found)
{
    /* Only the kernel knows whether it would follow a link. */
    if (found->links > 0)
        return 0;
    if (shape.kind == SHAPE_OPEN || shape.kind == SHAPE_EXECUTE)
        return !found->type && looking->has_glanced ? -ENOENT : 0;
    if (shape.kind != SHAPE_READLINK || S_ISLNK(found->type) ||
        (int)frame->arguments[shape.has_directory + 2] <= 0)
        return 0;
    return found->type ? -EINVAL : -ENOENT;
}

/* realpath asks about one buffer on its stack again and again, and a page just above the stack
 * pointer is not unmapped meanwhile. */
static bool can_read_start(ObserverFrame *frame, Looking *looking, const char *path)
{
    uint64_t page = (uint64_t)path / PAGE_BYTES;
    bool is_on_stack = (uint64_t)path - frame->stack < NEAR_STACK_BYTES;

    /* Beside a descriptor there is mostly one name, which needs that look anyway. */
    if (looking->directory >= 0 && look_try(looking, path))
        return true;
    if (is_on_stack && page == frame->readable_page)
        return true;
    if (!look_can_read(path))
        return false;
    if (is_on_stack)
        frame->readable_page = page;
    return true;
}

/* Success shows that the path can be read. If it is not empty, the call is simply made again. */
static bool has_made_fstat(const ObserverFrame *frame, const char *path)
{
    const long *values = (const long *)frame->arguments;

    return kernel_call5((long)frame->number, values[0], values[1], values[2], values[3],
                        values[4]) == 0 &&
           !*path;
}

int observe(ObserverFrame *frame)
{
    ObserverShape shape = observer_header.shapes[frame->number];
    const char *path = (const char *)frame->arguments[shape.has_directory]; /* NOLINT */
    uint32_t flags = shape.flags_argument ? frame->arguments[shape.flags_argument] : 0;
    bool opens = shape.kind == SHAPE_OPEN;
    /* That is how libc spells fstat, which is not reported. */
    bool may_be_fstat = shape.kind == SHAPE_PROBE && flags & AT_EMPTY_PATH;
    Looking looking = {
        .directory = shape.has_directory ? (int)frame->arguments[0] : AT_FDCWD,
        .follows = !shape.keeps_link && !(flags & (opens ? O_NOFOLLOW : AT_SYMLINK_NOFOLLOW)),
        .reads_link = shape.kind == SHAPE_READLINK,
    };

    frame->result = frame->amount = 0;
    if (opens && flags & OPEN_CHANGES)
        return VERDICT_TRAP;
    if (may_be_fstat && path && looking.directory >= 0 && has_made_fstat(frame, path))
        return VERDICT_ANSWERED;

    looking.cycles = __builtin_ia32_rdtsc();
    looking.moves = __atomic_load_n(&shared_logs()->moves, __ATOMIC_ACQUIRE);
    looking.may_memorise = !__atomic_load_n(&shared_logs()->renamers, __ATOMIC_RELAXED);
    if (shape.kind != SHAPE_LIST && path && !can_read_start(frame, &looking, path))
        return VERDICT_TRAP;
    if (shape.kind != SHAPE_LIST && (!path || !*path))
        return may_be_fstat ? VERDICT_MAKE : VERDICT_TRAP;

    ObserverLog *log = looking.log = find_own_log(frame, &looking.tid);
    if (!log)
        return VERDICT_TRAP;
    looking.may_glance = log->may_glance;

    Draft draft;
    draft.head = (ObserverRecord){.size = sizeof draft.head,
                                  .number = frame->number,
                                  .open_flags = opens ? flags & (O_PATH | O_DIRECTORY) : 0};
    bool is_named = shape.kind == SHAPE_LIST ? look_at_directory(&looking, &draft)
                                             : look_at_path(&looking, path, &draft);
    if (!is_named || (opens && !opens_at_once(draft.head.type)))
        return VERDICT_TRAP;

    frame->result = foregone_result(frame, shape, &looking, &draft.head);
    if ((shape.kind == SHAPE_EXECUTE && !frame->result) || !append(frame, &looking, &draft))
        return VERDICT_TRAP;
    return frame->result ? VERDICT_ANSWERED : VERDICT_MAKE;
}
