#include "sandbox/call.h"

#include <fcntl.h>
#include <sys/pidfd.h>

#include "sandbox/descriptor.h"
#include "sandbox/identity.h"
#include "sandbox/listener.h"
#include "sandbox/memory.h"

/* From Linux 6.9. */
enum { PIDFD_OF_THREAD = O_EXCL };

const uint64_t *call_values(const Call *call)
{
    const char *signature = call->info->signature;
    size_t index = strcspn(signature, (char[]){ARG_PATH, ARG_LINK_PATH, ARG_NAME, ARG_FILE, 0}) + 1;

    return &call->arguments[index + (signature[index] == ARG_AT_FLAGS)];
}

static int judge_transfer(const Call *call, int failure)
{
    if (failure != EPERM)
        return -failure;
    record_hidden(call->recorder, call->task->process);
    return -EACCES;
}

int call_read(const Call *call, uint64_t address, void *buffer, size_t size)
{
    return judge_transfer(call,
                          snapshot_read(&call->judged, call->view.tid, address, buffer, size));
}

int call_read_string(const Call *call, uint64_t address, char *buffer, size_t size)
{
    return judge_transfer(
        call, snapshot_read_string(&call->judged, call->view.tid, address, buffer, size));
}

int call_write(const Call *call, uint64_t address, const void *buffer, size_t size)
{
    if (!call_is_live(call))
        return -ESRCH;
    return judge_transfer(call, memory_write(call->view.tid, address, buffer, size));
}

int call_take_descriptor(const Call *call, int number)
{
    WITH_OWN_PRIVILEGES;
    AUTO_CLOSE int pidfd = pidfd_open(call->view.tid, PIDFD_OF_THREAD);

    if (pidfd < 0)
        pidfd = pidfd_open(call->view.pid, 0);
    return (int)result_of(pidfd < 0 ? -1 : pidfd_getfd(pidfd, number, 0));
}

bool call_is_live(const Call *call)
{
    return listener_is_waiting(call->listener, call->id);
}

void call_answer(Call *call, long result)
{
    if (call->answer != ANSWER_CONTINUE || !call->confinement->enforces)
        return;
    call->answer = ANSWER_RESULT;
    call->result = result;
}

void call_answer_descriptor(Call *call, int fd_or_error, bool close_on_exec)
{
    call->answer = fd_or_error < 0 ? ANSWER_RESULT : ANSWER_DESCRIPTOR;
    call->result = fd_or_error;
    call->close_on_exec = close_on_exec;
}

void call_refuse(Call *call, int error, WeirRefusal refusal)
{
    /* One reason for each call is enough. */
    if (call->answer == ANSWER_CONTINUE)
        record_refusal(call->recorder, call->task->process, refusal);
    call_answer(call, -error);
}

void call_forbid(Call *call, int error, const char *detail, const char *rule)
{
    g_autofree char *target =
        detail ? g_strdup_printf("%s(%s)", call->info->name, detail) : g_strdup(call->info->name);

    call_refuse(call, error, (WeirRefusal){.action = "call", .target = target, .rule = rule});
}
