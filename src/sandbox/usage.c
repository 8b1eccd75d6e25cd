#include "sandbox/usage.h"

#include <stdio.h>
#include <time.h>

#include "sandbox/procfs.h"

/* The kernel's three clocks for a process; libc names only the last. */
typedef enum { TICKS_IN_ALL, TICKS_IN_USER, EXACT_IN_ALL } CpuClock;

void usage_sample_transfers(Task *task)
{
    if (!task->process->reported)
        return;

    char entry[sizeof "task/2147483647/io"];
    snprintf(entry, sizeof entry, "task/%d/io", task->tid);
    g_autoptr(GString) io = procfs_read(task->tid, entry);
    if (io)
        task->transfers = (Transfers){
            .read_bytes = procfs_number(io, "rchar", 10),
            .write_bytes = procfs_number(io, "wchar", 10),
            .read_calls = procfs_number(io, "syscr", 10),
            .write_calls = procfs_number(io, "syscw", 10),
        };
}

void usage_sample_memory(const Task *task)
{
    if (!task->process->reported)
        return;

    g_autoptr(GString) status = procfs_read(task->tid, "status");
    uint64_t peak = procfs_number(status, "VmHWM", 10);
    WeirProcess *record = &task->process->record;
    record->max_rss_kb = MAX(record->max_rss_kb, peak);
}

static double read_clock_ms(pid_t pid, CpuClock clock)
{
    struct timespec time = {0};

    clock_gettime((clockid_t)(~(unsigned)pid << 3 | clock), &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

void usage_sample_times(Process *process)
{
    WeirProcess *record = &process->record;
    double total = read_clock_ms(record->pid, EXACT_IN_ALL);
    if (total == 0)
        return;

    /* As the kernel does for rusage: the exact total, split as the timer ticks fell. */
    double user_ticks = read_clock_ms(record->pid, TICKS_IN_USER);
    double ticks = read_clock_ms(record->pid, TICKS_IN_ALL);
    record->user_ms = ticks > user_ticks ? total * user_ticks / ticks : total;
    record->system_ms = total - record->user_ms;
}

void usage_sample_all(Process *process)
{
    for (const GList *each = process->tasks.head; each; each = each->next)
        usage_sample_transfers(each->data);
    /* The leader may have ended, and has no memory then. */
    if (process->tasks.tail)
        usage_sample_memory(process->tasks.tail->data);
    usage_sample_times(process);
}

void usage_add_transfers(WeirProcess *record, const Transfers *transfers)
{
    record->read_bytes += transfers->read_bytes;
    record->write_bytes += transfers->write_bytes;
    record->read_calls += transfers->read_calls;
    record->write_calls += transfers->write_calls;
}
