/* Checksums that the input stores: learning which of the program's compares test one, and putting
 * the computed value where the stored one stands. It needs no solver, so any hash will do. */
#include <string.h>

#include "flow/spelling.h"
#include "flow/worker.h"

enum {
    PROBES = 16,
    SUSPECTS = 3,
    MOST_PLACES = 3,
    MOST_LEARNING_RUNS = 150,
    MOST_MENDING_RUNS = 10,
    /* For each time that this many mended mutants reach nothing new, fewer are mended. */
    FRUITLESS_MUTANTS = 10000,
    LONGEST_INTERVAL = 8,
};

/* A compare that failed, read as the test of a checksum. */
typedef struct {
    Checksum checksum;
    ComparedSide stored;
    ComparedSide computed;
} Mismatch;

static const RunOutcome *run(Worker *worker, const GByteArray *input)
{
    return trial_run(worker, RUN_COMPARES, input->data, input->len, worker->run_seconds);
}

static Mismatch of_numbers(Checksum checksum, const ComparedNumbers *pair)
{
    return (Mismatch){
        checksum,
        spelling_of(pair->sides[checksum.stored_side], checksum.width, checksum.spelling),
        spelling_of(pair->sides[!checksum.stored_side], checksum.width, checksum.spelling),
    };
}

static Mismatch of_words(Checksum checksum, const Compared *pair)
{
    return (Mismatch){checksum, pair->sides[checksum.stored_side],
                      pair->sides[!checksum.stored_side]};
}

static guint known_count(const Hunt *hunt)
{
    return __atomic_load_n(&hunt->checksum_count, __ATOMIC_ACQUIRE);
}

bool checksums_are_known(const Hunt *hunt)
{
    return known_count(hunt) > 0;
}

static const Checksum *checksum_at(const Hunt *hunt, uint32_t site)
{
    for (guint i = 0, count = known_count(hunt); i < count; i++) {
        if (hunt->checksums[i].site == site)
            return &hunt->checksums[i];
    }
    return NULL;
}

static bool find_mismatch(const Hunt *hunt, const RunOutcome *outcome, Mismatch *mismatch)
{
    const Checksum *checksum;

    for (size_t i = 0; i < outcome->number_count; i++) {
        if ((checksum = checksum_at(hunt, outcome->numbers[i].site))) {
            *mismatch = of_numbers(*checksum, &outcome->numbers[i]);
            return true;
        }
    }
    for (size_t i = 0; i < outcome->compared_count; i++) {
        if ((checksum = checksum_at(hunt, outcome->compared[i].site))) {
            *mismatch = of_words(*checksum, &outcome->compared[i]);
            return true;
        }
    }
    return false;
}

/* Makes input from broken, at the last place before *place that holds the stored value. */
static bool patch(GByteArray *input, GBytes *broken, const Mismatch *mismatch, size_t *place)
{
    const ComparedSide *stored = &mismatch->stored, *computed = &mismatch->computed;
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(broken, &size);

    while (stored->size && (*place)-- > 0) {
        if (stored->size <= size - *place && !memcmp(bytes + *place, stored->bytes, stored->size)) {
            input_assign(input, broken);
            input_splice(input, *place, stored->size, computed->bytes, computed->size);
            return true;
        }
    }
    return false;
}

static bool is_same_test(const Mismatch *a, const Mismatch *b)
{
    return a->checksum.site == b->checksum.site && a->stored.size == b->stored.size &&
           !memcmp(a->stored.bytes, b->stored.bytes, a->stored.size);
}

/* Gives the outcome of the input as it ends up, or NULL if it cannot be mended. */
static const RunOutcome *mend(Worker *worker, GByteArray *input, guint *runs)
{
    g_autoptr(GBytes) broken = NULL;
    Mismatch mismatch, next;
    size_t place = 0;

    for (int i = 0; i < MOST_MENDING_RUNS; i++) {
        const RunOutcome *outcome = run(worker, input);
        ++*runs;
        if (!outcome || outcome->end != RUN_EXITED || !find_mismatch(worker->hunt, outcome, &next))
            return outcome;
        /* Otherwise the last place only looked like the checksum. */
        if (!broken || !is_same_test(&mismatch, &next)) {
            g_clear_pointer(&broken, g_bytes_unref);
            broken = g_bytes_new(input->data, input->len);
            mismatch = next;
            place = input->len;
        }
        if (!patch(input, broken, &mismatch, &place))
            break;
    }
    return NULL;
}

static bool is_turn_of_mutant(Worker *worker)
{
    guint interval = MIN(1 + worker->fruitless_mends / FRUITLESS_MUTANTS, LONGEST_INTERVAL);

    return g_rand_int_range(worker->random, 0, (gint32)interval) == 0;
}

void checksums_mend(Worker *worker, const void *bytes, size_t size, Maker maker)
{
    if (!size || (maker == MAKER_MUTATION && !is_turn_of_mutant(worker)))
        return;

    g_autoptr(GByteArray) input = g_byte_array_append(g_byte_array_new(), bytes, size);
    guint runs = 0, gains = worker->gains;
    const RunOutcome *outcome = mend(worker, input, &runs);
    if (outcome && runs > 1 && input->len <= worker->hunt->size_limit &&
        trial_has_news(worker, outcome))
        trial_judge_as_is(worker, input->data, input->len, maker);
    worker->fruitless_mends = worker->gains > gains ? 0 : worker->fruitless_mends + 1;
}

typedef struct {
    Worker *worker;
    GHashTable *usual; /* the sites of compares that fail in the entry's own run */
    uint64_t edge_hash;
    guint runs;
} Lesson;

static bool takes_usual_edges(const Lesson *lesson, const RunOutcome *outcome)
{
    if (!outcome || outcome->end != RUN_EXITED)
        return false;
    trace_read(&lesson->worker->spare_trace, outcome->coverage);
    return lesson->worker->spare_trace.edge_hash == lesson->edge_hash;
}

static void add_suspects(const Lesson *lesson, const RunOutcome *outcome, GArray *suspects)
{
    for (size_t i = 0, taken = 0; i < outcome->number_count && taken < SUSPECTS; i++) {
        const ComparedNumbers *pair = &outcome->numbers[i];
        if (g_hash_table_contains(lesson->usual, GUINT_TO_POINTER(pair->site)))
            continue;
        taken++;
        for (int way = 0; way < 2 * SPELLING_COUNT; way++) {
            Checksum checksum = {pair->site, way % 2, way / 2, spelling_width(pair)};
            Mismatch suspect = of_numbers(checksum, pair);
            /* A sum that must be zero stands nowhere in the input, and is left to the solver. */
            if (spelling_is_distinct(checksum.spelling, checksum.width) &&
                pair->sides[!checksum.stored_side] != 0)
                g_array_append_val(suspects, suspect);
        }
    }
    for (size_t i = 0, taken = 0; i < outcome->compared_count && taken < SUSPECTS; i++) {
        const Compared *pair = &outcome->compared[i];
        if (g_hash_table_contains(lesson->usual, GUINT_TO_POINTER(pair->site)))
            continue;
        taken++;
        for (int side = 0; side < 2; side++) {
            Mismatch suspect = of_words((Checksum){.site = pair->site, .stored_side = side}, pair);
            g_array_append_val(suspects, suspect);
        }
    }
}

static void remember(Hunt *hunt, Checksum checksum)
{
    HOLD(hunt);
    if (hunt->checksum_count == MOST_CHECKSUMS || checksum_at(hunt, checksum.site))
        return;
    hunt->checksums[hunt->checksum_count] = checksum;
    __atomic_add_fetch(&hunt->checksum_count, 1, __ATOMIC_RELEASE);
}

/* A compare tests a checksum if a change of one byte fails it, and its other operand, put somewhere
 * else, brings back the path. */
static void probe(Lesson *lesson, GByteArray *input, size_t changed)
{
    Worker *worker = lesson->worker;
    const RunOutcome *outcome = mend(worker, input, &lesson->runs);
    if (!outcome || takes_usual_edges(lesson, outcome))
        return;

    g_autoptr(GBytes) broken = g_bytes_new(input->data, input->len);
    g_autoptr(GArray) suspects = g_array_new(false, false, sizeof(Mismatch));
    add_suspects(lesson, outcome, suspects);
    for (guint i = 0; i < suspects->len; i++) {
        const Mismatch *suspect = &g_array_index(suspects, Mismatch, i);
        size_t place = g_bytes_get_size(broken);
        for (int tries = 0; tries < MOST_PLACES && patch(input, broken, suspect, &place); tries++) {
            if (changed - place < suspect->stored.size)
                continue;
            lesson->runs++;
            if (takes_usual_edges(lesson, run(worker, input))) {
                remember(worker->hunt, suspect->checksum);
                return;
            }
        }
    }
}

void checksums_learn(Worker *worker, GBytes *original)
{
    g_autoptr(GByteArray) input = g_byte_array_new();
    g_autoptr(GHashTable) usual = g_hash_table_new(NULL, NULL);
    size_t size = g_bytes_get_size(original);

    input_assign(input, original);

    const RunOutcome *outcome = size ? run(worker, input) : NULL;
    if (!outcome || outcome->end != RUN_EXITED)
        return;
    for (size_t i = 0; i < outcome->number_count; i++)
        g_hash_table_add(usual, GUINT_TO_POINTER(outcome->numbers[i].site));
    for (size_t i = 0; i < outcome->compared_count; i++)
        g_hash_table_add(usual, GUINT_TO_POINTER(outcome->compared[i].site));
    trace_read(&worker->spare_trace, outcome->coverage);

    Lesson lesson = {worker, usual, worker->spare_trace.edge_hash, 0};
    gint64 deadline = g_get_monotonic_time() + G_TIME_SPAN_SECOND;
    for (size_t i = 0; i < MIN(2 * size, PROBES) && lesson.runs < MOST_LEARNING_RUNS &&
                       g_get_monotonic_time() < deadline;
         i++) {
        size_t changed = g_rand_int_range(worker->random, 0, (gint32)size);
        input_assign(input, original);
        input->data[changed] ^= 1;
        probe(&lesson, input, changed);
    }
}
