#include "sandbox/exec.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/xattr.h>

#include "report/report.h"
#include "sandbox/descriptor.h"
#include "sandbox/procfs.h"
#include "sandbox/stand_in.h"
#include "sandbox/touch.h"

/* The kernel's own limits. */
enum { HEAD_BYTES = 256, MOST_INTERPRETERS = 5 };

typedef union {
    char text[HEAD_BYTES + 1];
    Elf32_Ehdr elf32;
    Elf64_Ehdr elf64;
} Head;

static char *script_interpreter(const Head *head)
{
    const char *name = head->text + 2 + strspn(head->text + 2, " \t");

    return g_strndup(name, strcspn(name, " \t\n"));
}

static bool read_segment_header(int fd, const Head *head, unsigned index, Elf64_Phdr *header)
{
    if (head->text[EI_CLASS] == ELFCLASS64)
        return pread(fd, header, sizeof *header,
                     (off_t)(head->elf64.e_phoff + index * sizeof *header)) == sizeof *header;

    Elf32_Phdr narrow;
    if (pread(fd, &narrow, sizeof narrow, (off_t)(head->elf32.e_phoff + index * sizeof narrow)) !=
        sizeof narrow)
        return false;
    *header = (Elf64_Phdr){
        .p_type = narrow.p_type, .p_offset = narrow.p_offset, .p_filesz = narrow.p_filesz};
    return true;
}

static char *elf_loader(int fd, const Head *head)
{
    unsigned count = head->text[EI_CLASS] == ELFCLASS64 ? head->elf64.e_phnum : head->elf32.e_phnum;
    Elf64_Phdr header;
    char path[PATH_MAX];

    for (unsigned i = 0; i < count && read_segment_header(fd, head, i, &header); i++) {
        if (header.p_type != PT_INTERP)
            continue;
        ssize_t length = pread(fd, path, MIN(header.p_filesz, sizeof path), (off_t)header.p_offset);
        return length > 0 ? g_strndup(path, length) : NULL;
    }
    return NULL;
}

/* A status field such as Uid lists the real id, then the effective one. */
static uint64_t effective_id(const GString *status, const char *key)
{
    char *rest = (char *)procfs_field(status, key);

    if (!rest)
        return 0;
    g_ascii_strtoull(rest, &rest, 10);
    return g_ascii_strtoull(rest, NULL, 10);
}

static bool has_file_capabilities(int fd)
{
    return fgetxattr(fd, "security.capability", NULL, 0) > 0;
}

static bool would_gain_privilege(const Call *call, int fd, const struct stat *file)
{
    bool sets_user = file->st_mode & S_ISUID;
    bool sets_group = file->st_mode & S_ISGID && file->st_mode & S_IXGRP;
    bool has_capabilities = has_file_capabilities(fd);
    if (!sets_user && !sets_group && !has_capabilities)
        return false;
    /* Root has given up its capabilities, and bare this would bring them all. */
    if (call->confinement->privileged && sets_user)
        return true;

    g_autoptr(GString) status = procfs_read(call->view.tid, "status");
    uint64_t user = effective_id(status, "Uid");
    if (sets_user && file->st_uid != user)
        return true;
    return user != 0 &&
           (has_capabilities || (sets_group && file->st_gid != effective_id(status, "Gid")));
}

static bool is_runnable(const Resolved *file)
{
    return S_ISREG(file->status.st_mode) && file->status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH);
}

static bool resolve_helper(Call *call, const char *path, Resolved *helper)
{
    return path && *path &&
           touch_resolve(call, &(Lookup){.directory = AT_FDCWD, .path = path}, helper);
}

/* What follows the interpreter on its line is one argument. */
static void note_interpreter(StandIn *stand_in, const Head *head, const char *interpreter)
{
    const char *rest = strstr(head->text + 2, interpreter) + strlen(interpreter);
    g_autofree char *argument = g_strstrip(g_strndup(rest, strcspn(rest, "\n")));

    if (*argument)
        g_ptr_array_insert(stand_in->interpreters, 0, g_steal_pointer(&argument));
    g_ptr_array_insert(stand_in->interpreters, 0, g_strdup(interpreter));
}

static void note_program(StandIn *stand_in, const Head *head, int fd)
{
    bool is_narrow = head->text[EI_CLASS] == ELFCLASS32;

    stand_in->abi = is_narrow ? ABI_I386 : ABI_X86_64;
    if (g_str_has_prefix(head->text, ELFMAG) &&
        head->elf64.e_machine == (is_narrow ? EM_386 : EM_X86_64))
        stand_in->program = fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static void note_obstacle(StandIn *stand_in, const Resolved *file)
{
    if (!stand_in)
        return;
    if (file->error)
        stand_in->failure = file->error;
    else if (!is_runnable(file) || faccessat(file->at, file->name, X_OK, AT_EMPTY_PATH) < 0)
        stand_in->failure = EACCES;
}

static void touch_program(Call *call, const Resolved *file, int depth)
{
    NextImage *next = &call->next;

    touch_object(call, file, WEIR_ACCESS_EXECUTE, WEIR_RIGHT_EXECUTE);
    note_obstacle(next->stand_in, file);
    if (call->answer != ANSWER_CONTINUE || !is_runnable(file) || depth > MOST_INTERPRETERS)
        return;
    g_free(next->path);
    next->path = g_strdup(path_below_root(call->view.root, file->path->str));

    AUTO_CLOSE int pin = resolved_pin(file);
    AUTO_CLOSE int fd = procfs_reopen(pin, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    Head head = {0};
    bool is_script = pread(fd, head.text, HEAD_BYTES, 0) > 0 && g_str_has_prefix(head.text, "#!");
    g_auto(Resolved) helper = RESOLVED_INIT;

    if (is_script) {
        g_autofree char *interpreter = script_interpreter(&head);
        if (!next->script)
            next->script = g_strdup(next->path);
        if (next->stand_in)
            note_interpreter(next->stand_in, &head, interpreter);
        if (resolve_helper(call, interpreter, &helper))
            touch_program(call, &helper, depth + 1);
        return;
    }

    g_autofree char *loader = g_str_has_prefix(head.text, ELFMAG) ? elf_loader(fd, &head) : NULL;
    if (resolve_helper(call, loader, &helper)) {
        touch_object(call, &helper, WEIR_ACCESS_EXECUTE, WEIR_RIGHT_EXECUTE);
        note_obstacle(next->stand_in, &helper);
    }
    if (next->stand_in)
        note_program(next->stand_in, &head, fd);
    /* With its bounding set emptied, the exec itself may fail, and would leave no trace. */
    if (call->confinement->privileged && has_file_capabilities(fd))
        record_withheld_capabilities(call->recorder, file->path->str);
    else
        next->privileged = would_gain_privilege(call, fd, &file->status);
}

void exec_touch(Call *call, const char *spelling, const Resolved *file)
{
    call->next.name = g_strdup(basename(spelling));
    call->next.stand_in = call->view.root ? stand_in_new() : NULL;
    touch_program(call, file, 0);
}
