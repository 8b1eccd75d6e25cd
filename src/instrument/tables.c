#include "instrument/tables.h"

#include <string.h>
#include <sys/user.h>

#include "instrument/libdw.h"

/* A wider gap is more than alignment, and may hold something without a name. */
enum { WIDEST_PADDING = 63 };

static const struct {
    RoutineKind kind;
    uint8_t format;
    const char *names;
} ROUTINES[] = {
    {ROUTINE_MALLOC, 0, "malloc"},
    {ROUTINE_CALLOC, 0, "calloc"},
    {ROUTINE_REALLOC, 0, "realloc"},
    {ROUTINE_FREE, 0, "free"},
    {ROUTINE_MEMALIGN, 0, "memalign aligned_alloc"},
    {ROUTINE_POSIX_MEMALIGN, 0, "posix_memalign"},
    {ROUTINE_VALLOC, 0, "valloc"},
    {ROUTINE_PVALLOC, 0, "pvalloc"},
    {ROUTINE_USABLE_SIZE, 0, "malloc_usable_size"},
    {ROUTINE_OTHER_STRING, 0, "memmem strcasestr"},
    {ROUTINE_MEMCPY, 0, "memcpy memmove mempcpy __memcpy_chk __memmove_chk __mempcpy_chk"},
    {ROUTINE_MEMSET, 0, "memset __memset_chk"},
    {ROUTINE_MEMCMP, 0, "memcmp bcmp __memcmpeq"},
    {ROUTINE_MEMCHR, 0, "memchr"},
    {ROUTINE_STRLEN, 0, "strlen strrchr"},
    {ROUTINE_STRNLEN, 0, "strnlen"},
    {ROUTINE_STRCHR, 0, "strchr strchrnul"},
    {ROUTINE_STRSPN, 0, "strspn"},
    {ROUTINE_STRCSPN, 0, "strcspn strpbrk"},
    {ROUTINE_STRCPY, 0, "strcpy stpcpy __strcpy_chk __stpcpy_chk"},
    {ROUTINE_STRNCPY, 0, "strncpy stpncpy __strncpy_chk"},
    {ROUTINE_STRCAT, 0, "strcat __strcat_chk"},
    {ROUTINE_STRNCAT, 0, "strncat __strncat_chk"},
    {ROUTINE_STRCMP, 0, "strcmp"},
    {ROUTINE_STRNCMP, 0, "strncmp"},
    {ROUTINE_STRCASECMP, 0, "strcasecmp"},
    {ROUTINE_STRNCASECMP, 0, "strncasecmp"},
    {ROUTINE_STRSTR, 0, "strstr"},
    {ROUTINE_PRINTF, 0, "printf vprintf warn warnx vwarn vwarnx"},
    {ROUTINE_PRINTF, 1,
     "fprintf vfprintf dprintf vdprintf asprintf vasprintf syslog vsyslog err errx verr verrx "
     "__printf_chk __vprintf_chk"},
    {ROUTINE_PRINTF, 2,
     "error __fprintf_chk __vfprintf_chk __dprintf_chk __vdprintf_chk __asprintf_chk "
     "__vasprintf_chk __syslog_chk __vsyslog_chk"},
    {ROUTINE_SPRINTF, 1, "sprintf vsprintf"},
    {ROUTINE_SPRINTF, 3, "__sprintf_chk __vsprintf_chk"},
    {ROUTINE_SNPRINTF, 2, "snprintf vsnprintf"},
    {ROUTINE_SNPRINTF, 4, "__snprintf_chk __vsnprintf_chk"},
    {ROUTINE_SCANF, 0, "scanf __isoc99_scanf __isoc23_scanf"},
    {ROUTINE_SCANF, 1,
     "sscanf fscanf __isoc99_sscanf __isoc99_fscanf __isoc23_sscanf __isoc23_fscanf"},
    {ROUTINE_FREAD, 0, "fread fread_unlocked"},
    {ROUTINE_FGETS, 0, "fgets fgets_unlocked gets"},
    {ROUTINE_STACK_CHECK_FAILED, 0, "__stack_chk_fail __stack_chk_fail_local"},
    {ROUTINE_FORTIFY_FAILED, 0, "__chk_fail"},
};

/* Others may be sets that the linker gathers, for a loop to walk through. */
static const char *const DATA_SECTIONS[] = {".data", ".bss", ".rodata", ".data.rel.ro", NULL};

typedef struct {
    GHashTable *known; /* from a name to one more than its row in ROUTINES */
    GArray *routines;
    GArray *globals;
    bool defines_libc;
    bool exports_functions;
    bool has_resolvers;
} Reader;

typedef struct {
    Elf *elf;
    GElf_Sym entry;
    const char *name;
    bool is_dynamic;
} Symbol;

static GHashTable *index_routines(void)
{
    GHashTable *known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t row = 0; row < G_N_ELEMENTS(ROUTINES); row++) {
        g_autofree char **names = g_strsplit(ROUTINES[row].names, " ", -1);
        for (char **name = names; *name; name++)
            g_hash_table_insert(known, *name, GSIZE_TO_POINTER(row + 1));
    }
    return known;
}

static void take_function(Reader *reader, const Symbol *symbol)
{
    size_t row = GPOINTER_TO_SIZE(g_hash_table_lookup(reader->known, symbol->name));
    RoutineEntry routine = {
        .address = symbol->entry.st_value,
        .kind = row ? ROUTINES[row - 1].kind : ROUTINE_OTHER_STRING,
        .is_resolver = GELF_ST_TYPE(symbol->entry.st_info) == STT_GNU_IFUNC,
        .format = row ? ROUTINES[row - 1].format : 0,
    };

    reader->exports_functions |= symbol->is_dynamic;
    reader->has_resolvers |= routine.is_resolver;
    reader->defines_libc |= g_str_equal(symbol->name, "__libc_start_main");
    if (routine.is_resolver || row)
        g_array_append_val(reader->routines, routine);
}

static void take_global(Reader *reader, const Symbol *symbol)
{
    const GElf_Sym *entry = &symbol->entry;
    GElf_Shdr section;
    size_t names;

    if (!entry->st_size || entry->st_size > UINT32_MAX ||
        libdw.elf_getshdrstrndx(symbol->elf, &names) != 0 ||
        !libdw.gelf_getshdr(libdw.elf_getscn(symbol->elf, entry->st_shndx), &section))
        return;

    const char *name = libdw.elf_strptr(symbol->elf, names, section.sh_name);
    if (!name || !g_strv_contains(DATA_SECTIONS, name))
        return;

    /* Constants and tables without names lie among read-only data. Nothing follows .bss. */
    uint64_t end = entry->st_value + entry->st_size, limit = end;
    if (g_str_equal(name, ".data"))
        limit = section.sh_addr + section.sh_size;
    else if (g_str_equal(name, ".bss"))
        limit = MIN(end + WIDEST_PADDING, (end + PAGE_SIZE - 1) & PAGE_MASK);

    VariableEntry global = {(int64_t)entry->st_value, entry->st_size, limit - MIN(limit, end), ""};
    g_autofree char *plain = demangle(symbol->name);
    plain[strcspn(plain, ".@")] = '\0'; /* GCC numbers a function's statics */
    variable_name(&global, plain);
    g_array_append_val(reader->globals, global);
}

static void read_symbols(Reader *reader, Elf *elf, GElf_Word table)
{
    Symbol symbol = {.elf = elf, .is_dynamic = table == SHT_DYNSYM};
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = libdw.elf_nextscn(elf, section));) {
        if (!libdw.gelf_getshdr(section, &header) || header.sh_type != table)
            continue;

        Elf_Data *data = libdw.elf_getdata(section, NULL);
        for (int i = 0; libdw.gelf_getsym(data, i, &symbol.entry); i++) {
            int type = GELF_ST_TYPE(symbol.entry.st_info);
            symbol.name = libdw.elf_strptr(elf, header.sh_link, symbol.entry.st_name);
            if (!symbol.name || symbol.entry.st_shndx == SHN_UNDEF)
                continue;
            /* In a static program, a local one of that name is the program's own. */
            if (type == STT_GNU_IFUNC ||
                (type == STT_FUNC && (GELF_ST_BIND(symbol.entry.st_info) != STB_LOCAL ||
                                      GELF_ST_VISIBILITY(symbol.entry.st_other) != STV_DEFAULT)))
                take_function(reader, &symbol);
            else if (type == STT_OBJECT && !symbol.is_dynamic)
                take_global(reader, &symbol);
        }
    }
}

/* Each of these tables' entries begins with an address. */
static int compare_addresses(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;

    return (a > b) - (a < b);
}

/* Of the names for one routine, the engine takes the last. */
static int compare_routines(const void *left, const void *right)
{
    const RoutineEntry *a = left;
    const RoutineEntry *b = right;

    return a->address != b->address ? compare_addresses(a, b) : a->kind - b->kind;
}

void variable_name(VariableEntry *variable, const char *name)
{
    g_strlcpy(variable->name, name ? name : "?", sizeof variable->name);
}

void variables_settle(GArray *variables)
{
    VariableEntry *all = (VariableEntry *)variables->data;
    guint count = 0;

    g_array_sort(variables, compare_addresses);
    for (guint i = 0; i < variables->len; i++) {
        VariableEntry *last = count ? &all[count - 1] : NULL;
        int64_t gap = last ? all[i].start - (last->start + last->size) : 0;

        if (gap >= 0) {
            if (last)
                last->padding = gap > WIDEST_PADDING ? 0 : MIN(last->padding, gap);
            all[count++] = all[i];
        } else if (all[i].size > -gap) {
            int64_t start = last->start;
            *last = all[i];
            last->size += last->start - start;
            last->start = start;
        }
    }
    if (count && all[count - 1].padding > WIDEST_PADDING)
        all[count - 1].padding = 0;
    g_array_set_size(variables, count);
}

/* Also gives the shift of its code. */
static bool has_interpreter(Elf *elf, ModuleTables *head)
{
    GElf_Phdr segment;
    bool found = false;

    for (int i = 0; libdw.gelf_getphdr(elf, i, &segment); i++) {
        found |= segment.p_type == PT_INTERP;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
            head->code_shift = segment.p_vaddr - segment.p_offset;
    }
    return found;
}

/* A library of nothing but data exports no function either. */
static bool has_entry(Elf *elf)
{
    GElf_Ehdr header;

    return libdw.gelf_getehdr(elf, &header) && header.e_entry;
}

static uint32_t append_table(GByteArray *bytes, GArray *table)
{
    g_byte_array_append(bytes, (const guint8 *)table->data,
                        table->len * g_array_get_element_size(table));
    return table->len;
}

static const char *gap_of(const ModuleTables *head, bool is_program)
{
    if (head->holds_libc && !head->routine_count)
        return "is linked statically and stripped, so only faults that crash it are found. Keep "
               "its symbols, or link it dynamically.";
    if (is_program && !head->function_count)
        return head->global_count
                   ? "has no debug information, so its stack variables are not checked. Build it "
                     "with -g."
                   : "is stripped, so its globals and stack variables are not checked. Build it "
                     "with -g, or install its debug symbols.";
    return NULL;
}

static const char *read_module(const Module *module, GByteArray *bytes)
{
    g_autoptr(GHashTable) known = index_routines();
    g_autoptr(GArray) routines = g_array_new(false, false, sizeof(RoutineEntry));
    g_autoptr(GArray) globals = g_array_new(false, false, sizeof(VariableEntry));
    g_autoptr(GArray) functions = g_array_new(false, false, sizeof(FunctionEntry));
    g_autoptr(GArray) locals = g_array_new(false, false, sizeof(VariableEntry));
    Reader reader = {known, routines, globals, false, false, false};
    ModuleTables head = {0};
    bool is_dynamic = has_interpreter(module_file(module), &head);

    read_symbols(&reader, module_file(module), SHT_DYNSYM);
    head.holds_libc = !is_dynamic && !reader.exports_functions && has_entry(module_file(module));

    bool is_shared_libc = reader.defines_libc;
    if (!is_shared_libc) {
        read_symbols(&reader, module_debug_file(module), SHT_SYMTAB);
        locals_read(module, functions, locals);
    }
    /* What a program or another library calls malloc is its own affair. */
    if (!reader.defines_libc)
        g_array_set_size(routines, 0);
    g_array_sort(routines, compare_routines);
    g_array_sort(functions, compare_addresses);
    variables_settle(globals);

    head.is_glibc = reader.has_resolvers;
    head.routine_count = append_table(bytes, routines);
    head.global_count = append_table(bytes, globals);
    head.function_count = append_table(bytes, functions);
    head.local_count = append_table(bytes, locals);
    memcpy(bytes->data, &head, sizeof head);
    return gap_of(&head, (is_dynamic || head.holds_libc) && !is_shared_libc);
}

/* Their debug information, where it is installed, takes long to unpack. */
static bool is_other_runtime(const char *path)
{
    return g_regex_match_simple("/(ld-linux|ld-2\\.|lib(m|stdc\\+\\+|c\\+\\+|gcc_s)[.-])[^/]*$",
                                path, G_REGEX_RAW, 0);
}

Tables *tables_read(const char *path)
{
    Tables *tables = g_new0(Tables, 1);
    GByteArray *bytes =
        g_byte_array_new_take(g_malloc0(sizeof(ModuleTables)), sizeof(ModuleTables));
    Module *module = libdw_load() && !is_other_runtime(path) ? module_open(path) : NULL;

    if (module)
        tables->gap = read_module(module, bytes);
    else if (!libdw_load())
        tables->gap =
            "cannot be checked, since " LIBDW " cannot be loaded. Install elfutils' libdw.";
    module_free(module);
    tables->bytes = g_byte_array_free_to_bytes(bytes);
    return tables;
}

void tables_free(Tables *tables)
{
    g_bytes_unref(tables->bytes);
    g_free(tables);
}
