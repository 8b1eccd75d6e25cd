/* The analysis that follows taint: its part of a spec, and of a run. */
#include "instrument/engine_folder.h"
#include "instrument/journal.h"
#include "instrument/selectors.h"
#include "report/report.h"
#include "sandbox/spawn.h"

typedef struct {
    WeirTaint taint;
    bool exact;
    GArray *selectors; /* of WeirSelector, whose names it owns */
} Description;

static void clear_selector(void *selector)
{
    g_free((char *)((WeirSelector *)selector)->name);
}

static void free_description(void *data)
{
    Description *description = data;

    g_array_unref(description->selectors);
    g_free(description);
}

/* NULL unless it is a regular file that still has its name. */
static char *stdin_path(const WeirSpec *spec)
{
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", MAX(spec->streams[0], 0));

    return g_file_test(link, G_FILE_TEST_IS_REGULAR) ? realpath(link, NULL) : NULL;
}

static void *begin(const WeirSpec *spec, WeirReport *report, EngineSpec *engine, WeirError **error)
{
    const Description *description = spec->description;
    g_auto(GStrv) environment = spec_environment(spec, NULL);
    g_autoptr(GStrvBuilder) options = g_strv_builder_new();
    g_autofree char *supervisor = spawn_find_supervisor(spec);

    report_set_taint(report, &description->taint);
    for (guint i = 0; i < description->selectors->len; i++) {
        WeirSelector selector = g_array_index(description->selectors, WeirSelector, i);
        g_autofree char *path = selector.kind == WEIR_SELECT_STDIN ? stdin_path(spec) : NULL;
        selector.name = path ? path : selector.name;
        if (!selector_apply(&selector, environment, report, options, error))
            return NULL;
    }
    if (!description->taint.origins)
        g_strv_builder_add(options, "--weir-origins=no");
    if (description->taint.pointers)
        g_strv_builder_add(options, "--weir-pointers=yes");
    if (description->exact)
        g_strv_builder_add(options, "--weir-exact=yes");
    if (engine_log_is_wanted())
        g_strv_builder_add(options, "--weir-log=yes");
    engine->options = g_strv_builder_end(options);

    engine->directory = engine_folder_find(supervisor, error);
    Journal *journal = engine->directory ? journal_new(error) : NULL;
    if (journal)
        engine->journal = journal_descriptor(journal);
    return journal;
}

static WeirProgress progress(const void *journal)
{
    JournalProgress so_far = journal_progress(journal);

    return (WeirProgress){so_far.bytes_tainted, so_far.bytes_written};
}

static void finish(void *journal, WeirReport *report)
{
    journal_read(journal, report);
}

static void free_state(void *journal)
{
    journal_free(journal);
}

static Description *describe(WeirSpec *spec)
{
    static const Analysis analysis = {free_description, begin, progress, finish, free_state};

    if (!spec->analysis) {
        Description *description = g_new(Description, 1);
        *description = (Description){.taint.origins = true,
                                     .selectors = g_array_new(0, 0, sizeof(WeirSelector))};
        g_array_set_clear_func(description->selectors, clear_selector);
        spec->analysis = &analysis;
        spec->description = description;
    }
    return spec->description;
}

static void add_selector(WeirSpec *spec, WeirSelector selector)
{
    selector.name = g_strdup(selector.name);
    g_array_append_val(describe(spec)->selectors, selector);
}

void weir_spec_follow_taint(WeirSpec *spec, bool origins, bool pointers)
{
    describe(spec)->taint = (WeirTaint){origins, pointers};
}

void weir_spec_keep_origins_exact(WeirSpec *spec, bool exact)
{
    describe(spec)->exact = exact;
}

void weir_spec_taint_file(WeirSpec *spec, const char *path, uint64_t start, uint64_t length)
{
    add_selector(spec, (WeirSelector){WEIR_SELECT_FILE, path ? path : "", start, length});
}

void weir_spec_taint_stdin(WeirSpec *spec)
{
    add_selector(spec, (WeirSelector){.kind = WEIR_SELECT_STDIN});
}

void weir_spec_taint_network(WeirSpec *spec)
{
    add_selector(spec, (WeirSelector){.kind = WEIR_SELECT_NETWORK});
}

void weir_spec_taint_arguments(WeirSpec *spec)
{
    add_selector(spec, (WeirSelector){.kind = WEIR_SELECT_ARGV});
}

void weir_spec_taint_variable(WeirSpec *spec, const char *name)
{
    add_selector(spec, (WeirSelector){.kind = WEIR_SELECT_ENV, .name = name ? name : ""});
}
