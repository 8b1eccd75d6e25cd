#include "instrument/symbols.h"

#include "instrument/libdw.h"
#include "instrument/module.h"
#include "report/flow_words.h"
#include "report/flows.h"
#include "report/footprint.h"
#include "report/report.h"

enum { MODULE_LIMIT = 4096 };

typedef struct {
    const char *module; /* interned */
    uint64_t offset;
    const WeirLocation *function; /* these are made on first use */
    Frames frames;
} Instruction;

struct Symbols {
    WeirReport *report;
    GHashTable *modules; /* by interned path; NULL for one that cannot be read */
    GHashTable *instructions;
};

static guint hash_instruction(const void *key)
{
    const Instruction *instruction = key;

    return g_direct_hash(instruction->module) * 31 + g_int64_hash(&instruction->offset);
}

static gboolean same_instruction(const void *left, const void *right)
{
    const Instruction *a = left;
    const Instruction *b = right;

    return a->module == b->module && a->offset == b->offset;
}

Symbols *symbols_new(WeirReport *report)
{
    Symbols *symbols = g_new(Symbols, 1);

    symbols->report = report;
    symbols->modules = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)module_free);
    symbols->instructions = g_hash_table_new_full(hash_instruction, same_instruction, g_free, NULL);
    return symbols;
}

void symbols_free(Symbols *symbols)
{
    g_hash_table_unref(symbols->instructions);
    g_hash_table_unref(symbols->modules);
    g_free(symbols);
}

static Instruction *instruction_at(Symbols *symbols, const char *module, uint64_t offset)
{
    Instruction key = {.module = report_intern(symbols->report, module), .offset = offset};
    Instruction *instruction = g_hash_table_lookup(symbols->instructions, &key);

    if (!instruction) {
        instruction = g_memdup2(&key, sizeof key);
        g_hash_table_add(symbols->instructions, instruction);
    }
    return instruction;
}

/* NULL if the instruction is in no module that can be read. */
static Module *module_of(Symbols *symbols, const Instruction *instruction, uint64_t *address)
{
    const char *path = instruction->module;
    if (!path)
        return NULL;
    if (!libdw_load()) {
        report_add_incomplete(symbols->report, "Functions and lines are not named, since " LIBDW
                                               " cannot be loaded. Install elfutils' libdw.");
        return NULL;
    }
    if (!g_hash_table_contains(symbols->modules, path) &&
        g_hash_table_size(symbols->modules) < MODULE_LIMIT) {
        g_autofree char *located = report_locate(symbols->report, path);
        g_hash_table_insert(symbols->modules, (void *)path, module_open(located));
    }

    Module *module = g_hash_table_lookup(symbols->modules, path);
    return module && module_address(module, instruction->offset, address) ? module : NULL;
}

static const WeirLocation *keep(Symbols *symbols, WeirLocation location)
{
    g_autofree char *plain = location.function ? demangle(location.function) : NULL;

    location.function = plain;
    return flows_location(report_flows(symbols->report), &location);
}

const WeirLocation *symbols_function(Symbols *symbols, const char *module, uint64_t offset)
{
    Instruction *instruction = instruction_at(symbols, module, offset);

    if (!instruction->function) {
        uint64_t address;
        Module *holder = module_of(symbols, instruction, &address);
        const char *name = holder ? module_symbol(holder, address) : NULL;
        instruction->function =
            keep(symbols, (WeirLocation){.function = name, .module = module, .offset = offset});
    }
    return instruction->function;
}

/* Unpacking the C library's lines takes longer than many whole runs, and tells a user little. */
static bool is_c_runtime(const char *module)
{
    const char *name = path_last_name(module);

    return g_str_has_prefix(name, "libc.so.") || g_str_has_prefix(name, "ld-linux");
}

static const WeirLocation *keep_line(Symbols *symbols, const SourceLine *line, const char *symbol)
{
    return keep(symbols, (WeirLocation){.function = line->function ? line->function : symbol,
                                        .file = line->file,
                                        .line = line->line});
}

/* Of SourceLine, or NULL. */
static GArray *find_lines(Symbols *symbols, const Instruction *instruction, const char **symbol)
{
    uint64_t address;
    Module *module = module_of(symbols, instruction, &address);
    Lines *lines = module && !is_c_runtime(instruction->module) ? module_lines(module) : NULL;

    *symbol = lines ? module_symbol(module, address) : NULL;
    return lines ? lines_find(lines, address) : NULL;
}

static Frames find_frames(Symbols *symbols, const Instruction *instruction)
{
    const char *symbol;
    g_autoptr(GArray) found = find_lines(symbols, instruction, &symbol);
    if (!found || found->len == 0)
        return (Frames){symbols_function(symbols, instruction->module, instruction->offset), NULL};

    const SourceLine *calls = (const SourceLine *)found->data;
    guint own = 0;
    while (own < found->len && file_is_system_header(calls[own].file))
        own++;
    if (own == 0 || own == found->len)
        return (Frames){keep_line(symbols, calls, symbol), NULL};
    return (Frames){keep_line(symbols, calls + own, symbol), keep_line(symbols, calls, NULL)};
}

Frames symbols_frames(Symbols *symbols, const char *module, uint64_t offset)
{
    Instruction *instruction = instruction_at(symbols, module, offset);

    if (!instruction->frames.location)
        instruction->frames = find_frames(symbols, instruction);
    return instruction->frames;
}

void symbols_append_calls(Symbols *symbols, const char *module, uint64_t offset, GArray *locations)
{
    const char *symbol;
    g_autoptr(GArray) found = find_lines(symbols, instruction_at(symbols, module, offset), &symbol);

    if (!found || found->len == 0)
        g_array_append_vals(locations, symbols_function(symbols, module, offset), 1);
    for (guint i = 0; found && i < found->len; i++)
        g_array_append_vals(locations,
                            keep_line(symbols, &g_array_index(found, SourceLine, i), symbol), 1);
}
