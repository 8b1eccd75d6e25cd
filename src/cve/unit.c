#include "cve/unit.h"

#include <errno.h>
#include <unistd.h>

#include "cve/checkout.h"
#include "cve/code.h"
#include "cve/outside.h"
#include "report/error.h"

enum {
    LAST_LINES = 8,
    TOOL_FAILURES = 1U << RUN_TIMEOUT | 1U << RUN_CRASH,
    FAILURES = TOOL_FAILURES | 1U << RUN_FRAMEWORK_ERROR,
};

static unsigned statuses_of(const GPtrArray *runs, const char *tool)
{
    unsigned statuses = 0;

    FOR_EACH (const ToolRun, run, runs)
        statuses |= run->tool == tool ? 1U << run->status : 0;
    return statuses;
}

static bool is_failure(unsigned statuses)
{
    return statuses & FAILURES && !(statuses & 1U << RUN_SUCCESS);
}

Unit *unit_new(const Store *store, Tool *tool, const Entry *entry, bool retry)
{
    Unit *unit = g_memdup2(&(Unit){.tool = tool, .entry = entry}, sizeof *unit);

    for (SideName side = PRE; side < SIDES; side++) {
        unsigned statuses = statuses_of(entry->sides[side].runs, tool->id);
        if (retry && is_failure(statuses)) {
            g_autofree char *path = store_log_path(store, tool->id, entry, side);
            unlink(path);
            statuses = 0;
        }
        unit->statuses[side] = statuses;
        /* If both commits are one, every run is taken for the first's. */
        unit->wanted[side] = !statuses && entry_side_of(entry, entry->sides[side].commit) == side;
    }
    return unit;
}

void unit_free(Unit *unit)
{
    weir_error_free(unit->error);
    g_free(unit->last_lines);
    g_free(unit->warnings);
    g_free(unit);
}

bool unit_is_done(const Unit *unit)
{
    return !unit->wanted[PRE] && !unit->wanted[POST];
}

bool unit_has_failed(const Unit *unit)
{
    return unit->error || unit->misbehaved || is_failure(unit->statuses[PRE]) ||
           is_failure(unit->statuses[POST]);
}

bool unit_is_unsupported(const Unit *unit)
{
    return !unit_has_failed(unit) &&
           (unit->statuses[PRE] | unit->statuses[POST]) & 1U << RUN_UNSUPPORTED;
}

static void note_failure(Unit *unit, const char *output)
{
    if (unit_has_failed(unit) && !unit->last_lines)
        unit->last_lines = child_last_lines(output, LAST_LINES);
}

static char *read_output(const Unit *unit, const Store *store)
{
    g_autofree char *path = store_output_path(store, unit->tool->id, unit->entry);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? text : g_strdup("");
}

void unit_refresh(Unit *unit, const Store *store)
{
    for (SideName side = PRE; side < SIDES; side++) {
        if (!unit->wanted[side])
            continue;
        g_autoptr(GPtrArray) runs = store_get_log(store, unit->tool->id, unit->entry, side);
        unit->statuses[side] = statuses_of(runs, unit->tool->id);
        unit->wanted[side] = runs->len == 0;
    }
    if (unit_is_done(unit) && unit_has_failed(unit)) {
        g_autofree char *output = read_output(unit, store);
        note_failure(unit, output);
    }
}

static bool obtain_sources(Job *job, SideName side)
{
    g_autoptr(WeirError) error = NULL;

    if (!job->tool->needs_sources ||
        (job->site->trusts_folders && checkout_state(&job->entry->sides[side])))
        return true;
    if (checkout_fetch(job->site->settings, job->entry, side, false, job->warnings, &error))
        return true;
    job_note(job, "%s", error->message);
    job->stopped |= stop_within(0);
    return false;
}

void unit_fetch(void *unit, void *site)
{
    const Unit *self = unit;
    g_auto(Job) job;

    job_init(&job, site, self->tool, self->entry);
    if (!job_decline(&job) && obtain_sources(&job, PRE))
        obtain_sources(&job, POST);
}

/* The log goes last: once it is there, the side counts as done. */
static bool record(Unit *unit, Job *job, SideName side, const GPtrArray *runs)
{
    const Store *store = job->site->store;
    const char *tool = unit->tool->id;

    if (job->stopped || !unit->wanted[side])
        return !job->stopped;
    if (!job->facts.lines && job->facts.wall_ms && checkout_state(&job->entry->sides[PRE]))
        job->facts.lines = code_count_lines(job->entry);
    if ((job->output->len &&
         !store_put_job(store, tool, unit->entry, &job->facts, job->output, &unit->error)) ||
        !store_put_log(store, tool, unit->entry, side, runs, &unit->error))
        return false;
    unit->wanted[side] = false;
    unit->statuses[side] = statuses_of(runs, tool);
    note_failure(unit, job->output->str);
    return true;
}

static ToolRun *analyse_side(const Unit *unit, Job *job, SideName side)
{
    const char *id = job->tool->id;
    const char *reason = job_decline(job);
    unsigned other = unit->statuses[!side];

    if (reason) {
        job_note(job, "%s is UNSUPPORTED: %s", side_names[side], reason);
        return tool_run_new(id, RUN_UNSUPPORTED);
    }
    /* One side alone can give no verdict. */
    if (is_failure(other) && other & TOOL_FAILURES)
        return tool_run_new(id, other & 1U << RUN_CRASH ? RUN_CRASH : RUN_TIMEOUT);
    if (!obtain_sources(job, side))
        return tool_run_new(id, RUN_FRAMEWORK_ERROR);
    job_begin_side(job, side);
    job->tool->driver->analyse(job);
    return job_end_side(job);
}

static void run_built_in(Unit *unit, Job *job)
{
    for (SideName side = PRE; side < SIDES; side++) {
        g_autoptr(GPtrArray) runs = tool_runs_new();
        if (unit->wanted[side])
            g_ptr_array_add(runs, analyse_side(unit, job, side));
        if (!record(unit, job, side, runs))
            return;
    }
}

static void run_outside(Unit *unit, Job *job)
{
    GPtrArray *runs[SIDES] = {tool_runs_new(), tool_runs_new()};

    if (obtain_sources(job, PRE) && obtain_sources(job, POST)) {
        unit->misbehaved = !outside_run(job, runs) && !job->stopped;
    } else {
        g_ptr_array_add(runs[PRE], tool_run_new(job->tool->id, RUN_FRAMEWORK_ERROR));
        g_ptr_array_add(runs[POST], tool_run_new(job->tool->id, RUN_FRAMEWORK_ERROR));
    }
    if (record(unit, job, PRE, runs[PRE]))
        record(unit, job, POST, runs[POST]);
    g_ptr_array_unref(runs[PRE]);
    g_ptr_array_unref(runs[POST]);
}

void unit_run(void *unit, void *site)
{
    Unit *self = unit;
    const Store *store = ((const Site *)site)->store;
    g_autoptr(Claim) claim = store_claim_job(store, self->tool->id, self->entry, &self->error);
    if (!claim) {
        if (self->error->number == EINTR)
            g_clear_pointer(&self->error, weir_error_free);
        return;
    }
    unit_refresh(self, store);
    if (unit_is_done(self))
        return;

    g_auto(Job) job;
    job_init(&job, site, self->tool, self->entry);
    if (self->tool->driver && !self->wanted[PRE]) {
        g_autofree char *earlier = read_output(self, store);
        g_string_append(job.output, earlier);
        job.facts = store_get_facts(store, self->tool->id, self->entry);
    }
    if (self->tool->driver)
        run_built_in(self, &job);
    else
        run_outside(self, &job);
    if (job.warnings->len)
        self->warnings = child_last_lines(job.warnings->str, LAST_LINES);
}
