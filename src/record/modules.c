#include "record/modules.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>

#include "instrument/libdw.h"
#include "instrument/module.h"
#include "instrument/spans.h"
#include "sandbox/descriptor.h"

#define MOST_MAPPINGS 65535

enum { SAMPLE_BYTES = 64, COPY_BYTES = 64 * 1024, MOST_OPEN_FILES = 4096 };

typedef struct {
    Mapping mapping;
    bool was_looked_for;
    Module *file;  /* or NULL */
    uint64_t bias; /* from the file's own addresses to the process's */
} Mapped;

typedef struct {
    Span span;
    Mapped *mapped;
} Present;

struct Modules {
    Code *code;
    Recording *recording;
    GPtrArray *all; /* of Mapped */
    GHashTable *by_description;
    GArray *present;
    GHashTable *names; /* a symbol's own string to a printable one */
    unsigned open_files;
};

static void free_mapped(void *data)
{
    Mapped *mapped = data;

    module_free(mapped->file);
    g_free(mapped->mapping.path);
    g_free(mapped->mapping.name);
    g_free(mapped);
}

Modules *modules_new(Code *code, Recording *recording)
{
    Modules *modules = g_new(Modules, 1);

    *modules = (Modules){
        .code = code,
        .recording = recording,
        .all = g_ptr_array_new_with_free_func(free_mapped),
        .by_description = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .present = g_array_new(false, false, sizeof(Present)),
        .names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
    };
    return modules;
}

void modules_free(Modules *modules)
{
    g_hash_table_unref(modules->names);
    g_array_unref(modules->present);
    g_hash_table_unref(modules->by_description);
    g_ptr_array_unref(modules->all);
    g_free(modules);
}

static void make_present(GArray *present, Present added)
{
    const Present *each = (const Present *)present->data;
    guint end = present->len;

    while (end > 0 && each[end - 1].span.start >= added.span.end)
        end--;
    guint first = end;
    while (first > 0 && each[first - 1].span.end > added.span.start)
        first--;
    if (first < end)
        g_array_remove_range(present, first, end - first);
    g_array_insert_val(present, first, added);
}

const char *modules_add(Modules *modules, uint64_t base, uint64_t size, const char *path)
{
    if (base + size <= base)
        return NULL;

    g_autofree char *key = g_strdup_printf("%" PRIx64 " %" PRIx64 " %s", base, size, path);
    Mapped *mapped = g_hash_table_lookup(modules->by_description, key);
    if (!mapped && modules->all->len == MOST_MAPPINGS)
        return "there are more than " G_STRINGIFY(MOST_MAPPINGS) " different IMAGEs";
    if (!mapped) {
        mapped = g_new0(Mapped, 1);
        mapped->mapping = (Mapping){base, base + size, g_strdup(path),
                                    weir_printable(basename(path)), modules->all->len};
        g_ptr_array_add(modules->all, mapped);
        g_hash_table_insert(modules->by_description, g_steal_pointer(&key), mapped);
    }
    make_present(modules->present, (Present){{base, base + size}, mapped});
    return NULL;
}

static Mapped *find(const Modules *modules, uint64_t address)
{
    const Present *present = span_find(modules->present, address);

    return present ? present->mapped : NULL;
}

const Mapping *modules_find(const Modules *modules, uint64_t address)
{
    return (const Mapping *)find(modules, address);
}

/* The Griffin kernel logs a library while the loader still has all of its file mapped. */
static int copy_from_trace(const Code *code, const Mapping *mapping)
{
    Elf64_Ehdr head;
    uint64_t size = mapping->end - mapping->base;
    if (code_read(code, mapping->base, &head, sizeof head) < sizeof head ||
        memcmp(head.e_ident, ELFMAG, SELFMAG) != 0 || head.e_shoff >= size ||
        head.e_shoff + (uint64_t)head.e_shnum * head.e_shentsize != size)
        return -1;

    AUTO_CLOSE int copy = memfd_create("weir-module", MFD_CLOEXEC);
    g_autofree char *part = g_malloc(COPY_BYTES);
    for (uint64_t done = 0; done < size;) {
        size_t count = code_read(code, mapping->base + done, part, MIN(size - done, COPY_BYTES));
        if (!count || write(copy, part, count) != (ssize_t)count)
            return -1;
        done += count;
    }
    return steal_fd(&copy);
}

/* What this machine has at that path may be another build, whose names would mislead. */
static int open_if_same(const Code *code, const Mapping *mapping, uint64_t address)
{
    char traced[SAMPLE_BYTES];
    char own[SAMPLE_BYTES];
    size_t size = code_read(code, address, traced, sizeof traced);
    AUTO_CLOSE int file = recording_open_regular(open(mapping->path, O_PATH | O_CLOEXEC));

    bool is_same = size > 0 && file >= 0 &&
                   pread(file, own, size, (off_t)(address - mapping->base)) == (ssize_t)size &&
                   memcmp(traced, own, size) == 0;
    return is_same ? steal_fd(&file) : -1;
}

static void look_for_file(Modules *self, Mapped *mapped, uint64_t address)
{
    const Mapping *mapping = &mapped->mapping;
    AUTO_CLOSE int file =
        self->recording ? recording_open_mapped(self->recording, mapping->path, mapping->base) : -1;
    uint64_t lowest = 0;

    if (file < 0)
        file = open_if_same(self->code, mapping, address);
    if (file < 0)
        file = copy_from_trace(self->code, mapping);

    g_autofree char *route = g_strdup_printf("/proc/self/fd/%d", file);
    mapped->file = file >= 0 && libdw_load() ? module_open(route) : NULL;
    if (mapped->file)
        module_address(mapped->file, 0, &lowest);
    mapped->bias = mapping->base - lowest;
    mapped->was_looked_for = true;
    self->open_files += mapped->file != NULL;
}

static Mapped *find_with_file(Modules *self, uint64_t address)
{
    Mapped *mapped = find(self, address);

    if (mapped && !mapped->was_looked_for && self->open_files < MOST_OPEN_FILES &&
        code_inspect(self->code, address).size)
        look_for_file(self, mapped, address);
    return mapped;
}

static const char *printable_name(Modules *self, const char *symbol)
{
    char *name = g_hash_table_lookup(self->names, symbol);

    if (!name && symbol) {
        g_autofree char *unversioned = g_strndup(symbol, strcspn(symbol, "@"));
        g_autofree char *plain = demangle(unversioned);
        name = weir_printable(plain);
        g_hash_table_insert(self->names, (void *)symbol, name);
    }
    return name;
}

Function modules_function(Modules *modules, uint64_t address)
{
    const Mapped *mapped = find_with_file(modules, address);
    Function function = {.mapping = (const Mapping *)mapped, .start = address};

    if (mapped && mapped->file) {
        const char *symbol =
            module_symbol_start(mapped->file, address - mapped->bias, &function.start);
        function.name = printable_name(modules, symbol);
        function.start += mapped->bias;
    }
    return function;
}

const char *modules_import(Modules *modules, uint64_t jump)
{
    static const uint8_t through_nearby_word[] = {0xff, 0x25};
    struct __attribute__((packed)) {
        uint8_t opcode[sizeof through_nearby_word];
        int32_t distance;
    } tail;
    const Mapped *mapped = find_with_file(modules, jump);
    uint64_t next = jump + code_inspect(modules->code, jump).size;

    if (!mapped || !mapped->file || next - jump < sizeof tail ||
        code_read(modules->code, next - sizeof tail, &tail, sizeof tail) < sizeof tail ||
        memcmp(tail.opcode, through_nearby_word, sizeof tail.opcode) != 0)
        return NULL;
    return printable_name(modules,
                          module_import(mapped->file, next + tail.distance - mapped->bias));
}

void function_append_name(GString *out, const Function *function)
{
    const Mapping *mapping = function->mapping;

    if (function->name)
        g_string_append(out, function->name);
    else if (mapping)
        g_string_append_printf(out, "%s+0x%" PRIx64, mapping->name,
                               function->start - mapping->base);
    else
        g_string_append_printf(out, "0x%" PRIx64, function->start);
}

void modules_append_place(Modules *modules, GString *out, uint64_t address)
{
    Function function = modules_function(modules, address);

    function_append_name(out, &function);
    if (function.name)
        g_string_append_printf(out, "+0x%" PRIx64 " in %s", address - function.start,
                               function.mapping->name);
}
