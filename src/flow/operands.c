/* When the program compares a part of its input with a word, the word is tried in that place. */
#include <string.h>

#include "flow/worker.h"

enum { MOST_WORDS = 2048, MOST_PLACES = 4, MOST_RUNS = 300 };

static void learn_word(Worker *worker, const ComparedSide *side)
{
    GPtrArray *words = worker->hunt->words;
    g_autoptr(GBytes) word = g_bytes_new(side->bytes, side->size);

    HOLD(worker->hunt);
    if (g_ptr_array_find_with_equal_func(words, word, g_bytes_equal, NULL))
        return;
    if (words->len == MOST_WORDS)
        g_ptr_array_remove_index_fast(words, g_rand_int_range(worker->random, 0, MOST_WORDS));
    g_ptr_array_add(words, g_steal_pointer(&word));
}

/* The same two operands in many inputs mostly lead to the same place. */
static bool is_worth_trying(Hunt *hunt, const Compared *pair)
{
    g_autoptr(GBytes) left = g_bytes_new_static(pair->sides[0].bytes, pair->sides[0].size);
    g_autoptr(GBytes) right = g_bytes_new_static(pair->sides[1].bytes, pair->sides[1].size);

    HOLD(hunt);
    return is_due(tally_raise(hunt->compared, g_bytes_hash(left) * 31ULL + g_bytes_hash(right)));
}

/* In place of the old text, over it, and before it. Gives the number of runs. */
static unsigned try_at(Worker *worker, GBytes *input, size_t offset, size_t old_size,
                       const ComparedSide *word)
{
    size_t over = MIN(word->size, g_bytes_get_size(input) - offset);
    const size_t removed[] = {old_size, 0, over};
    unsigned runs = over == old_size ? 2 : 3;

    for (unsigned i = 0; i < runs; i++) {
        input_assign(worker->input, input);
        input_splice(worker->input, offset, removed[i], word->bytes, word->size);
        if (worker->input->len <= worker->hunt->size_limit)
            trial_judge(worker, worker->input->data, worker->input->len, MAKER_COMPARE);
    }
    return runs;
}

static unsigned try_instead(Worker *worker, GBytes *input, const ComparedSide *old,
                            const ComparedSide *word)
{
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(input, &size);
    size_t length = old->size;
    unsigned runs = 0;

    /* A buffer may be longer than the input that was read into it. */
    while (length > 1 && !old->bytes[length - 1] && !memmem(bytes, size, old->bytes, length))
        length--;

    const uint8_t *found = length ? memmem(bytes, size, old->bytes, length) : NULL;
    for (int place = 0; found && place < MOST_PLACES; place++) {
        size_t offset = found - bytes;
        runs += try_at(worker, input, offset, length, word);
        found = memmem(found + length, size - offset - length, old->bytes, length);
    }
    return runs;
}

void operands_try(Worker *worker, GBytes *input)
{
    size_t size;
    const void *bytes = g_bytes_get_data(input, &size);
    const RunOutcome *outcome =
        size ? trial_run(worker, RUN_FAST, bytes, size, worker->run_seconds) : NULL;
    if (!outcome)
        return;

    size_t count = outcome->compared_count;
    g_autofree Compared *pairs = g_memdup2(outcome->compared, count * sizeof *pairs);
    unsigned runs = 0;
    /* The last comparisons are the ones that this input is the first to reach. */
    while (count-- > 0 && runs < MOST_RUNS && !hunt_is_stopping(worker->hunt)) {
        const ComparedSide *sides = pairs[count].sides;
        if (!is_worth_trying(worker->hunt, &pairs[count]))
            continue;
        for (int i = 0; i < 2; i++) {
            if (!sides[i].size)
                continue;
            if (!memmem(bytes, size, sides[i].bytes, sides[i].size))
                learn_word(worker, &sides[i]);
            runs += try_instead(worker, input, &sides[!i], &sides[i]);
        }
    }
}
