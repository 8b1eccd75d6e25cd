#include "sandbox/root.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "report/report.h"
#include "sandbox/broker.h"
#include "sandbox/descriptor.h"
#include "sandbox/likeness.h"
#include "sandbox/lock.h"
#include "sandbox/persona.h"
#include "sandbox/procfs.h"
#include "sandbox/stand_in.h"

static const uint32_t getcwd_numbers[ABI_COUNT] = {SYS_getcwd, 183};
static const uint32_t fstat_numbers[ABI_COUNT] = {SYS_fstat, 197};

void root_init(const RootSpec *root)
{
    likeness_init(root->likenesses);
    persona_init(&root->persona);
    for (int abi = 0; abi < ABI_COUNT; abi++) {
        call_set_ruled(abi, getcwd_numbers[abi], true);
        call_set_ruled(abi, fstat_numbers[abi], true);
    }
}

void root_shorten(const char *root, char *name)
{
    const char *rest = path_below_root(root, name);

    memmove(name, rest, strlen(rest) + 1);
}

static long give_directory(const Call *call)
{
    g_autofree char *name = procfs_read_link(call->view.tid, "cwd");
    AUTO_CLOSE int pin = procfs_open(call->view.tid, "cwd", O_PATH);
    struct stat status;
    if (!name || fstat(pin, &status) < 0 || status.st_nlink == 0)
        return -ENOENT;

    root_shorten(call->view.root, name);
    size_t size = strlen(name) + 1;
    int failure =
        size > call->arguments[1] ? -ERANGE : call_write(call, call->arguments[0], name, size);
    return failure ? failure : (long)size;
}

static long give_status(const Call *call)
{
    g_autofree char *entry = g_strdup_printf("fd/%d", (int)call->arguments[0]);
    AUTO_CLOSE int pin = procfs_open(call->view.tid, entry, O_PATH);
    struct stat status;

    if (fstat(pin, &status) < 0)
        return -EBADF;
    return broker_give_status(call, call->arguments[1], status);
}

bool root_serve(Call *call, uint32_t number)
{
    bool is_getcwd = number == getcwd_numbers[call->abi];

    if (!call->view.root)
        return false;
    if (!is_getcwd && number != fstat_numbers[call->abi])
        return persona_serve(call, number) || stand_in_is_executed(call);
    g_rec_mutex_unlock(&supervisor_lock);
    call_answer(call, is_getcwd ? give_directory(call) : give_status(call));
    g_rec_mutex_lock(&supervisor_lock);
    return true;
}

static long give_file_system(const Call *call, int pin)
{
    struct statfs status;

    if (fstatfs(pin, &status) < 0)
        return -errno;
    return call_write(call, call->arguments[1], &status, sizeof status);
}

/* The kernel would look the path up from the machine's root. */
static void serve_formless_probe(Call *call, const Resolved *file)
{
    AUTO_CLOSE int pin = file->error ? -1 : resolved_pin(file);

    if (file->error)
        call_answer(call, -file->error);
    else if (g_str_equal(call->info->name, "chdir"))
        call_answer_descriptor(call, (int)result_of(procfs_reopen(pin, O_RDONLY | O_DIRECTORY)),
                               true);
    else if (g_str_equal(call->info->name, "statfs") && call->abi == ABI_X86_64)
        call_answer(call, give_file_system(call, pin));
    else
        call_answer(call, -ENOSYS);
}

void root_serve_path(Call *call, const Operands *operands, const Resolved *file)
{
    Action action = call->info->action;

    if (action == ACTION_EXECUTE)
        stand_in_answer(call, &operands->lookups[0], file);
    else if (action == ACTION_ENUMERATE && g_str_equal(call->info->name, "getdents64"))
        likeness_list(call, file);
    else if (action == ACTION_PROBE && broker_duty(call, operands) != DUTY_ALWAYS)
        serve_formless_probe(call, file);
}
