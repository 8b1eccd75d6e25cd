/* From a fault that one run showed to a finding. */
#include "flow/worker.h"
#include "report/findings.h"
#include "report/flow_words.h"

G_STATIC_ASSERT(FAULT_CRASH - FAULT_READ == WEIR_RULE_CRASH - WEIR_RULE_OUT_OF_BOUNDS_READ);

enum { MOST_EASED_BYTES = 8 };

static const double EASING_SECONDS = 0.5;
static const double SHRINK_SECONDS = 0.7;
/* How much longer than a fast run one with origins may take. */
static const double EXPLAIN_SLOWDOWN = 5;

/* In hunt->faults. */
typedef struct {
    guint sightings;
    bool is_taken; /* it is being looked into, or is a finding */
    bool is_unconfirmed;
} Sighting;

/* NULL if it is known, or has lately failed to happen again. */
static Sighting *take(Hunt *hunt, guint key)
{
    HOLD(hunt);
    Sighting *sighting = g_hash_table_lookup(hunt->faults, GUINT_TO_POINTER(key));

    if (!sighting) {
        sighting = g_new0(Sighting, 1);
        g_hash_table_insert(hunt->faults, GUINT_TO_POINTER(key), sighting);
    }
    if (sighting->is_taken || !is_due(sighting->sightings++))
        return NULL;
    sighting->is_taken = true;
    hunt->confirming++;
    return sighting;
}

static void settle(Hunt *hunt, Sighting *sighting, bool is_confirmed)
{
    bool is_unconfirmed = !is_confirmed && (sighting->is_unconfirmed || !hunt_is_stopping(hunt));

    HOLD(hunt);
    hunt->figures.unconfirmed += is_unconfirmed - sighting->is_unconfirmed;
    sighting->is_unconfirmed = is_unconfirmed;
    sighting->is_taken = is_confirmed;
    hunt->confirming--;
}

/* If the slower run does not get to its end, a second fast one has to do. */
static bool happens_again(Worker *worker, GBytes *input, Fault *fault)
{
    size_t size;
    const void *bytes = g_bytes_get_data(input, &size);
    double seconds = worker->hunt->options->run_seconds;
    const RunOutcome *outcome =
        trial_run(worker, RUN_EXPLAIN, bytes, size, seconds * EXPLAIN_SLOWDOWN);

    if (!outcome || (outcome->end != RUN_FAULTED && outcome->end != RUN_EXITED))
        outcome = trial_run(worker, RUN_FAST, bytes, size, seconds);
    if (!outcome || outcome->end != RUN_FAULTED)
        return false;
    *fault = *outcome->fault;
    return true;
}

static WeirRule rule_of(const Fault *fault)
{
    return WEIR_RULE_OUT_OF_BOUNDS_READ + (fault->rule - FAULT_READ);
}

/* The lock is held for this and the next three. Equal locations are one pointer. */
static const WeirLocation *locate(Hunt *hunt, const StackFrame *place)
{
    return symbols_frames(hunt->symbols, place ? place->module : NULL, place ? place->offset : 0)
        .location;
}

/* The innermost line that the user wrote, and not one of a template or of a library without lines.
 */
static const WeirLocation *locate_own(Hunt *hunt, const CodeStack *stack)
{
    for (size_t i = 0; i < stack->count; i++) {
        const WeirLocation *place =
            stack->frames[i].runtime ? NULL : locate(hunt, &stack->frames[i]);
        if (place && place->file && !file_is_system_header(place->file))
            return place;
    }
    return locate(hunt, stack_own_frame(stack));
}

static GArray *name_stack(Hunt *hunt, const CodeStack *stack)
{
    GArray *frames = g_array_new(false, false, sizeof(WeirLocation));

    for (size_t i = 0; i < stack->count; i++)
        symbols_append_calls(hunt->symbols, stack->frames[i].module, stack->frames[i].offset,
                             frames);
    return frames;
}

/* One line has one finding for each rule, and a crash there adds nothing to any of them. */
static bool is_known(Hunt *hunt, const Fault *fault)
{
    const WeirLocation *location = locate_own(hunt, &fault->stack);

    for (guint i = 0; i < hunt->findings->len; i++) {
        const WeirFinding *known = hunt->findings->pdata[i];
        if (known->location == location &&
            (known->rule == rule_of(fault) || rule_of(fault) == WEIR_RULE_CRASH))
            return true;
    }
    return false;
}

static WeirStack stack_of(const GArray *frames)
{
    return (WeirStack){(const WeirLocation *)frames->data, frames->len};
}

static void drop_crash_at(Hunt *hunt, const WeirLocation *location)
{
    for (guint i = hunt->findings->len; i-- > 0;) {
        const WeirFinding *known = hunt->findings->pdata[i];
        if (known->location == location && known->rule == WEIR_RULE_CRASH)
            g_ptr_array_remove_index(hunt->findings, i);
    }
}

static void add_finding(Hunt *hunt, GBytes *input, const Fault *fault, gint64 found)
{
    HOLD(hunt);
    if (hunt->failure || is_known(hunt, fault))
        return;

    const char *path = hunt_folder_keep(hunt->folder, SHELF_FINDINGS, input, NULL, &hunt->failure);
    if (!path || hunt->options->stop_at_first)
        g_atomic_int_set(&hunt->stop, true);
    if (!path)
        return;

    g_autoptr(GArray) stack = name_stack(hunt, &fault->stack);
    g_autoptr(GArray) allocated = name_stack(hunt, &fault->allocated);
    g_autoptr(GArray) freed = name_stack(hunt, &fault->freed);
    const WeirFinding finding = {
        .rule = rule_of(fault),
        .message = *fault->detail ? fault->detail : NULL,
        .input = path,
        .location = locate_own(hunt, &fault->stack),
        .origins = {fault->origins, fault->origin_count},
        .stack = stack_of(stack),
        .allocated = stack_of(allocated),
        .freed = stack_of(freed),
        .check = fault->has_check ? locate(hunt, &fault->check) : NULL,
        .found_ms = (double)(found - hunt->started) / G_TIME_SPAN_MILLISECOND,
    };
    drop_crash_at(hunt, finding.location);
    g_ptr_array_add(hunt->findings, (void *)report_add_finding(hunt->names, &finding));
    g_cond_broadcast(&hunt->changed);
}

static bool is_news(Hunt *hunt, const Fault *fault)
{
    HOLD(hunt);
    return !is_known(hunt, fault);
}

static bool has_key(Worker *worker G_GNUC_UNUSED, const RunOutcome *outcome, const void *key)
{
    return outcome->end == RUN_FAULTED && outcome->fault->key == *(const guint *)key;
}

static bool was_shrunk_before(Hunt *hunt, GBytes *input)
{
    HOLD(hunt);
    const GPtrArray *files = hunt_folder_files(hunt->folder, SHELF_FINDINGS);

    for (guint i = 0; i < files->len; i++) {
        if (g_bytes_equal(((InputFile *)files->pdata[i])->bytes, input))
            return true;
    }
    return false;
}

/* Changes the byte if that brings the access nearer to its object. */
static bool comes_nearer(Worker *worker, GByteArray *input, size_t offset, int step, Fault *fault)
{
    input->data[offset] += step;

    const RunOutcome *outcome =
        trial_run(worker, RUN_FAST, input->data, input->len, worker->run_seconds);
    if (outcome && has_key(worker, outcome, &fault->key) &&
        outcome->fault->distance < fault->distance) {
        fault->distance = outcome->fault->distance;
        return true;
    }
    input->data[offset] -= step;
    return false;
}

/* An index just outside shows the limit that is wrong, and other tools can see it too. */
static GBytes *ease(Worker *worker, GBytes *original, Fault fault)
{
    Allowance allowance = {g_get_monotonic_time(), EASING_SECONDS, 0};
    GByteArray *input = g_byte_array_new();
    size_t offsets[MOST_EASED_BYTES], count = 0;

    input_assign(input, original);
    for (const WeirRange *range = fault.origins; range < fault.origins + fault.origin_count;
         range++) {
        for (size_t at = range->start; at < MIN(range->end, input->len) && count < MOST_EASED_BYTES;
             at++)
            offsets[count++] = at;
    }
    for (bool moved = true; moved;) {
        moved = false;
        for (size_t i = 0; i < count * 8 && fault.distance && allowance_take(&allowance); i++) {
            int step = 128 >> i % 8;
            moved |= comes_nearer(worker, input, offsets[i / 8], -step, &fault) ||
                     comes_nearer(worker, input, offsets[i / 8], step, &fault);
        }
    }
    return g_byte_array_free_to_bytes(input);
}

static void shrink_and_add(Worker *worker, GBytes *input, guint key, const Fault *whole,
                           gint64 found)
{
    Hunt *hunt = worker->hunt;
    bool is_old = was_shrunk_before(hunt, input);
    g_autoptr(GBytes) eased = is_old ? NULL : ease(worker, input, *whole);
    g_autoptr(GBytes) small =
        eased ? trial_shrink(worker, eased, 1, SHRINK_SECONDS, has_key, &key) : g_bytes_ref(input);
    Fault shrunk;

    if (!g_bytes_equal(small, input) && happens_again(worker, small, &shrunk) &&
        shrunk.key == whole->key)
        add_finding(hunt, small, &shrunk, found);
    else
        add_finding(hunt, input, whole, found);
    worker->gains++;
}

void triage_fault(Worker *worker, GBytes *input, const Fault *fault)
{
    guint key = fault->key;
    Sighting *sighting = take(worker->hunt, key);
    if (!sighting)
        return;

    gint64 found = g_get_monotonic_time();
    Fault again;
    bool is_confirmed = happens_again(worker, input, &again);
    if (is_confirmed && is_news(worker->hunt, &again))
        shrink_and_add(worker, input, key, &again, found);
    settle(worker->hunt, sighting, is_confirmed);
}
