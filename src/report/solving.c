#include "report/solving.h"

static void clear_input(void *input)
{
    ranges_clear(&((SolvedInput *)input)->changed);
}

Solving *solving_new(void)
{
    Solving *solving = g_new0(Solving, 1);

    solving->inputs = g_array_new(false, false, sizeof(SolvedInput));
    solving->concrete = g_array_new(false, false, sizeof(Concrete));
    g_array_set_clear_func(solving->inputs, clear_input);
    return solving;
}

void solving_free(Solving *solving)
{
    g_array_unref(solving->inputs);
    g_array_unref(solving->concrete);
    g_free(solving);
}
