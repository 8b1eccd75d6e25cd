/* libdw's own search by address needs .debug_aranges, which clang leaves out, and then reads a
 * whole unit for each address. So units and their functions are indexed here. */
#include "instrument/lines.h"

#include <dwarf.h>

#include "instrument/libdw.h"
#include "instrument/spans.h"

enum { SCOPE_DEPTH_LIMIT = 256 };

typedef struct {
    Dwarf_Die die;     /* has the line table */
    Dwarf_Die entries; /* the same, unless the entries are in a .dwo file */
    GArray *functions; /* made on first use */
} Unit;

typedef struct {
    Span span;
    Dwarf_Die die;
    Unit *unit;
} Code;

struct Lines {
    Dwarf *dwarf;
    GPtrArray *units;
    GArray *code_of_units;
};

static void add_code(GArray *table, Dwarf_Die *die, Unit *unit)
{
    Dwarf_Addr base, start, end;

    for (ptrdiff_t next = 0; (next = libdw.dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
        /* The linker leaves the code that it has dropped at address 0. */
        if (start && start < end)
            g_array_append_vals(table, &(Code){{start, end}, *die, unit}, 1);
    }
}

static void free_unit(void *data)
{
    Unit *unit = data;

    g_clear_pointer(&unit->functions, g_array_unref);
    g_free(unit);
}

Lines *lines_new(Elf *elf)
{
    Dwarf *dwarf = libdw.dwarf_begin_elf(elf, DWARF_C_READ, NULL);
    if (!dwarf)
        return NULL;

    Lines *lines = g_new(Lines, 1);
    *lines = (Lines){dwarf, g_ptr_array_new_with_free_func(free_unit),
                     g_array_new(false, false, sizeof(Code))};

    Dwarf_CU *next = NULL;
    Unit found = {0};
    uint8_t type;
    while (libdw.dwarf_get_units(dwarf, next, &next, NULL, &type, &found.die, &found.entries) ==
           0) {
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;

        Unit *unit = g_memdup2(&found, sizeof found);
        if (!unit->entries.addr)
            unit->entries = unit->die;
        g_ptr_array_add(lines->units, unit);
        add_code(lines->code_of_units, &unit->die, unit);
    }
    g_array_sort(lines->code_of_units, span_compare);
    return lines;
}

void lines_free(Lines *lines)
{
    g_array_unref(lines->code_of_units);
    g_ptr_array_unref(lines->units);
    libdw.dwarf_end(lines->dwarf);
    g_free(lines);
}

static int add_function(Dwarf_Die *die, void *data)
{
    Unit *unit = data;

    add_code(unit->functions, die, unit);
    return DWARF_CB_OK;
}

static const Code *function_at(Unit *unit, uint64_t address)
{
    if (!unit->functions) {
        unit->functions = g_array_new(false, false, sizeof(Code));
        libdw.dwarf_getfuncs(&unit->entries, add_function, unit, 0);
        g_array_sort(unit->functions, span_compare);
    }
    return span_find(unit->functions, address);
}

/* Moves scope to its child that holds address. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;

    for (int end = libdw.dwarf_child(scope, &child); !end;
         end = libdw.dwarf_siblingof(&child, &child)) {
        if (libdw.dwarf_haspc(&child, address) > 0) {
            *scope = child;
            return true;
        }
    }
    return false;
}

/* The function that holds address, then each one that is inlined there. */
static GArray *functions_at(Unit *unit, uint64_t address)
{
    GArray *functions = g_array_new(false, false, sizeof(Dwarf_Die));
    const Code *outermost = function_at(unit, address);
    if (!outermost)
        return functions;

    Dwarf_Die scope = outermost->die;
    g_array_append_val(functions, scope);
    for (int depth = 0; depth < SCOPE_DEPTH_LIMIT && enter_scope(&scope, address); depth++) {
        if (libdw.dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
            g_array_append_val(functions, scope);
    }
    return functions;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return libdw.dwarf_formstring(libdw.dwarf_attr_integrate(die, name, &attribute));
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *number)
{
    Dwarf_Attribute attribute;

    return libdw.dwarf_formudata(libdw.dwarf_attr_integrate(die, name, &attribute), number) == 0;
}

/* A C function's linkage name is only an alias, but in C++ it holds the class and the namespace. */
static const char *name_of(Dwarf_Die *function)
{
    const char *linkage = text_of(function, DW_AT_linkage_name);

    return linkage && g_str_has_prefix(linkage, "_Z") ? linkage : text_of(function, DW_AT_name);
}

static char *whole_path(Unit *unit, const char *file)
{
    const char *folder = text_of(&unit->die, DW_AT_comp_dir);

    if (g_path_is_absolute(file))
        return g_canonicalize_filename(file, NULL);
    return folder && g_path_is_absolute(folder) ? g_canonicalize_filename(file, folder)
                                                : g_strdup(file);
}

static const char *file_of_call(Dwarf_Die *inlined)
{
    Dwarf_Die unit;
    Dwarf_Files *files;
    Dwarf_Word index;

    if (!number_of(inlined, DW_AT_call_file, &index) ||
        libdw.dwarf_getsrcfiles(libdw.dwarf_diecu(inlined, &unit, NULL, NULL), &files, NULL) != 0)
        return NULL;
    return libdw.dwarf_filesrc(files, index, NULL, NULL);
}

static void clear_source_line(void *line)
{
    g_free(((SourceLine *)line)->file);
}

GArray *lines_find(Lines *lines, uint64_t address)
{
    GArray *found = g_array_new(false, false, sizeof(SourceLine));
    const Code *code = span_find(lines->code_of_units, address);
    Dwarf_Line *row = code ? libdw.dwarf_getsrc_die(&code->unit->die, address) : NULL;
    int number;

    g_array_set_clear_func(found, clear_source_line);
    if (!row || libdw.dwarf_lineno(row, &number) != 0)
        return found;

    g_autoptr(GArray) functions = functions_at(code->unit, address);
    const char *file = libdw.dwarf_linesrc(row, NULL, NULL);
    Dwarf_Word line = (unsigned)number;
    for (guint left = functions->len; file; left--) {
        Dwarf_Die *function = left ? &g_array_index(functions, Dwarf_Die, left - 1) : NULL;
        /* Line 0 is code that the compiler made from several lines. */
        if (line && line <= UINT32_MAX) {
            SourceLine entry = {function ? name_of(function) : NULL, whole_path(code->unit, file),
                                (uint32_t)line};
            g_array_append_val(found, entry);
        }
        if (left <= 1 || !number_of(function, DW_AT_call_line, &line))
            break;
        file = file_of_call(function);
    }
    return found;
}
