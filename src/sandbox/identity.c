/* Raw calls throughout, because libc's would change every thread. */
#include "sandbox/identity.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sandbox/procfs.h"

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

enum { REAL, EFFECTIVE, SAVED, FILE_SYSTEM, ID_KINDS };

static const uint64_t ID_CAPABILITIES = CAPABILITY(SETUID) | CAPABILITY(SETGID);

static uint64_t permitted;
static atomic_bool ids_vary;
static _Thread_local bool is_modest;
static _Thread_local bool is_borrowed;
static _Thread_local uint64_t borrowed_capabilities;

static bool set_capabilities(uint64_t effective, uint64_t kept)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct halves[] = {{effective & kept, kept, 0},
                                              {(effective & kept) >> 32, kept >> 32, 0}};

    return syscall(SYS_capset, &header, halves) == 0;
}

bool identity_init(void)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct halves[2] = {0};

    syscall(SYS_capget, &header, halves);
    permitted = halves[0].permitted | (uint64_t)halves[1].permitted << 32;
    return permitted != 0;
}

int identity_drop_capabilities(void)
{
    if (!permitted)
        return 0;

    /* This may fail, since no_new_privs already keeps an exec from regaining any. */
    for (int each = 0; ID_CAPABILITIES >> each & 1 || prctl(PR_CAPBSET_DROP, each) == 0; each++)
        continue;
    return set_capabilities(ID_CAPABILITIES, permitted & ID_CAPABILITIES) ? 0 : errno;
}

bool identity_is_initial(bool of_user, uint32_t id)
{
    /* A server's ids are the supervisor's until they vary, and then the answer does not matter. */
    return of_user ? id == getuid() && id == geteuid() : id == getgid() && id == getegid();
}

void identity_note_change(void)
{
    ids_vary = permitted != 0;
}

static GArray *read_ids(const GString *status, const char *key)
{
    GArray *ids = g_array_new(false, false, sizeof(uint32_t));
    char *rest = (char *)procfs_field(status, key);

    while (rest && g_ascii_isdigit(rest[strspn(rest, " \t")])) {
        uint32_t id = strtoul(rest, &rest, 10);
        g_array_append_val(ids, id);
    }
    return ids;
}

static bool take_groups(const GArray *groups)
{
    /* A user namespace may forbid setgroups, to the caller too. */
    return syscall(SYS_setgroups, groups->len, groups->data) == 0 ||
           (errno == EPERM && getgroups(0, NULL) == (int)groups->len);
}

/* The saved ids stay, and with them the way back. */
static bool take_ids(const GString *status, int for_files)
{
    g_autoptr(GArray) user_list = read_ids(status, "Uid");
    g_autoptr(GArray) group_list = read_ids(status, "Gid");
    g_autoptr(GArray) groups = read_ids(status, "Groups");
    if (user_list->len != ID_KINDS || group_list->len != ID_KINDS)
        return false;

    const uint32_t *user = (const uint32_t *)user_list->data;
    const uint32_t *group = (const uint32_t *)group_list->data;
    if (!take_groups(groups) || syscall(SYS_setresgid, group[REAL], group[EFFECTIVE], -1) < 0 ||
        syscall(SYS_setresuid, user[REAL], user[EFFECTIVE], -1) < 0 ||
        !set_capabilities(permitted, permitted))
        return false;
    syscall(SYS_setfsgid, group[for_files]);
    syscall(SYS_setfsuid, user[for_files]);
    return true;
}

bool identity_borrow(pid_t tid, bool real_ids)
{
    if (!permitted)
        return true;
    /* While every caller is as the command began, one setting serves for all of them. None of
     * these capabilities opens a file, and Landlock keeps ptrace to the tree. */
    if (!ids_vary) {
        is_modest =
            is_modest || set_capabilities(ID_CAPABILITIES | CAPABILITY(SYS_PTRACE), permitted);
        return is_modest;
    }

    set_capabilities(permitted, permitted);
    g_autoptr(GString) status = procfs_read(tid, "status");
    borrowed_capabilities = procfs_number(status, "CapEff", 16) & ID_CAPABILITIES;
    is_borrowed = true;
    return take_ids(status, real_ids ? REAL : FILE_SYSTEM) &&
           set_capabilities(borrowed_capabilities, permitted);
}

void identity_return(void)
{
    if (is_borrowed)
        set_capabilities(permitted, permitted);
    is_borrowed = false;
}

bool identity_raise(void)
{
    if (!is_borrowed)
        return false;
    is_borrowed = false;
    set_capabilities(CAPABILITY(DAC_READ_SEARCH) | CAPABILITY(DAC_OVERRIDE) |
                         CAPABILITY(SYS_PTRACE) | CAPABILITY(SYS_RESOURCE) | CAPABILITY(IPC_OWNER),
                     permitted);
    return true;
}

void identity_lower(const bool *raised)
{
    int saved = errno;

    if (*raised && !set_capabilities(borrowed_capabilities, permitted))
        abort(); /* which kills the tree, rather than act for it as root */
    is_borrowed |= *raised;
    errno = saved;
}
