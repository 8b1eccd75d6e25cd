#include "report/programs.h"

#include "report/footprint.h"

/* How long a process had a child running. */
typedef struct {
    double total_ms;
    double until_ms;
} Waiting;

const char *program_name(const WeirProcess *process)
{
    const char *candidates[] = {process->script, process->argv[0], process->path};

    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++) {
        if (candidates[i] && *path_last_name(candidates[i]))
            return path_last_name(candidates[i]);
    }
    return "?";
}

/* Maps each parent to its Waiting. Children come in the order of their starts, so overlapping
 * ones are merged in one pass. */
static GHashTable *measure_waiting(const WeirReport *report)
{
    GHashTable *by_parent = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const WeirProcess *child;

    for (size_t i = 0; (child = weir_report_process(report, i)); i++) {
        const WeirProcess *parent = weir_report_find_process(report, child->parent);
        if (!parent)
            continue;

        Waiting *waiting = g_hash_table_lookup(by_parent, parent);
        if (!waiting) {
            waiting = g_new0(Waiting, 1);
            g_hash_table_insert(by_parent, (void *)parent, waiting);
        }
        double start = MAX(child->start_ms, waiting->until_ms);
        double end = MIN(child->start_ms + child->wall_ms, parent->start_ms + parent->wall_ms);
        if (end > start) {
            waiting->total_ms += end - start;
            waiting->until_ms = end;
        }
    }
    return by_parent;
}

static int slowest_first(const void *left, const void *right)
{
    const Program *a = *(Program *const *)left;
    const Program *b = *(Program *const *)right;

    return (a->own_ms < b->own_ms) - (a->own_ms > b->own_ms);
}

GPtrArray *programs_by_time(const WeirReport *report)
{
    g_autoptr(GHashTable) by_parent = measure_waiting(report);
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *programs = g_ptr_array_new_with_free_func(g_free);
    const WeirProcess *process;

    for (size_t i = 0; (process = weir_report_process(report, i)); i++) {
        const char *name = program_name(process);
        Program *program = g_hash_table_lookup(by_name, name);
        if (!program) {
            program = g_new0(Program, 1);
            program->name = name;
            g_ptr_array_add(programs, program);
            g_hash_table_insert(by_name, (void *)name, program);
        }

        const Waiting *waiting = g_hash_table_lookup(by_parent, process);
        double alone_ms = process->wall_ms - (waiting ? waiting->total_ms : 0);
        double busy_ms = MIN(process->user_ms + process->system_ms, process->wall_ms);
        program->own_ms += MAX(alone_ms, busy_ms);
        program->runs++;
    }
    g_ptr_array_sort(programs, slowest_first);
    return programs;
}
