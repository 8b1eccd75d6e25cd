#include "sandbox/observer_plant.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>

#include "report/embedded.h"
#include "sandbox/descriptor.h"
#include "sandbox/detour.h"
#include "sandbox/memory.h"
#include "sandbox/observer_calls.h"
#include "sandbox/observer_sites.h"
#include "sandbox/procfs.h"

enum { BOOT_BYTES = 128, MOST_SITES = 64, MOST_CODE_BYTES = 16 << 20 };

#define STACKS_BYTES G_STRINGIFY(OBSERVER_STACKS *OBSERVER_STACK_BYTES)

/* Maps room for the observer, and asks the supervisor for the rest with readlink(NULL, code). */
/* clang-format off */
__asm__(
    ".pushsection .rodata\n"
    "observer_boot:\n"
    "    xor %edi, %edi\n"
    "    mov $" STACKS_BYTES " + " G_STRINGIFY(OBSERVER_CODE_BYTES + OBSERVER_LOGS_BYTES) ", %esi\n"
    "    mov $3, %edx\n"       /* PROT_READ | PROT_WRITE */
    "    mov $0x24022, %r10d\n" /* MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK */
    "    mov $9, %eax\n"       /* mmap */
    "    syscall\n"
    "    test %rax, %rax\n"
    "    js 1f\n"
    "    lea " STACKS_BYTES "(%rax), %rdi\n"
    "    mov $" G_STRINGIFY(OBSERVER_CODE_BYTES) ", %esi\n"
    "    mov $5, %edx\n"  /* PROT_READ | PROT_EXEC */
    "    mov $10, %eax\n" /* mprotect */
    "    syscall\n"
    "    test %rax, %rax\n"
    "    js 1f\n"
    "    mov %rdi, %rsi\n"
    "    xor %edi, %edi\n"
    "    mov $89, %eax\n"
    "    syscall\n"
    "    movzwl (%rsi), %ecx\n" /* the header's start, if the code is there */
    "    jrcxz 1f\n"
    "    add %rsi, %rcx\n"
    "    jmp *%rcx\n"
    "1:  int3\n"
    ".org observer_boot + 128\n"
    ".popsection\n");
/* clang-format on */

extern const char observer_boot[BOOT_BYTES] __attribute__((visibility("hidden")));
extern const Embedded observer_files[];

/* A mapping of a library's code. */
typedef struct {
    uint64_t start;
    uint64_t end;
    const char *identity; /* the rest of its line in maps, up to the newline */
} Module;

const ObserverHeader *plant_header(void)
{
    static union {
        ObserverHeader header;
        char bytes[OBSERVER_CODE_BYTES];
    } image;

    if (!image.header.start) {
        memcpy(image.bytes, observer_files->text, MIN(observer_files->size, sizeof image));
        for (uint32_t number = 0; number < OBSERVER_CALL_NUMBERS; number++)
            image.header.shapes[number] = observer_shape(number);
    }
    return &image.header;
}

size_t plant_trampolines_offset(void)
{
    return (plant_header()->end / TRAMPOLINE_BYTES + 1) * (size_t)TRAMPOLINE_BYTES;
}

static bool is_loader(const char *name)
{
    return g_str_has_prefix(name, "ld-linux-x86-64.so") || g_str_has_prefix(name, "ld-2.") ||
           g_str_has_prefix(name, "ld-musl-x86_64.so") || g_str_equal(name, "libc.so");
}

static bool is_libc(const char *name)
{
    return g_str_equal(name, "libc.so.6") || g_str_has_prefix(name, "libc-2.");
}

/* Cuts maps into lines. */
static bool find_module(GString *maps, bool (*is_wanted)(const char *name), Module *module)
{
    char *rest = maps ? maps->str : NULL;

    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *slash = strrchr(line, '/');
        if (!slash || !is_wanted(slash + 1))
            continue;
        module->start = strtoull(line, &line, 16);
        module->end = strtoull(line + 1, &line, 16);
        module->identity = line;
        if (g_str_has_prefix(line, " r-xp ") && module->end - module->start <= MOST_CODE_BYTES)
            return true;
    }
    return false;
}

/* Each library is searched once. */
static const GArray *sites_of(pid_t pid, const Module *module)
{
    static GHashTable *known;

    if (!known)
        known = g_hash_table_new(g_str_hash, g_str_equal);

    GArray *sites = g_hash_table_lookup(known, module->identity);
    if (sites)
        return sites;

    enum { PIECE = 64 * 1024, OVERLAP = MOST_LEAD_BYTES + SYSCALL_BYTES };
    g_autofree uint8_t *code = g_malloc(PIECE);
    sites = g_array_new(false, false, sizeof(Site));
    for (uint64_t at = module->start; at + OVERLAP < module->end; at += PIECE - OVERLAP) {
        size_t size = MIN(PIECE, module->end - at);
        if (memory_read(pid, at, code, size)) {
            g_array_unref(sites);
            return NULL;
        }

        g_autoptr(GArray) found = sites_find(code, size);
        for (guint i = 0; i < found->len; i++)
            g_array_index(found, Site, i).offset += at - module->start;
        g_array_append_vals(sites, found->data, MIN(found->len, MOST_SITES - sites->len));
    }
    g_hash_table_insert(known, g_strdup(module->identity), sites);
    return sites;
}

/* A file may have been rewritten, or a process may have changed its own copy. */
static bool are_unchanged(pid_t pid, uint64_t start, const GArray *sites)
{
    uint8_t found[MOST_SITES][MOST_LEAD_BYTES + SYSCALL_BYTES];
    struct iovec local[MOST_SITES];
    struct iovec remote[MOST_SITES];
    ssize_t total = 0;

    for (guint i = 0; i < sites->len; i++) {
        const Site *site = &g_array_index(sites, Site, i);
        local[i] = (struct iovec){found[i], site->length + SYSCALL_BYTES};
        remote[i] = (struct iovec){GSIZE_TO_POINTER(start + site->offset), local[i].iov_len};
        total += (ssize_t)local[i].iov_len;
    }
    if (process_vm_readv(pid, local, sites->len, remote, sites->len, 0) != total)
        return false;
    for (guint i = 0; i < sites->len; i++) {
        const Site *site = &g_array_index(sites, Site, i);
        if (memcmp(found[i], site->lead, site->length) != 0 ||
            memcmp(found[i] + site->length, "\x0f\x05", SYSCALL_BYTES) != 0)
            return false;
    }
    return true;
}

static bool put(int memory, uint64_t address, const void *bytes, size_t size)
{
    return pwrite(memory, bytes, size, (off_t)address) == (ssize_t)size;
}

static void redirect(Process *process, int memory, uint64_t start, const GArray *sites)
{
    Observed *observed = &process->observed;
    uint8_t trampolines[MOST_SITES][TRAMPOLINE_BYTES];
    Redirection made[MOST_SITES];
    uint64_t first = observed->code + observed->code_used;
    size_t count = MIN(sites->len, (OBSERVER_CODE_BYTES - observed->code_used) / TRAMPOLINE_BYTES);
    for (size_t i = 0; i < count; i++) {
        const Site *site = &g_array_index(sites, Site, i);
        if (!sites_redirect(site, start + site->offset, first + i * TRAMPOLINE_BYTES,
                            observed->code + plant_header()->enter, &made[i]))
            return;
        memcpy(trampolines[i], made[i].trampoline, TRAMPOLINE_BYTES);
    }
    if (!put(memory, first, trampolines, count * TRAMPOLINE_BYTES))
        return;
    observed->code_used += count * TRAMPOLINE_BYTES;
    for (size_t i = 0; i < count; i++)
        put(memory, start + g_array_index(sites, Site, i).offset, made[i].jump, JUMP_BYTES);
}

/* It will be dropped, and any redirection on it would go too. The sites are in order. */
static uint64_t page_without_sites(const Module *module, const GArray *sites)
{
    uint64_t offset = 0;

    for (guint i = 0; i < sites->len; i++) {
        const Site *site = &g_array_index(sites, Site, i);
        if (site->offset < offset + PAGE_SIZE)
            offset = ((site->offset + site->length + SYSCALL_BYTES) & PAGE_MASK) + PAGE_SIZE;
    }
    return module->start + offset;
}

static bool jump(pid_t pid, uint64_t address)
{
    return ptrace(PTRACE_POKEUSER, pid, offsetof(struct user, regs.rip), address) == 0;
}

void plant_begin(Process *process)
{
    pid_t pid = process->record.pid;
    Observed *observed = &process->observed;
    g_autoptr(GString) maps = procfs_read(pid, "maps");
    Module loader;
    Start start;

    if (!find_module(maps, is_loader, &loader) || detour_read_start(pid, &start) ||
        start.abi != ABI_X86_64 || start.entry < loader.start || start.entry >= loader.end)
        return;

    AUTO_CLOSE int memory = procfs_open(pid, "mem", O_RDWR);
    observed->entry = start.entry;
    observed->loader_start = loader.start;
    observed->loader_end = loader.end;
    observed->loader_sites = sites_of(pid, &loader);
    if (!observed->loader_sites ||
        (observed->boot_page = page_without_sites(&loader, observed->loader_sites)) >= loader.end)
        return;

    char *covered = g_malloc(BOOT_BYTES);
    if (pread(memory, covered, BOOT_BYTES, (off_t)observed->boot_page) == BOOT_BYTES &&
        put(memory, observed->boot_page, observer_boot, BOOT_BYTES) &&
        jump(pid, observed->boot_page))
        observed->covered = g_steal_pointer(&covered);
    g_free(covered);
}

bool plant_is_booting(const Process *process, uint64_t instruction_pointer)
{
    const Observed *observed = &process->observed;

    return observed->boot_page && instruction_pointer - observed->boot_page < BOOT_BYTES;
}

bool plant_install(Process *process, uint64_t code)
{
    Observed *observed = &process->observed;

    /* A signal may make it ask again. */
    if (!observed->covered)
        return observed->code != 0;

    AUTO_CLOSE int memory = procfs_open(process->record.pid, "mem", O_RDWR);
    size_t size = plant_trampolines_offset();
    g_autofree ObserverHeader *image = g_memdup2(plant_header(), size);
    image->last_frame = code - (uint64_t)(OBSERVER_STACKS - 1) * OBSERVER_STACK_BYTES - FRAME_BYTES;
    image->boot_page = observed->boot_page;
    image->loader_entry = observed->entry;
    if (!put(memory, code, image, size))
        return false;
    observed->code = code;
    observed->code_used = size;
    g_clear_pointer(&observed->covered, g_free);
    if (are_unchanged(process->record.pid, observed->loader_start, observed->loader_sites))
        redirect(process, memory, observed->loader_start, observed->loader_sites);
    return true;
}

bool plant_take_failure(Process *process, int signal)
{
    Observed *observed = &process->observed;
    pid_t pid = process->record.pid;
    Start now;

    if (signal != SIGTRAP || !observed->covered || detour_read_start(pid, &now) ||
        !plant_is_booting(process, now.entry))
        return false;

    AUTO_CLOSE int memory = procfs_open(pid, "mem", O_RDWR);
    g_autofree char *covered = g_steal_pointer(&observed->covered);
    ptrace(PTRACE_POKEUSER, pid, offsetof(struct user, regs.rdx), 0);
    return put(memory, observed->boot_page, covered, BOOT_BYTES) && jump(pid, observed->entry);
}

/* Where the code would start if the call were at one of these sites, or 0. */
static uint64_t start_from_call(const GArray *sites, uint64_t after_call)
{
    for (guint i = 0; sites && i < sites->len; i++) {
        const Site *site = &g_array_index(sites, Site, i);
        uint64_t start = after_call - SYSCALL_BYTES - site->length - site->offset;
        if (start % PAGE_SIZE == 0)
            return start;
    }
    return 0;
}

void plant_redirect_libc(Process *process, uint64_t after_call)
{
    /* Mostly it is the libc of the process before, which spares a reading of the maps. */
    static const GArray *sites;
    pid_t pid = process->record.pid;
    Module libc = {.start = after_call ? start_from_call(sites, after_call) : 0};

    if (!libc.start || !are_unchanged(pid, libc.start, sites)) {
        g_autoptr(GString) maps = procfs_read(pid, "maps");
        if (!find_module(maps, is_libc, &libc) || !(sites = sites_of(pid, &libc)) ||
            !are_unchanged(pid, libc.start, sites))
            return;
    }

    AUTO_CLOSE int memory = procfs_open(pid, "mem", O_RDWR);
    redirect(process, memory, libc.start, sites);
}

bool plant_is_working(const Task *task)
{
    enum { BYTES = offsetof(ObserverHeader, last_frame) };
    char found[BYTES];

    return memory_read(task->tid, task->process->observed.code, found, BYTES) == 0 &&
           memcmp(found, plant_header(), BYTES) == 0;
}

bool plant_switch_off(const Task *task)
{
    AUTO_CLOSE int memory = procfs_open(task->tid, "mem", O_RDWR);
    uint64_t flag = task->process->observed.code + offsetof(ObserverHeader, is_off);

    return memory >= 0 && (!plant_is_working(task) || put(memory, flag, "\1", 1));
}
