/* Where each function keeps its variables, as offsets from its frame's canonical address. */
#include <dwarf.h>
#include <string.h>

#include "instrument/libdw.h"
#include "instrument/tables.h"

enum {
    DEPTH_LIMIT = 128,
    LARGEST_SCALAR = 16,
    FRAME_ROW_LIMIT = 4096,
};

typedef struct {
    GArray *functions;
    GArray *locals;
    Dwarf_CFI *unwinding; /* or NULL */
    int64_t word;
    unsigned frame_register;
    unsigned stack_register;
    /* Of the unit. */
    const char *producer;
    bool is_cplusplus;
} Reader;

static const char *text_of(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;

    return libdw.dwarf_formstring(libdw.dwarf_attr_integrate(die, name, &attribute));
}

/* The first place that the attribute gives which is a single operation from first to last. */
static bool find_operation(Dwarf_Die *die, unsigned name, unsigned first, unsigned last,
                           Dwarf_Op *found, bool *is_always)
{
    Dwarf_Attribute attribute;
    Dwarf_Addr base, start, end;
    Dwarf_Op *operations;
    size_t count;

    if (!libdw.dwarf_attr(die, name, &attribute))
        return false;
    for (ptrdiff_t next = 0; (next = libdw.dwarf_getlocations(&attribute, next, &base, &start, &end,
                                                              &operations, &count)) > 0;) {
        if (count == 1 && operations->atom >= first && operations->atom <= last) {
            *found = *operations;
            *is_always = start == 0 && end == (Dwarf_Addr)-1;
            return true;
        }
    }
    return false;
}

static void add_variable(GArray *variables, Dwarf_Die *die)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    Dwarf_Word size;
    Dwarf_Op place;
    bool is_always;

    /* A scalar that moves about is in a spill slot, which others use too. */
    if (!find_operation(die, DW_AT_location, DW_OP_fbreg, DW_OP_fbreg, &place, &is_always) ||
        !libdw.dwarf_formref_die(libdw.dwarf_attr_integrate(die, DW_AT_type, &attribute), &type) ||
        libdw.dwarf_aggregate_size(&type, &size) != 0 || !size || size > INT32_MAX ||
        (int64_t)place.number != (int32_t)place.number || (!is_always && size <= LARGEST_SCALAR))
        return;

    VariableEntry variable = {.start = (int64_t)place.number, .size = size};
    variable_name(&variable, text_of(die, DW_AT_name));
    g_array_append_val(variables, variable);
}

static void add_variables(GArray *variables, Dwarf_Die *scope, int depth)
{
    Dwarf_Die child;

    for (int end = depth > DEPTH_LIMIT || libdw.dwarf_child(scope, &child); !end;
         end = libdw.dwarf_siblingof(&child, &child)) {
        int tag = libdw.dwarf_tag(&child);

        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(variables, &child);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            add_variables(variables, &child, depth + 1);
    }
}

/* How far the canonical address is above the stack pointer in the function's body: the distance, of
 * those above least, that holds for the most code. 0 if that is not known. */
static int64_t frame_size(const Reader *reader, Dwarf_Die *function, int64_t least)
{
    g_autoptr(GHashTable) spans = g_hash_table_new(NULL, NULL);
    Dwarf_Addr base, at, end;
    size_t longest = 0;
    int64_t size = 0;

    if (!reader->unwinding || libdw.dwarf_ranges(function, 0, &base, &at, &end) <= 0)
        return 0;
    for (int rows = 0; at < end && rows < FRAME_ROW_LIMIT; rows++) {
        g_autofree Dwarf_Frame *row = NULL;
        Dwarf_Addr from = at;
        Dwarf_Op *rule;
        size_t count;

        if (libdw.dwarf_cfi_addrframe(reader->unwinding, at, &row) != 0 ||
            libdw.dwarf_frame_info(row, NULL, &at, NULL) < 0 ||
            libdw.dwarf_frame_cfa(row, &rule, &count) != 0 || count != 1 ||
            rule->atom != DW_OP_bregx || rule->number != reader->stack_register)
            return 0;

        void *key = GSIZE_TO_POINTER(rule->number2);
        size_t span = GPOINTER_TO_SIZE(g_hash_table_lookup(spans, key)) + (at - from);
        g_hash_table_insert(spans, key, GSIZE_TO_POINTER(span));
        if ((int64_t)rule->number2 > least && span > longest) {
            longest = span;
            size = (int64_t)rule->number2;
        }
    }
    return size;
}

/* GCC records its flags. Clang describes a function's calls only when it optimises. */
static bool is_unoptimised(const Reader *reader, Dwarf_Die *function, unsigned base)
{
    const char *level = g_strrstr(reader->producer, " -O");

    if (g_str_has_prefix(reader->producer, "GNU C"))
        return level ? level[3] == '0' : strstr(reader->producer, " -g") != NULL;
    return strstr(reader->producer, "clang") && base == DW_OP_reg0 + reader->frame_register &&
           !libdw.dwarf_hasattr(function, DW_AT_call_all_calls) &&
           !libdw.dwarf_hasattr(function, DW_AT_GNU_all_call_sites);
}

/* False if the variables cannot be placed. */
static bool find_shift(const Reader *reader, Dwarf_Die *function, unsigned base, GArray *variables,
                       int64_t *shift)
{
    const VariableEntry *last = &g_array_index(variables, VariableEntry, variables->len - 1);

    if (base == DW_OP_reg0 + reader->frame_register)
        *shift = 2 * reader->word;
    else if (base == DW_OP_reg0 + reader->stack_register)
        *shift = frame_size(reader, function, last->start);
    else
        *shift = 0;
    return *shift || base == DW_OP_call_frame_cfa;
}

static void add_locals(Reader *reader, Dwarf_Die *function, unsigned base, bool may_share)
{
    g_autoptr(GArray) variables = g_array_new(false, false, sizeof(VariableEntry));
    int64_t shift;

    add_variables(variables, function, 0);
    variables_settle(variables);
    if (!variables->len || !find_shift(reader, function, base, variables, &shift))
        return;

    const VariableEntry *all = (const VariableEntry *)variables->data;
    for (guint i = 0; i < variables->len; i++) {
        VariableEntry local = all[i];
        int64_t room = -reader->word - (local.start -= shift);

        if (room < local.size) /* an argument, in the caller's frame */
            break;
        if (may_share)
            local.size = i + 1 < variables->len ? MIN(room, all[i + 1].start - all[i].start) : room;
        g_array_append_val(reader->locals, local);
    }
}

static void add_function(Reader *reader, Dwarf_Die *function)
{
    FunctionEntry entry = {.first_local = reader->locals->len};
    Dwarf_Addr base, start, end;
    Dwarf_Op frame = {0};
    bool is_always = false;

    if (libdw.dwarf_ranges(function, 0, &base, &start, &end) <= 0 || !start)
        return;
    entry.first_start = start;
    find_operation(function, DW_AT_frame_base, 0, UINT8_MAX, &frame, &is_always);
    entry.unoptimised = is_unoptimised(reader, function, frame.atom);
    /* An optimiser may give a variable's place to a larger temporary too, which has no name. */
    if (is_always)
        add_locals(reader, function, frame.atom, reader->is_cplusplus && !entry.unoptimised);
    entry.local_count = reader->locals->len - entry.first_local;
    for (ptrdiff_t next = 0;
         (next = libdw.dwarf_ranges(function, next, &base, &start, &end)) > 0;) {
        entry.start = start;
        entry.size = end - start;
        if (start < end)
            g_array_append_val(reader->functions, entry);
    }
}

static void add_functions(Reader *reader, Dwarf_Die *scope, int depth)
{
    Dwarf_Die child;

    for (int end = depth > DEPTH_LIMIT || libdw.dwarf_child(scope, &child); !end;
         end = libdw.dwarf_siblingof(&child, &child)) {
        int tag = libdw.dwarf_tag(&child);

        if (tag == DW_TAG_subprogram)
            add_function(reader, &child);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_lexical_block ||
            tag == DW_TAG_structure_type || tag == DW_TAG_class_type)
            add_functions(reader, &child, depth + 1);
    }
}

static bool is_c(int language)
{
    enum { LANGUAGE_C17 = 0x2c };

    return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
           language == DW_LANG_C11 || language == LANGUAGE_C17;
}

void locals_read(const Module *module, GArray *functions, GArray *locals)
{
    Dwarf *dwarf = libdw.dwarf_begin_elf(module_debug_file(module), DWARF_C_READ, NULL);
    if (!dwarf)
        return;

    bool is_wide = libdw.gelf_getclass(module_file(module)) == ELFCLASS64;
    Reader reader = {
        .functions = functions,
        .locals = locals,
        .unwinding = libdw.dwarf_getcfi_elf(module_file(module)),
        .word = is_wide ? 8 : 4,
        .frame_register = is_wide ? 6 : 5,
        .stack_register = is_wide ? 7 : 4,
    };
    Dwarf_Die unit, split;
    uint8_t type;

    for (Dwarf_CU *next = NULL;
         libdw.dwarf_get_units(dwarf, next, &next, NULL, &type, &unit, &split) == 0;) {
        Dwarf_Die *entries = type == DW_UT_skeleton && split.addr ? &split : &unit;

        reader.producer = text_of(entries, DW_AT_producer);
        reader.is_cplusplus = !is_c(libdw.dwarf_srclang(entries));
        /* Go moves its stacks, and checks its own bounds. */
        if (reader.producer && libdw.dwarf_srclang(entries) != DW_LANG_Go)
            add_functions(&reader, entries, 0);
    }
    libdw.dwarf_cfi_end(reader.unwinding);
    libdw.dwarf_end(dwarf);
}
