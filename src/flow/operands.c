/* When the program compares a part of its input with a word or a number, that is tried in its
 * place. It takes one run to learn, and no solver. */
#include <string.h>

#include "flow/spelling.h"
#include "flow/worker.h"

enum { MOST_PLACES = 6, MOST_RUNS = 500, MOST_GROWTH = 8192, HEADER_BYTES = 4, MOST_MISSES = 16 };

typedef struct {
    Worker *worker;
    GBytes *input;
    const uint8_t *bytes;
    size_t size;
    unsigned runs;
    GPtrArray *misses; /* of GBytes: exact operands that led nowhere */
} Subject;

static bool may_go_on(const Subject *subject)
{
    return subject->runs < MOST_RUNS && !hunt_is_stopping(subject->worker->hunt);
}

static const uint8_t *find(const Subject *subject, size_t from, const ComparedSide *side)
{
    return side->size ? memmem(subject->bytes + from, subject->size - from, side->bytes, side->size)
                      : NULL;
}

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

/* The same operands in many inputs mostly lead to the same place. */
static bool is_worth_trying(Hunt *hunt, uint64_t operands)
{
    HOLD(hunt);
    return is_due(tally_raise(hunt->compared, operands));
}

static GByteArray *spliced(const Subject *subject, size_t offset, size_t removed,
                           const ComparedSide *side)
{
    GByteArray *input = g_byte_array_new();

    input_assign(input, subject->input);
    input_splice(input, offset, removed, side->bytes, side->size);
    return input;
}

static void try_input(Subject *subject, const GByteArray *input)
{
    if (input->len <= subject->worker->hunt->size_limit)
        trial_judge(subject->worker, input->data, input->len, MAKER_COMPARE);
    subject->runs++;
}

static void try_with(Subject *subject, size_t offset, size_t removed, const ComparedSide *side)
{
    g_autoptr(GByteArray) input = spliced(subject, offset, removed, side);

    try_input(subject, input);
}

/* If a checksum is in the way, the solver may later mend it. */
static void try_exactly(Subject *subject, size_t offset, size_t removed, const ComparedSide *side)
{
    g_autoptr(GByteArray) input = spliced(subject, offset, removed, side);
    unsigned gains = subject->worker->gains;

    try_input(subject, input);
    if (gains == subject->worker->gains && subject->misses->len < MOST_MISSES)
        g_ptr_array_add(subject->misses, g_bytes_new(input->data, input->len));
}

/* The field may be a length, so what it measures grows too, whether or not a type comes between. */
static void try_as_length(Subject *subject, size_t offset, const ComparedSide *field, uint64_t old,
                          uint64_t wanted)
{
    size_t body = offset + field->size;
    if (old > subject->size - body || wanted <= old || wanted - old > MOST_GROWTH)
        return;

    g_autofree char *filler = g_strnfill(wanted - old, 'A');
    for (size_t skipped = 0; skipped <= HEADER_BYTES; skipped += HEADER_BYTES) {
        g_autoptr(GByteArray) input = spliced(subject, offset, field->size, field);
        input_splice(input, MIN(body + old + skipped, input->len), 0, filler, wanted - old);
        try_input(subject, input);
    }
}

/* In place of the old text, before it, and over it. */
static void try_word(Subject *subject, ComparedSide old, const ComparedSide *word)
{
    /* A buffer may be longer than the input that was read into it. */
    while (old.size > 1 && !old.bytes[old.size - 1] && !find(subject, 0, &old))
        old.size--;

    const uint8_t *found = find(subject, 0, &old);
    for (int place = 0; found && place < MOST_PLACES; place++) {
        size_t offset = found - subject->bytes;
        size_t covered = MIN(word->size, subject->size - offset);
        try_exactly(subject, offset, old.size, word);
        try_with(subject, offset, 0, word);
        if (covered != old.size)
            try_with(subject, offset, covered, word);
        found = find(subject, offset + old.size, &old);
    }
}

static guint hash_side(const ComparedSide *side)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(side->bytes, side->size);

    return g_bytes_hash(bytes);
}

/* From the last, since those are the ones that this input is the first to reach. */
static void try_words(Subject subject, const Compared *pairs, size_t count)
{
    while (count-- > 0 && may_go_on(&subject)) {
        const ComparedSide *sides = pairs[count].sides;
        if (!is_worth_trying(subject.worker->hunt, hash_side(sides) * 31ULL + hash_side(sides + 1)))
            continue;
        for (int i = 0; i < 2; i++) {
            if (sides[i].size && !find(&subject, 0, &sides[i]))
                learn_word(subject.worker, &sides[i]);
            if (sides[i].size)
                try_word(&subject, sides[!i], &sides[i]);
        }
    }
}

/* Also the numbers on either side, for a test of order. */
static void try_number(Subject *subject, const ComparedNumbers *pair, int from)
{
    unsigned width = spelling_width(pair);
    uint64_t wanted = pair->sides[!from];

    for (Spelling spelling = 0; spelling < SPELLING_COUNT; spelling++) {
        if (!spelling_is_distinct(spelling, width))
            continue;

        ComparedSide old = spelling_of(pair->sides[from], width, spelling);
        const uint8_t *found = find(subject, 0, &old);
        for (int place = 0; found && place < MOST_PLACES; place++) {
            size_t offset = found - subject->bytes;
            for (int step = -1; step <= 1; step++) {
                ComparedSide number = spelling_of(wanted + step, width, spelling);
                (step ? try_with : try_exactly)(subject, offset, old.size, &number);
                if (spelling < SPELLING_DECIMAL && from == 0)
                    try_as_length(subject, offset, &number, pair->sides[from], wanted + step);
            }
            found = find(subject, offset + 1, &old);
        }
    }
}

static ComparedSide as_text(uint64_t number)
{
    ComparedSide side = spelling_of(number, sizeof number, SPELLING_LITTLE_ENDIAN);

    side.size = strnlen((const char *)side.bytes, side.size);
    return side;
}

/* Compilers turn strcmp with a constant into compares of words, which take in the terminator. */
static void try_text(Subject *subject, const ComparedNumbers *pair, int from)
{
    ComparedSide word = as_text(pair->sides[!from]), old = as_text(pair->sides[from]);

    for (unsigned i = 0; i < word.size; i++) {
        if (!g_ascii_isprint(word.bytes[i]))
            return;
    }
    if (pair->size == 1 || !word.size || (word.size == 1 && pair->size != 2))
        return;
    if (word.size > 2 && !find(subject, 0, &word))
        learn_word(subject->worker, &word);
    if (word.size != old.size || word.size < pair->size)
        try_word(subject, old, &word);
}

static void try_numbers(Subject subject, const ComparedNumbers *pairs, size_t count)
{
    while (count-- > 0 && may_go_on(&subject)) {
        const ComparedNumbers *pair = &pairs[count];
        uint64_t operands = (pair->site * 65599ULL + pair->sides[0]) * 65599 + pair->sides[1];
        if (!is_worth_trying(subject.worker->hunt, operands))
            continue;
        try_number(&subject, pair, 0);
        try_number(&subject, pair, 1);
        try_text(&subject, pair, 0);
        try_text(&subject, pair, 1);
    }
}

static const RunOutcome *run_comparing(const Subject *subject)
{
    Worker *worker = subject->worker;

    return subject->size ? trial_run(worker, RUN_COMPARES, subject->bytes, subject->size,
                                     worker->hunt->options->run_seconds)
                         : NULL;
}

void operands_try(Worker *worker, GBytes *input, GPtrArray *misses)
{
    Subject subject = {worker, input, g_bytes_get_data(input, NULL), g_bytes_get_size(input),
                       0,      misses};
    const RunOutcome *outcome = run_comparing(&subject);
    if (!outcome)
        return;

    size_t word_count = outcome->compared_count, number_count = outcome->number_count;
    g_autofree Compared *words = g_memdup2(outcome->compared, word_count * sizeof *words);
    g_autofree ComparedNumbers *numbers =
        g_memdup2(outcome->numbers, number_count * sizeof *numbers);
    if (outcome->wanted_more) {
        ComparedSide filler = {COMPARED_BYTES, {0}};
        try_with(&subject, subject.size, 0, &filler);
        memset(filler.bytes, 'A', sizeof filler.bytes);
        try_with(&subject, subject.size, 0, &filler);
    }
    try_words(subject, words, word_count);
    try_numbers(subject, numbers, number_count);
}
