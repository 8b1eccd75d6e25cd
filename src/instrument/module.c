#include "instrument/module.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "instrument/libdw.h"
#include "instrument/spans.h"
#include "sandbox/descriptor.h"

#define DEBUG_FOLDER "/usr/lib/debug"

typedef struct {
    Span span;
    const char *name;
} Symbol;

struct Module {
    Elf *elf;
    Elf *debug;      /* or NULL */
    GArray *symbols; /* these three are made on first use */
    GArray *imports;
    Lines *lines;
    bool looked_for_lines;
};

/* The program names the path. Merely opening a FIFO or a device could block, or act on it. */
static int open_regular_file(const char *path)
{
    AUTO_CLOSE int handle = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;

    g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", handle);
    return open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static Elf *open_elf(const char *path)
{
    AUTO_CLOSE int file = open_regular_file(path);
    Elf *elf = file < 0 ? NULL : libdw.elf_begin(file, ELF_C_READ_MMAP, NULL);

    if (elf)
        libdw.elf_cntl(elf, ELF_C_FDDONE);
    return elf;
}

/* In hexadecimal; empty if there is none. */
static char *build_id(Elf *elf)
{
    const void *bytes;
    ssize_t length = libdw.dwelf_elf_gnu_build_id(elf, &bytes);
    GString *digits = g_string_new(NULL);

    for (ssize_t i = 0; i < length; i++)
        g_string_append_printf(digits, "%02x", ((const uint8_t *)bytes)[i]);
    return g_string_free(digits, false);
}

/* Where gdb looks on disk. A file of another build would give wrong lines. */
static Elf *open_debug_file(Elf *elf, const char *path)
{
    g_autofree char *id = build_id(elf);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GPtrArray) places = g_ptr_array_new_with_free_func(g_free);
    GElf_Word checksum;
    const char *link = libdw.dwelf_elf_gnu_debuglink(elf, &checksum);

    if (*id)
        g_ptr_array_add(places,
                        g_strdup_printf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id, id + 2));
    if (link) {
        g_ptr_array_add(places, g_build_filename(folder, link, NULL));
        g_ptr_array_add(places, g_build_filename(folder, ".debug", link, NULL));
        g_ptr_array_add(places, g_build_filename(DEBUG_FOLDER, folder, link, NULL));
    }
    for (guint i = 0; i < places->len; i++) {
        Elf *debug = g_str_equal(places->pdata[i], path) ? NULL : open_elf(places->pdata[i]);
        g_autofree char *its_id = debug ? build_id(debug) : NULL;
        if (g_strcmp0(id, its_id) == 0)
            return debug;
        libdw.elf_end(debug);
    }
    return NULL;
}

Module *module_open(const char *path)
{
    Elf *elf = g_path_is_absolute(path) ? open_elf(path) : NULL;
    GElf_Phdr segment;
    if (!elf || !libdw.gelf_getphdr(elf, 0, &segment)) {
        libdw.elf_end(elf);
        return NULL;
    }

    Module *module = g_new(Module, 1);
    *module = (Module){.elf = elf, .debug = open_debug_file(elf, path)};
    return module;
}

void module_free(Module *module)
{
    if (!module)
        return;
    g_clear_pointer(&module->lines, lines_free);
    g_clear_pointer(&module->symbols, g_array_unref);
    g_clear_pointer(&module->imports, g_array_unref);
    libdw.elf_end(module->debug);
    libdw.elf_end(module->elf);
    g_free(module);
}

Elf *module_file(const Module *module)
{
    return module->elf;
}

Elf *module_debug_file(const Module *module)
{
    return module->debug ? module->debug : module->elf;
}

bool module_address(const Module *module, uint64_t offset, uint64_t *address)
{
    GElf_Phdr segment;

    for (int i = 0; libdw.gelf_getphdr(module->elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && offset >= segment.p_offset &&
            offset - segment.p_offset < segment.p_filesz) {
            *address = segment.p_vaddr + (offset - segment.p_offset);
            return true;
        }
    }
    return false;
}

static void add_table(GArray *symbols, Elf *elf, Elf_Scn *section, size_t strings)
{
    Elf_Data *data = libdw.elf_getdata(section, NULL);
    GElf_Sym entry;

    for (int i = 0; libdw.gelf_getsym(data, i, &entry); i++) {
        int type = GELF_ST_TYPE(entry.st_info);
        if ((type != STT_FUNC && type != STT_GNU_IFUNC) || !entry.st_size)
            continue;

        Symbol symbol = {{entry.st_value, entry.st_value + entry.st_size},
                         libdw.elf_strptr(elf, strings, entry.st_name)};
        if (symbol.name && *symbol.name && entry.st_shndx != SHN_UNDEF)
            g_array_append_val(symbols, symbol);
    }
}

static void add_symbols(GArray *symbols, Elf *elf)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = libdw.elf_nextscn(elf, section));) {
        if (libdw.gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            add_table(symbols, elf, section, header.sh_link);
    }
}

/* The plainest name for an address comes last, to be found: write, rather than __libc_write. */
static int compare_symbols(const void *left, const void *right)
{
    const Symbol *a = left;
    const Symbol *b = right;
    int order = span_compare(a, b);

    if (!order)
        order = (int)strspn(b->name, "_") - (int)strspn(a->name, "_");
    return order ? order : (int)strlen(b->name) - (int)strlen(a->name);
}

const char *module_symbol_start(Module *module, uint64_t address, uint64_t *start)
{
    if (!module->symbols) {
        module->symbols = g_array_new(false, false, sizeof(Symbol));
        add_symbols(module->symbols, module->elf);
        add_symbols(module->symbols, module->debug);
        g_array_sort(module->symbols, compare_symbols);
    }

    const Symbol *symbol = span_find(module->symbols, address);
    *start = symbol ? symbol->span.start : address;
    return symbol ? symbol->name : NULL;
}

const char *module_symbol(Module *module, uint64_t address)
{
    return module_symbol_start(module, address, &(uint64_t){0});
}

static void add_imports(GArray *imports, Elf *elf, Elf_Scn *relocations, Elf_Scn *symbols)
{
    Elf_Data *data = libdw.elf_getdata(relocations, NULL);
    Elf_Data *table = libdw.elf_getdata(symbols, NULL);
    GElf_Shdr header;
    GElf_Rela entry;
    GElf_Sym named;
    if (!libdw.gelf_getshdr(symbols, &header))
        return;

    for (int i = 0; libdw.gelf_getrela(data, i, &entry); i++) {
        if (!libdw.gelf_getsym(table, (int)GELF_R_SYM(entry.r_info), &named))
            continue;
        Symbol import = {{entry.r_offset, entry.r_offset + 1},
                         libdw.elf_strptr(elf, header.sh_link, named.st_name)};
        if (import.name && *import.name)
            g_array_append_val(imports, import);
    }
}

const char *module_import(Module *module, uint64_t address)
{
    Elf *elf = module->elf;
    GElf_Shdr header;

    if (!module->imports) {
        module->imports = g_array_new(false, false, sizeof(Symbol));
        for (Elf_Scn *section = NULL; (section = libdw.elf_nextscn(elf, section));) {
            if (libdw.gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
                add_imports(module->imports, elf, section, libdw.elf_getscn(elf, header.sh_link));
        }
        g_array_sort(module->imports, span_compare);
    }

    const Symbol *import = span_find(module->imports, address);
    return import ? import->name : NULL;
}

Lines *module_lines(Module *module)
{
    if (!module->looked_for_lines) {
        module->looked_for_lines = true;
        module->lines = module->debug ? lines_new(module->debug) : NULL;
        if (!module->lines)
            module->lines = lines_new(module->elf);
    }
    return module->lines;
}
