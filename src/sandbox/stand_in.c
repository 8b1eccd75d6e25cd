#include "sandbox/stand_in.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/user.h>

#include "sandbox/descriptor.h"
#include "sandbox/memory.h"
#include "sandbox/procfs.h"

#define OWN_ENTRIES "/proc/self/"

static const Engine *the_engine;

static void clear_stand_in(void *data)
{
    StandIn *stand_in = data;

    close_fd(&stand_in->program);
    g_free(stand_in->spelling);
    g_ptr_array_unref(stand_in->interpreters);
}

StandIn *stand_in_new(void)
{
    StandIn *stand_in = g_atomic_rc_box_new(StandIn);

    *stand_in = (StandIn){.program = -1, .interpreters = g_ptr_array_new_with_free_func(g_free)};
    return stand_in;
}

void stand_in_release(StandIn *stand_in)
{
    g_atomic_rc_box_release_full(stand_in, clear_stand_in);
}

void stand_in_set_engine(const Engine *engine)
{
    the_engine = engine;
}

void stand_in_answer(Call *call, const Lookup *lookup, const Resolved *file)
{
    StandIn *stand_in = call->next.stand_in;
    int failure = stand_in ? stand_in->failure : file->error ? file->error : EACCES;

    if (!failure && (stand_in->program < 0 || the_engine->files[stand_in->abi] < 0))
        failure = ENOEXEC;
    if (failure) {
        call_answer(call, -failure);
        return;
    }
    if (lookup->directory == AT_FDCWD || *lookup->path == '/')
        stand_in->spelling = g_strdup(lookup->path);
    else
        stand_in->spelling = g_strdup_printf("/dev/fd/%d%s%s", lookup->directory,
                                             *lookup->path ? "/" : "", lookup->path);
    call_answer_descriptor(
        call, (int)result_of(fcntl(the_engine->files[stand_in->abi], F_DUPFD_CLOEXEC, 0)), true);
}

bool stand_in_is_executed(Call *call)
{
    const StandIn *stand_in = call->task->next.stand_in;
    char route[sizeof OWN_ENTRIES "fd/2147483647"];
    if (!stand_in || !stand_in->spelling || !call->info || call->info->action != ACTION_EXECUTE ||
        call_read_string(call, *call_find(call, ARG_PATH), route, sizeof route) != 0 ||
        !g_str_has_prefix(route, OWN_ENTRIES "fd/"))
        return false;

    AUTO_CLOSE int pin = procfs_open(call->view.tid, route + strlen(OWN_ENTRIES), O_PATH);
    struct stat named;
    struct stat own;
    if (fstat(pin, &named) < 0 || fstat(the_engine->files[stand_in->abi], &own) < 0 ||
        named.st_dev != own.st_dev || named.st_ino != own.st_ino)
        return false;
    call->next = call->task->next;
    call->task->next = (NextImage){0};
    return true;
}

/* The words that take the place of the first argument; none unless it is a script. */
static GStrv leading_words(const StandIn *stand_in)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();

    for (guint i = 0; i < stand_in->interpreters->len; i++)
        g_strv_builder_add(words, stand_in->interpreters->pdata[i]);
    if (stand_in->interpreters->len)
        g_strv_builder_add(words, stand_in->spelling);
    return g_strv_builder_end(words);
}

GStrv stand_in_arguments(const StandIn *stand_in, char **given)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_auto(GStrv) leading = leading_words(stand_in);

    g_strv_builder_addv(words, (const char **)leading);
    g_strv_builder_addv(words, (const char **)given + (*leading && *given));
    return g_strv_builder_end(words);
}

int stand_in_push_arguments(const StandIn *stand_in, pid_t tid)
{
    g_auto(GStrv) leading = leading_words(stand_in);
    size_t word = stand_in->abi == ABI_I386 ? sizeof(uint32_t) : sizeof(uint64_t);
    size_t added = g_strv_length(leading);
    struct user_regs_struct registers;
    uint64_t count = 0;
    if (!added)
        return 0;
    if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) < 0)
        return errno;

    /* The stack has the count and then the pointers. Nothing uses what lies below it. */
    int failure = memory_read(tid, registers.rsp, &count, word);
    uint64_t top = registers.rsp - (added - 1) * word;
    uint64_t text = top;
    for (size_t i = 0; !failure && i < added; i++) {
        size_t size = strlen(leading[i]) + 1;
        text -= size;
        failure = memory_write(tid, text, leading[i], size)
                      ?: memory_write(tid, top + (i + 1) * word, &text, word);
    }
    count += added - 1;
    registers.rsp = top;
    if (!failure)
        failure = memory_write(tid, top, &count, word);
    return failure || ptrace(PTRACE_SETREGS, tid, NULL, &registers) == 0 ? failure : errno;
}
