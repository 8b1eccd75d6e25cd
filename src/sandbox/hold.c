#include "sandbox/hold.h"

#include <sys/ptrace.h>

#include "sandbox/procfs.h"
#include "sandbox/questions.h"

static void tell_host(const Hold *hold, WireKind kind, uint32_t question)
{
    outbox_question(hold->tracer->tree->recorder->outbox, kind, &(WeirQuestion){.id = question});
}

static bool all_are_traced(Tree *tree)
{
    if (tree->has_untraced)
        tree_adopt_strays(tree);

    g_autoptr(GList) tasks = g_hash_table_get_values(tree->tasks);
    for (const GList *each = tasks; each; each = each->next) {
        const Task *task = each->data;
        if (!task->traced && procfs_state(task->tid))
            return false;
    }
    return true;
}

void hold_begin(Hold *hold, uint32_t question)
{
    Tracer *tracer = hold->tracer;

    if (!question || question != questions_open())
        return;
    *hold = (Hold){tracer, question, false};
    tracer->holding = true;

    g_autoptr(GList) tasks = g_hash_table_get_values(tracer->tree->tasks);
    for (const GList *each = tasks; each; each = each->next) {
        const Task *task = each->data;
        if (task->traced && !task->parked)
            ptrace(PTRACE_INTERRUPT, task->tid, NULL, NULL);
    }
}

/* One that is deep in the kernel, as the questioner is, will stop before it runs again. */
static bool all_have_stopped(const Tree *tree)
{
    g_autoptr(GList) tasks = g_hash_table_get_values(tree->tasks);

    for (const GList *each = tasks; each; each = each->next) {
        const Task *task = each->data;
        if (task->traced && !task->parked && !strchr("DZX", procfs_state(task->tid)))
            return false;
    }
    return true;
}

void hold_advance(Hold *hold)
{
    Tree *tree = hold->tracer->tree;

    if (hold->question && hold->question != questions_open()) {
        hold->question = 0;
        tracer_stop_holding(hold->tracer);
    } else if (hold->question && !hold->announced && all_have_stopped(tree)) {
        hold->announced = true;
        tell_host(hold, all_are_traced(tree) ? WIRE_HELD : WIRE_NOT_HELD, hold->question);
    }
}
