#include "flow/hunt.h"

#include <string.h>

#include "flow/literals.h"
#include "flow/worker.h"
#include "report/error.h"
#include "report/findings.h"
#include "report/report.h"
#include "report/words.h"

enum { GROWN_INPUT_BYTES = 128 * 1024, OPERATIONS_SHOWN = 8 };

static const gint64 ATTEND_TIME = 100 * G_TIME_SPAN_MILLISECOND;
static const gint64 IMPORT_PAUSE = 2 * G_TIME_SPAN_SECOND;
/* After the end, for a fault that has just been seen to be confirmed. */
static const gint64 GRACE_TIME = 1500 * G_TIME_SPAN_MILLISECOND;
/* However short the hunt, a program gets this long to finish one seed. */
static const double FIRST_SEED_SECONDS = 10;

void hunt_note(Hunt *hunt, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    HOLD(hunt);
    report_add_incomplete(hunt->names, sentence);
}

void hunt_fail(Hunt *hunt, WeirError *error)
{
    HOLD(hunt);
    if (hunt->failure)
        weir_error_free(error);
    else
        hunt->failure = error;
    g_atomic_int_set(&hunt->stop, true);
}

static void free_worker(void *data)
{
    Worker *worker = data;

    g_clear_pointer(&worker->runner, runner_free);
    solver_free(worker->solver);
    g_rand_free(worker->random);
    g_byte_array_unref(worker->input);
    g_free(worker);
}

static void free_given(void *data)
{
    input_file_free(((Given *)data)->file);
    g_free(data);
}

static Hunt *hunt_new(const HuntOptions *options)
{
    g_autofree char *cwd = g_get_current_dir();
    Hunt *hunt = g_new0(Hunt, 1);

    hunt->options = options;
    hunt->started = g_get_monotonic_time();
    hunt->size_limit = GROWN_INPUT_BYTES;
    hunt->cannot_solve = options->no_solving;
    hunt->figures.from_stdin = true;
    for (const char *const *word = options->target.argv; *word; word++)
        hunt->figures.from_stdin &= !strstr(*word, "@@");
    g_mutex_init(&hunt->lock);
    g_cond_init(&hunt->changed);
    queue_init(&hunt->queue);
    hunt->workers = g_ptr_array_new_with_free_func(free_worker);
    hunt->words = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    literals_read(options->target.argv[0], hunt->words, MOST_WORDS / 2);
    hunt->compared = g_hash_table_new(NULL, NULL);
    hunt->questions = g_hash_table_new(NULL, NULL);
    hunt->concrete = g_hash_table_new(NULL, NULL);
    hunt->faults = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    hunt->findings = g_ptr_array_new();
    hunt->names = report_new(options->target.argv, cwd);
    hunt->symbols = symbols_new(hunt->names);
    return hunt;
}

static void join_workers(Hunt *hunt)
{
    for (guint i = 0; i < hunt->workers->len; i++) {
        Worker *worker = hunt->workers->pdata[i];
        if (worker->thread)
            g_thread_join(g_steal_pointer(&worker->thread));
    }
}

static void cancel_runs(Hunt *hunt)
{
    for (guint i = 0; i < hunt->workers->len; i++)
        runner_cancel(((Worker *)hunt->workers->pdata[i])->runner);
}

void hunt_free(Hunt *hunt)
{
    g_mutex_lock(&hunt->lock);
    g_atomic_int_set(&hunt->stop, true);
    g_cond_broadcast(&hunt->changed);
    g_mutex_unlock(&hunt->lock);
    cancel_runs(hunt);
    join_workers(hunt);
    g_ptr_array_unref(hunt->workers);
    g_strfreev(hunt->inputs);
    g_clear_pointer(&hunt->target, target_free);
    g_clear_pointer(&hunt->folder, hunt_folder_free);
    g_queue_clear_full(&hunt->given, free_given);
    queue_clear(&hunt->queue);
    g_ptr_array_unref(hunt->words);
    g_hash_table_unref(hunt->compared);
    g_hash_table_unref(hunt->questions);
    g_hash_table_unref(hunt->concrete);
    g_hash_table_unref(hunt->faults);
    g_ptr_array_unref(hunt->findings);
    symbols_free(hunt->symbols);
    weir_report_free(hunt->names);
    weir_error_free(hunt->failure);
    g_cond_clear(&hunt->changed);
    g_mutex_clear(&hunt->lock);
    g_free(hunt);
}

static void give(Hunt *hunt, const GPtrArray *files, Maker maker)
{
    HOLD(hunt);
    for (guint i = 0; i < files->len; i++) {
        const InputFile *file = files->pdata[i];
        Given given = {input_file_new(file->path, file->bytes), maker};
        size_t room = MIN(2 * g_bytes_get_size(file->bytes), HUNT_INPUT_LIMIT);
        if (maker == MAKER_SEED)
            hunt->size_limit = MAX(hunt->size_limit, room);
        g_queue_push_tail(&hunt->given, g_memdup2(&given, sizeof given));
    }
}

static GStrv list_inputs(const char *const *command, const GPtrArray *seeds)
{
    g_autoptr(GStrvBuilder) inputs = g_strv_builder_new();

    g_strv_builder_addv(inputs, (const char **)command);
    for (guint i = 0; i < seeds->len; i++)
        g_strv_builder_add(inputs, ((const InputFile *)seeds->pdata[i])->path);
    return g_strv_builder_end(inputs);
}

static bool open_files(Hunt *hunt, WeirError **error)
{
    const HuntOptions *options = hunt->options;
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) seeds = seeds_read(options->seeds, options->folder, notes, error);
    if (!seeds)
        return false;

    TargetOptions target = options->target;
    target.suffix = seeds_suffix(seeds);
    hunt->folder = hunt_folder_open(options->folder, target.suffix, error);
    if (!hunt->folder)
        return false;
    hunt->target = target_new(&target);
    for (guint i = 0; i < notes->len; i++)
        report_add_incomplete(hunt->names, notes->pdata[i]);
    hunt->inputs = list_inputs(target.argv, seeds);
    hunt->seeds.left = seeds->len;
    hunt->unchecked = hunt_folder_files(hunt->folder, SHELF_FINDINGS)->len;
    give(hunt, seeds, MAKER_SEED);
    give(hunt, hunt_folder_files(hunt->folder, SHELF_FINDINGS), MAKER_OLD_FINDING);
    give(hunt, hunt_folder_files(hunt->folder, SHELF_QUEUE), MAKER_OLD_QUEUE);
    return true;
}

static bool add_worker(Hunt *hunt, WeirError **error)
{
    Runner *runner = runner_new(hunt->target, error);
    if (!runner)
        return false;

    Worker *worker = g_new0(Worker, 1);
    worker->hunt = hunt;
    worker->is_first = !hunt->workers->len;
    worker->runner = runner;
    worker->solver = solver_new(hunt->options->solver, HUNT_SOLVER_MS);
    worker->random = g_rand_new();
    worker->input = g_byte_array_new();
    g_ptr_array_add(hunt->workers, worker);

    g_autoptr(GError) failure = NULL;
    HOLD(hunt);
    worker->thread = g_thread_try_new("hunt", worker_main, worker, &failure);
    hunt->working += worker->thread != NULL;
    return worker->thread || error_set(error, WEIR_STEP_SET_UP, NULL, 0, "%s", failure->message);
}

Hunt *hunt_start(const HuntOptions *options, WeirError **error)
{
    g_autoptr(Hunt) hunt = hunt_new(options);

    if (!open_files(hunt, error))
        return NULL;
    for (unsigned i = 0; i < options->jobs; i++) {
        if (!add_worker(hunt, error))
            return NULL;
    }
    return g_steal_pointer(&hunt);
}

const char *const *hunt_inputs(const Hunt *hunt)
{
    return (const char *const *)hunt->inputs;
}

void hunt_interrupt(Hunt *hunt)
{
    g_atomic_int_set(&hunt->interrupted, true);
    g_atomic_int_set(&hunt->stop, true);
}

const WeirError *hunt_failure(const Hunt *hunt)
{
    return hunt->failure;
}

static int by_count(const void *one, const void *other, void *counts)
{
    gsize a = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, one));
    gsize b = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, other));

    return (a < b) - (a > b);
}

static void admit_concrete(GHashTable *counts, WeirReport *report)
{
    g_autoptr(GList) names = g_list_sort_with_data(g_hash_table_get_keys(counts), by_count, counts);
    g_autoptr(GString) text = g_string_new("These operations have no formula, so the solver took "
                                           "their results as fixed:");
    int shown = 0;

    for (const GList *name = names; name && shown < OPERATIONS_SHOWN; name = name->next)
        g_string_append_printf(text, "%s %s (%zu)", shown++ ? "," : "", (char *)name->data,
                               GPOINTER_TO_SIZE(g_hash_table_lookup(counts, name->data)));
    g_string_append(text, g_list_nth(names, shown) ? ", and others." : ".");
    if (names)
        report_add_incomplete(report, text->str);
}

WeirReport *hunt_report(Hunt *hunt)
{
    g_auto(GStrv) notes = target_notes(hunt->target);
    const WeirOutcome *own = weir_report_outcome(hunt->names);
    WeirReport *report = report_new(own->command, own->cwd);
    WeirOutcome *outcome = report_outcome(report);

    HOLD(hunt);
    WeirSearch figures = hunt->figures;
    figures.runs = __atomic_load_n(&hunt->runs, __ATOMIC_RELAXED);
    figures.inputs = hunt_folder_files(hunt->folder, SHELF_QUEUE)->len;
    figures.edges = hunt->queue.coverage.edges;
    report_set_search(report, &figures);
    outcome->cancelled = g_atomic_int_get(&hunt->interrupted);
    outcome->wall_ms =
        (double)((hunt->ended ?: g_get_monotonic_time()) - hunt->started) / G_TIME_SPAN_MILLISECOND;
    for (size_t i = 0; i < weir_report_incomplete_count(hunt->names); i++)
        report_add_incomplete(report, weir_report_incomplete(hunt->names, i));
    for (char **note = notes; *note; note++)
        report_add_incomplete(report, *note);
    admit_concrete(hunt->concrete, report);
    for (guint i = 0; i < hunt->findings->len; i++)
        report_add_finding(report, hunt->findings->pdata[i]);
    report_seal(report);
    return report;
}

static void save_report(Hunt *hunt)
{
    g_autoptr(WeirReport) report = hunt_report(hunt);
    WeirError *error = NULL;

    if (!hunt_folder_save_report(hunt->folder, report, &error))
        hunt_fail(hunt, error);
}

static void finish(Hunt *hunt)
{
    join_workers(hunt);
    hunt->ended = g_get_monotonic_time();
    for (const GList *link = hunt->given.head; link; link = link->next) {
        Maker maker = ((const Given *)link->data)->maker;
        if (maker == MAKER_SEED)
            hunt_note(hunt, "The hunt ended before every seed had been run.");
        if (maker == MAKER_OLD_FINDING_AGAIN && !hunt->unchecked)
            hunt_note(hunt, "The hunt ended before every earlier finding had been run again.");
    }
    if (hunt->unchecked && !hunt->failure)
        hunt_note(hunt, "The hunt ended before every earlier finding had been run again, so the "
                        "folder's report.json was left as it was.");
    if (hunt->failure)
        hunt_note(hunt, HUNT_FAILED "%s.", hunt->failure->message);
    /* A hunt that never began leaves an earlier one's report alone. */
    if (!hunt->unchecked && (!hunt->failure || hunt->seeds.read))
        save_report(hunt);
}

/* A hunt that ran nothing must not pass for one that found nothing. */
static void end_on_time(Hunt *hunt, double elapsed, bool has_run)
{
    g_autoptr(GString) text = g_string_new(NULL);
    WeirError *error = NULL;

    if (has_run) {
        g_atomic_int_set(&hunt->stop, true);
    } else if (elapsed >= FIRST_SEED_SECONDS && !hunt_is_stopping(hunt)) {
        words_append_duration(text, elapsed * 1000);
        error_set(&error, WEIR_STEP_EXECUTE, hunt->options->target.argv[0], 0,
                  "it hangs, and finished no seed in %s; if it is just slow, raise --time",
                  text->str);
        hunt_fail(hunt, error);
    }
}

bool hunt_attend(Hunt *hunt)
{
    g_mutex_lock(&hunt->lock);
    if (hunt_is_stopping(hunt))
        g_cond_broadcast(&hunt->changed);
    if (hunt->working)
        g_cond_wait_until(&hunt->changed, &hunt->lock, g_get_monotonic_time() + ATTEND_TIME);
    bool is_over = !hunt->working;
    bool is_confirming = hunt->confirming > 0;
    bool has_run = hunt->seeds.ran > 0;
    bool is_whole = !hunt->unchecked;
    size_t findings = weir_report_finding_count(hunt->names);
    g_mutex_unlock(&hunt->lock);
    if (is_over) {
        finish(hunt);
        return true;
    }

    gint64 now = g_get_monotonic_time();
    double seconds = hunt->options->seconds;
    double elapsed = (double)(now - hunt->started) / G_TIME_SPAN_SECOND;
    if (seconds > 0 && elapsed >= seconds)
        end_on_time(hunt, elapsed, has_run);
    if (is_whole && findings > hunt->saved_findings) {
        save_report(hunt);
        hunt->saved_findings = findings;
    }
    if (hunt_is_stopping(hunt)) {
        hunt->stopped = hunt->stopped ?: now;
        if (!is_confirming || now - hunt->stopped > GRACE_TIME)
            cancel_runs(hunt);
    } else if (now >= hunt->next_import) {
        g_autoptr(GPtrArray) imports = hunt_folder_imports(hunt->folder);
        give(hunt, imports, MAKER_IMPORT);
        hunt->next_import = now + IMPORT_PAUSE + 20 * (g_get_monotonic_time() - now);
    }
    return false;
}
