#include "sandbox/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "policy/policy.h"
#include "report/error.h"
#include "sandbox/descriptor.h"

#define FS(name) LANDLOCK_ACCESS_FS_##name

enum {
    FS_ALL_OF_ABI_2 = (1 << 14) - 1,
    FS_TRUNCATE = 1 << 14,
    FS_IOCTL_DEVICE = 1 << 15,
    FS_FOR_FILES = FS(EXECUTE) | FS(READ_FILE) | FS(WRITE_FILE) | FS_TRUNCATE | FS_IOCTL_DEVICE,
    NET_TCP = 3,
    SCOPE_ABSTRACT_SOCKETS = 1 << 0,
    SCOPE_SIGNALS = 1 << 1,
};

/* An older kernel takes the longer structure, as long as the rest of it is zero. */
typedef struct {
    uint64_t files;
    uint64_t network;
    uint64_t scopes;
} Handled;

static int create_ruleset(Handled handled)
{
    return (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
}

int landlock_find_abi(WeirError **error)
{
    int abi = (int)syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
    const char *cap = getenv("WEIR_LANDLOCK_ABI");

    if (abi < 0)
        return error_set(error, WEIR_STEP_SET_UP, NULL, errno, "cannot confine the command: %s",
                         errno == EOPNOTSUPP
                             ? "Landlock is turned off (see the kernel's lsm= option), or this is "
                               "inside weir"
                             : "the kernel or the container does not offer Landlock");
    if (cap && *cap)
        abi = MIN(abi, (int)strtol(cap, NULL, 10));
    if (abi < LANDLOCK_LEAST)
        return error_set(error, WEIR_STEP_SET_UP, NULL, 0,
                         "cannot confine the command: Landlock has ABI %d, and weir needs %d "
                         "(Linux 5.19)",
                         abi, LANDLOCK_LEAST);
    return abi;
}

static uint64_t handled_files(int abi)
{
    return FS_ALL_OF_ABI_2 | (abi >= LANDLOCK_TRUNCATES ? FS_TRUNCATE : 0) |
           (abi >= LANDLOCK_KNOWS_DEVICES ? FS_IOCTL_DEVICE : 0);
}

int landlock_new_ruleset(int abi, bool with_network)
{
    Handled handled = {.files = handled_files(abi)};

    if (abi >= LANDLOCK_KNOWS_TCP && !with_network)
        handled.network = NET_TCP;
    if (abi >= LANDLOCK_SCOPES)
        handled.scopes = SCOPE_SIGNALS | (with_network ? 0 : SCOPE_ABSTRACT_SOCKETS);
    return create_ruleset(handled);
}

static int add_rule(int ruleset, int pin, uint64_t access)
{
    struct landlock_path_beneath_attr rule = {access, pin};

    return access
               ? (int)syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0)
               : 0;
}

int landlock_allow(int abi, int ruleset, int pin, bool is_directory, unsigned rights)
{
    static const struct {
        unsigned right;
        uint64_t access;
    } meanings[] = {
        {WEIR_RIGHT_READ, FS(READ_FILE) | FS_IOCTL_DEVICE},
        {WEIR_RIGHT_LIST, FS(READ_DIR)},
        {WEIR_RIGHT_EXECUTE, FS(EXECUTE)},
        {RIGHT_WRITE_CONTENT, FS(WRITE_FILE) | FS_TRUNCATE | FS_IOCTL_DEVICE},
        {WEIR_RIGHT_WRITE, FS(MAKE_REG) | FS(MAKE_FIFO) | FS(MAKE_SOCK) | FS(REMOVE_FILE) |
                               FS(REMOVE_DIR) | FS(REFER)},
        {WEIR_RIGHT_MAKE_DIRECTORY, FS(MAKE_DIR)},
        {WEIR_RIGHT_MAKE_LINK, FS(MAKE_SYM)},
    };
    uint64_t access = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(meanings); i++) {
        if (rights & meanings[i].right)
            access |= meanings[i].access;
    }
    return add_rule(ruleset, pin,
                    access & handled_files(abi) & (is_directory ? ~0U : FS_FOR_FILES));
}

int landlock_enter(int ruleset)
{
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return -1;
    return (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}

static int enter_with_one_rule(uint64_t handled, int pin, uint64_t access)
{
    AUTO_CLOSE int ruleset = create_ruleset((Handled){.files = handled});

    return ruleset < 0 || add_rule(ruleset, pin, access) < 0 ? -1 : landlock_enter(ruleset);
}

int landlock_enter_outer(void)
{
    AUTO_CLOSE int root = open("/", O_PATH | O_CLOEXEC);

    /* REFER is refused wherever it is not granted, handled or not. */
    return enter_with_one_rule(FS(MAKE_BLOCK) | FS(MAKE_CHAR) | FS(REFER), root, FS(REFER));
}

int landlock_enter_for_bind(int directory)
{
    return enter_with_one_rule(FS(MAKE_SOCK), directory, FS(MAKE_SOCK));
}
