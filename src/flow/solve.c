#include "flow/solve.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "flow/alternatives.h"
#include "instrument/symbols.h"
#include "report/error.h"
#include "report/flow_words.h"
#include "report/footprint.h"
#include "report/replace.h"
#include "report/report.h"

enum { LONGEST_SUFFIX = 12, MOST_BYTES_PUT_BACK = 64, ENGINE_START_SECONDS = 5 };

struct Solve {
    const SolveOptions *options;
    GByteArray *input;
    const char *suffix;
    Target *target;
    Runner *runner;
    Solver *solver;
    WeirReport *report;
    Solving *solving;
    Symbols *symbols;
    GHashTable *stored; /* digests */
    gint64 started;
    gint64 deadline; /* 0 for none */
    double trial_seconds;
    unsigned next_number;
    gint stop;
    WeirError *failure;
};

static bool read_input(const char *path, GByteArray *input, WeirError **error)
{
    FILE *file = fopen(path, "rbe");
    size_t limit = (size_t)SOLVE_INPUT_LIMIT_MIB << 20;

    if (!file)
        return error_set(error, WEIR_STEP_READ, path, errno, "cannot read the input");
    g_byte_array_set_size(input, limit + 1);
    g_byte_array_set_size(input, fread(input->data, 1, limit + 1, file));

    int number = ferror(file) ? errno : 0;
    fclose(file);
    if (number)
        return error_set(error, WEIR_STEP_READ, path, number, "cannot read the input");
    if (input->len > limit)
        return error_set(error, WEIR_STEP_READ, path, 0, "the input is larger than %d MiB",
                         SOLVE_INPUT_LIMIT_MIB);
    return input->len || error_set(error, WEIR_STEP_READ, path, 0,
                                   "the input is empty, so it has no byte to change");
}

/* Some programs tell a format by its ending. */
static const char *suffix_of(const char *path)
{
    const char *suffix = strrchr(path_last_name(path), '.');

    return suffix && suffix[1] && strlen(suffix) <= LONGEST_SUFFIX &&
                   !suffix[1 + strspn(suffix + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS)]
               ? suffix
               : NULL;
}

static bool make_folder(Solve *solve, WeirError **error)
{
    const char *path = solve->options->folder;
    g_autofree char *resolved =
        g_mkdir_with_parents(path, ACCESSPERMS) == 0 ? realpath(path, NULL) : NULL;

    if (!resolved)
        return error_set(error, WEIR_STEP_WRITE, path, errno, "cannot make this folder");
    solve->solving->folder = report_intern(solve->report, resolved);
    return access(resolved, W_OK | X_OK) == 0 ||
           error_set(error, WEIR_STEP_WRITE, path, errno, "cannot write in this folder");
}

Solve *solve_new(const SolveOptions *options, WeirError **error)
{
    g_autofree char *cwd = g_get_current_dir();
    g_autofree char *input = g_canonicalize_filename(options->input, cwd);
    g_autofree char *cap = g_strdup_printf("--formula-memory=%u", options->formula_mib);
    g_autoptr(Solve) solve = g_new0(Solve, 1);
    TargetOptions target = options->target;

    solve->options = options;
    solve->started = g_get_monotonic_time();
    solve->input = g_byte_array_new();
    solve->stored = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    solve->solver = solver_new(options->solver, options->solver_ms);
    solve->report = report_new(target.argv, cwd);
    solve->symbols = symbols_new(solve->report);
    solve->solving = *report_solving(solve->report) = solving_new();
    solve->solving->input = report_intern(solve->report, input);
    solve->suffix = target.suffix = suffix_of(options->input);
    target.formula_options = (const char *[]){cap, NULL};
    target.start_seconds = options->run_seconds + ENGINE_START_SECONDS;
    target.watches_turns = true;
    target.hides_gaps = !options->goals;
    solve->target = target_new(&target);
    if (!read_input(options->input, solve->input, error) || !make_folder(solve, error) ||
        !(solve->runner = runner_new(solve->target, error)))
        return NULL;
    return g_steal_pointer(&solve);
}

void solve_free(Solve *solve)
{
    runner_free(solve->runner);
    target_free(solve->target);
    solver_free(solve->solver);
    symbols_free(solve->symbols);
    weir_report_free(solve->report);
    g_byte_array_unref(solve->input);
    g_hash_table_unref(solve->stored);
    g_free(solve);
}

void solve_interrupt(Solve *solve)
{
    report_outcome(solve->report)->cancelled = true;
    g_atomic_int_set(&solve->stop, true);
    runner_cancel(solve->runner);
}

const WeirReport *solve_report(const Solve *solve)
{
    return solve->report;
}

G_GNUC_PRINTF(2, 3) static void admit(Solve *solve, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *sentence = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    report_add_incomplete(solve->report, sentence);
}

static void write_alternative(FILE *stream, const void *data)
{
    const Alternative *alternative = data;

    fwrite(alternative->bytes, 1, alternative->size, stream);
}

static bool holds(const char *path, const struct stat *status, const Alternative *alternative)
{
    g_autofree char *contents = NULL;
    size_t size;

    return S_ISREG(status->st_mode) && (size_t)status->st_size == alternative->size &&
           g_file_get_contents(path, &contents, &size, NULL) && size == alternative->size &&
           !memcmp(contents, alternative->bytes, size);
}

/* No file is replaced, and the same command again makes no new ones. */
static const char *store(Solve *solve, const Alternative *alternative)
{
    for (;;) {
        g_autofree char *path = g_strdup_printf("%s/%04u%s", solve->solving->folder,
                                                ++solve->next_number, solve->suffix ?: ".bin");
        struct stat status;

        if (lstat(path, &status) != 0)
            return replace_file(path, write_alternative, alternative, &solve->failure)
                       ? report_intern(solve->report, path)
                       : NULL;
        if (holds(path, &status, alternative))
            return report_intern(solve->report, path);
    }
}

static Ranges changes_in(const Alternative *alternative, const GByteArray *input)
{
    size_t end = alternative->size, old_end = input->len;
    const uint8_t *bytes = alternative->bytes;
    Ranges changed = {0};
    size_t start = 0;

    while (start < MIN(end, old_end) && bytes[start] == input->data[start])
        start++;
    for (; start < MIN(end, old_end) && bytes[end - 1] == input->data[old_end - 1]; old_end--)
        end--;
    for (size_t at = start; at < end; at++) {
        if (end != old_end || bytes[at] != input->data[at])
            ranges_add(&changed, at, at + 1);
    }
    ranges_settle(&changed);
    return changed;
}

static char *ending_of(Solve *solve, const RunOutcome *outcome)
{
    GString *text = g_string_new(NULL);
    const Fault *fault = outcome->fault;
    const StackFrame *frame = fault ? stack_own_frame(&fault->stack) : NULL;

    if (fault)
        g_string_append_printf(text, "faulted: %s", rule_words.names[fault->rule - FAULT_READ]);
    else if (outcome->end == RUN_EXITED)
        words_append_exit(text, outcome->exit);
    else
        g_string_append(text, outcome->end == RUN_TIMED_OUT       ? "timed out"
                              : outcome->end == RUN_OUT_OF_MEMORY ? "passed the limit on memory"
                                                                  : "was not seen to end");
    if (frame) {
        g_auto(Places) places;

        places_init(&places, weir_report_outcome(solve->report)->cwd);
        g_string_append(text, " at ");
        words_append_place(
            text, symbols_frames(solve->symbols, frame->module, frame->offset).location, &places);
    }
    return g_string_free(text, false);
}

/* A short limit first, since many answers make a loop endless. */
static const RunOutcome *run(Solve *solve, const Alternative *alternative)
{
    const RunOutcome *outcome =
        runner_run(solve->runner, RUN_FAST, alternative->bytes, alternative->size,
                   solve->trial_seconds, &solve->failure);

    if (!outcome || outcome->end != RUN_TIMED_OUT || outcome->was_watched ||
        solve->trial_seconds >= solve->options->run_seconds)
        return outcome;
    return runner_run(solve->runner, RUN_FAST, alternative->bytes, alternative->size,
                      solve->options->run_seconds, &solve->failure);
}

static void try(Solve *solve, const Alternative *alternative, SolvedInput *solved)
{
    const Question *question = alternative->question;
    bool is_turn = question->aim <= AIM_JUMP;

    runner_watch(solve->runner, is_turn ? question->watch : (Watch){0});

    const RunOutcome *outcome = run(solve, alternative) ?: &(RunOutcome){.end = RUN_LOST};
    g_autofree char *ending = ending_of(solve, outcome);
    solved->ending = report_intern(solve->report, ending);
    solved->is_faulty = outcome->end != RUN_EXITED && outcome->end != RUN_LOST;
    if (outcome->was_watched)
        solved->turn = outcome->watched_way == question->way ? TURN_MADE : TURN_NOT_MADE;
    else if (is_turn && outcome->end != RUN_LOST)
        solved->turn = TURN_NOT_REACHED;
}

static void locate(Solve *solve, const FormulaSite *site, SolvedInput *solved)
{
    CodePlace own = site->caller.module ? site->caller : site->place;
    Frames frames = symbols_frames(solve->symbols, own.module, own.offset);

    solved->location = frames.location;
    solved->inside = site->caller.module
                         ? symbols_function(solve->symbols, site->place.module, site->place.offset)
                         : frames.inside;
}

static bool is_over(Solve *solve)
{
    return solve->failure || g_atomic_int_get(&solve->stop) ||
           (solve->deadline && g_get_monotonic_time() > solve->deadline);
}

static void note_time(Solve *solve)
{
    report_outcome(solve->report)->wall_ms =
        (double)(g_get_monotonic_time() - solve->started) / G_TIME_SPAN_MILLISECOND;
}

static bool show_progress(const Question *question G_GNUC_UNUSED, void *data)
{
    Solve *solve = data;

    note_time(solve);
    if (solve->options->progress)
        solve->options->progress(solve->report, solve->options->data);
    return true;
}

/* The formulas keep the whole path, through the C library too, which may take more bytes than the
 * branch needs. So the program has the last word on each. */
static void put_back_needless(Solve *solve, const Alternative *alternative, uint8_t *bytes,
                              SolvedInput *solved)
{
    g_auto(Ranges) changed = changes_in(alternative, solve->input);
    uint64_t count = ranges_bytes(&changed);

    if (solved->turn != TURN_MADE || solved->is_faulty || solved->fit == FIT_REWRITE ||
        count > MOST_BYTES_PUT_BACK)
        return;
    for (const WeirRange *range = changed.items + changed.count; range-- > changed.items;) {
        for (uint64_t at = range->end; at-- > range->start && count > 1 && !is_over(solve);) {
            SolvedInput trial = {.aim = solved->aim, .fit = solved->fit};
            uint8_t value = bytes[at];

            bytes[at] = solve->input->data[at];
            try(solve, alternative, &trial);
            if (trial.turn == TURN_MADE) {
                *solved = trial;
                count--;
            } else {
                bytes[at] = value;
            }
        }
    }
}

static void take(const Alternative *answer, void *data)
{
    Solve *solve = data;
    g_autofree uint8_t *bytes = g_memdup2(answer->bytes, answer->size);
    const Alternative alternative = {answer->question, answer->fit, bytes, answer->size};
    SolvedInput solved = {.aim = answer->question->aim, .fit = answer->fit};

    if (solve->failure)
        return;
    show_progress(answer->question, solve);
    try(solve, &alternative, &solved);
    put_back_needless(solve, &alternative, bytes, &solved);
    /* A rewrite is only a guess at how the program reads text. */
    if (solved.fit == FIT_REWRITE && solved.turn > TURN_MADE)
        return;
    if (!solve->failure &&
        g_hash_table_add(solve->stored,
                         g_compute_checksum_for_data(G_CHECKSUM_SHA1, bytes, answer->size)) &&
        (solved.input = store(solve, &alternative))) {
        solved.changed = changes_in(&alternative, solve->input);
        locate(solve, answer->question->site, &solved);
        g_array_append_val(solve->solving->inputs, solved);
    }
    if (solve->failure)
        g_atomic_int_set(&solve->stop, true);
}

static void describe_first_run(Solve *solve, const RunOutcome *first)
{
    const Formulas *formulas = first->formulas;
    WeirOutcome *outcome = report_outcome(solve->report);
    g_autofree char *ending = ending_of(solve, first);

    outcome->exit = first->exit;
    outcome->limit = first->end == RUN_TIMED_OUT       ? WEIR_LIMIT_TIME
                     : first->end == RUN_OUT_OF_MEMORY ? WEIR_LIMIT_MEMORY
                                                       : WEIR_LIMIT_NONE;
    if (first->end != RUN_EXITED && !outcome->cancelled)
        admit(solve, "On the input itself the program %s, so later branches were not seen.%s",
              ending,
              first->end == RUN_TIMED_OUT       ? " If it is only slow, raise --timeout."
              : first->end == RUN_OUT_OF_MEMORY ? " Raise --memory."
                                                : "");
    if (formulas->capped)
        admit(solve,
              "The formulas reached their cap of %u MiB, and later values are concrete. Raise it "
              "with --formula-memory.",
              solve->options->formula_mib);
    if (formulas->damaged)
        admit(solve, "Some of the engine's records were damaged, and were left out.");
    for (guint i = 0; i < formulas->concrete->len; i++) {
        Concrete concrete = g_array_index(formulas->concrete, Concrete, i);

        concrete.operation = report_intern(solve->report, concrete.operation);
        g_array_append_val(solve->solving->concrete, concrete);
    }
}

static void describe_search(Solve *solve, SearchCounts counts)
{
    SolverCounts solver = solver_counts(solve->solver);
    Solving *solving = solve->solving;

    solving->questions = counts.questions;
    solving->impossible = counts.impossible;
    solving->unanswered = counts.unanswered;
    solving->thinned = counts.thinned;
    solving->solver_questions = solver.asked;
    if (counts.cut_short && !g_atomic_int_get(&solve->stop))
        admit(solve, "The time ran out before every branch had been tried. Raise --time.");
    if (!counts.questions && !counts.cut_short)
        admit(solve, "The input steered no branch that formulas can follow. They stop at a pipe "
                     "between processes, and at floating point.");
    if (counts.untrue)
        admit(solve, "%" G_GUINT64_FORMAT " conditions were false of the input, and were left out.",
              counts.untrue);
    if (solver_failure(solve->solver))
        admit(solve, "%s", solver_failure(solve->solver));
    else if (solver.died)
        admit(solve, "The solver died on %" G_GUINT64_FORMAT " of its questions.", solver.died);
    if (solver.too_slow && !solver_failure(solve->solver))
        admit(solve,
              "The solver timed out on %" G_GUINT64_FORMAT
              " of its questions. To give it longer, raise --solver-timeout.",
              solver.too_slow);
}

static void explain_no_input(Solve *solve, const RunOutcome *first)
{
    const char *const *argv = solve->options->target.argv;
    g_autofree char *ending = ending_of(solve, first);
    g_autofree char *words = g_strjoinv(" ", (char **)argv);

    error_set(&solve->failure, WEIR_STEP_SUPERVISE, argv[0], 0,
              "never read its input, and %s; %s%s", ending,
              strstr(words, "@@") ? "if it reads stdin, leave out @@"
                                  : "if it takes a file, put @@ where the file's name goes",
              first->exit.value ? ", and if it needs other files, allow them with --read" : "");
}

static void search_from(Solve *solve, const RunOutcome *first)
{
    const SolveOptions *options = solve->options;
    if (options->seconds > 0)
        solve->deadline = g_get_monotonic_time() + (gint64)(options->seconds * G_USEC_PER_SEC);

    const Search search = {
        .goals = options->goals,
        .numbers = true,
        .wants = show_progress,
        .found = take,
        .data = solve,
        .deadline = solve->deadline,
        .stop = &solve->stop,
    };

    solve->trial_seconds =
        MIN(first->end == RUN_EXITED ? 1 + first->seconds : 1, options->run_seconds);
    describe_first_run(solve, first);
    solver_check(solve->solver, &solve->stop);
    describe_search(solve, alternatives_find(first->formulas, solve->input->data, solve->input->len,
                                             solve->solver, &search));
}

bool solve_run(Solve *solve, WeirError **error)
{
    const RunOutcome *first =
        runner_run(solve->runner, RUN_FORMULAS, solve->input->data, solve->input->len,
                   solve->options->run_seconds, &solve->failure);

    if (first && !first->touched_input && !g_atomic_int_get(&solve->stop))
        explain_no_input(solve, first);
    else if (first && first->formulas)
        search_from(solve, first);

    g_auto(GStrv) notes = target_notes(solve->target);
    for (char **note = notes; *note; note++)
        report_add_incomplete(solve->report, *note);
    note_time(solve);
    report_seal(solve->report);
    *error = g_steal_pointer(&solve->failure);
    return !*error;
}
