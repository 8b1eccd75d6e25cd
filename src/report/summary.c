/* A run on one screen. */
#include <string.h>

#include "report/causes.h"
#include "report/closure.h"
#include "report/fold.h"
#include "report/footprint.h"
#include "report/forms.h"
#include "report/hops.h"
#include "report/places.h"
#include "report/printable.h"
#include "report/programs.h"
#include "report/refusals.h"
#include "report/story.h"
#include "report/words.h"

#define BOLD "1"
#define DIM "2"
#define RED "1;31"
#define GREEN "1;32"
#define YELLOW "1;33"
#define MAGENTA "1;35"
#define CYAN "1;36"

enum {
    NETWORK_LINES = 2,
    QUESTION_LINES = 3,
    COUNT_LINES = 2,
    CAUSE_LINES = 8,
    INCOMPLETE_LINES_AFTER_FLOWS = 9,
    MISSING_SHOWN = 3,
    CHAINS_SHOWN = 3,
    SLOWEST_SHOWN = 4,
    NAME_COLUMNS = 24
};

typedef struct {
    const WeirReport *report;
    const Footprint *footprint;
    const Places *places;
    bool colour;
    GString *out;
    unsigned lines;
    size_t system_paths;
    size_t temporaries;
    size_t absent_paths;
} Summary;

/* With every row at its longest, two lines of the screen are left for what weir could not see. */
typedef struct {
    const char *label;
    const char *style;
    PathRole role;
    unsigned max_lines;
} PathRow;

static const PathRow path_rows[] = {
    {"Denied", RED, ROLE_DENIED, 1},      {"Wrote", GREEN, ROLE_WRITTEN, 4},
    {"Removed", YELLOW, ROLE_REMOVED, 1}, {"Unchanged", DIM, ROLE_UNCHANGED, 1},
    {"Read", CYAN, ROLE_INPUT, 4},        {"Listed", CYAN, ROLE_LISTED, 1},
};

static void append_styled(Summary *summary, const char *style, const char *text)
{
    if (summary->colour && style)
        g_string_append_printf(summary->out, "\033[%sm%s\033[0m", style, text);
    else
        g_string_append(summary->out, text);
}

static void add_lines(Summary *summary, const char *label, const char *style, char **lines)
{
    for (; *lines; lines++, label = "") {
        g_string_append(summary->out, "  ");
        append_styled(summary, *label ? style : NULL, label);
        g_string_append_printf(summary->out, "%*s", LABEL_COLUMNS - 2 - (int)strlen(label), "");
        append_styled(summary, g_str_equal(style, DIM) ? DIM : NULL, *lines);
        g_string_append_c(summary->out, '\n');
        summary->lines++;
    }
}

static void add_row(Summary *summary, const char *label, const char *style, const Row *row,
                    unsigned max_lines)
{
    g_auto(GStrv) lines = row_lines(row, max_lines);

    add_lines(summary, label, style, lines);
}

static bool is_success(WeirExit exit)
{
    return exit.kind == WEIR_EXIT_CODE && exit.value == 0;
}

static void add_heading(Summary *summary)
{
    static const char opening[] = "weir: ";
    const WeirOutcome *outcome = weir_report_outcome(summary->report);
    bool succeeded = is_success(outcome->exit) && !outcome->limit && !outcome->cancelled;
    g_autoptr(GString) ending = g_string_new(NULL);
    g_autoptr(GString) command = g_string_new(NULL);

    words_append_outcome(ending, outcome);
    words_append_command(command, outcome->command);
    layout_shorten(command, SCREEN_COLUMNS - strlen(opening) - strlen(" ") - ending->len);
    g_string_append(summary->out, opening);
    append_styled(summary, BOLD, command->str);
    g_string_append_c(summary->out, ' ');
    append_styled(summary, succeeded ? GREEN : RED, ending->str);
    g_string_append_c(summary->out, '\n');
    summary->lines++;
}

static void add_closure(Summary *summary)
{
    g_autofree char *sentence = closure_tell(summary->report, summary->places);
    g_auto(GStrv) lines = sentence ? layout_hang(sentence) : NULL;
    unsigned before = summary->lines;

    if (lines)
        add_lines(summary, "Secret", YELLOW, lines);
    summary->lines = before; /* it goes with the refusals */
}

/* These may overflow the screen, since a flag that is cut short is of no use. */
static void add_refusals(Summary *summary)
{
    g_autoptr(GPtrArray) told = refusals_tell(summary->report);
    bool audited = weir_report_outcome(summary->report)->audited;

    if (told->len == 0)
        return;
    g_string_append(summary->out, "  ");
    append_styled(summary, RED, audited ? "Would be refused" : "Refused");
    g_string_append_c(summary->out, '\n');
    for (guint i = 0; i < told->len; i++) {
        const Telling *telling = told->pdata[i];
        g_string_append(summary->out, "    ");
        append_styled(summary, BOLD, telling->what);
        g_string_append_printf(summary->out, "\n      %s\n", telling->why);
    }
}

static void add_questions(Summary *summary)
{
    g_autoptr(Row) row = row_new();
    g_autoptr(GString) text = g_string_new(NULL);
    const WeirQuestion *question;

    for (size_t i = 0; (question = weir_report_question(summary->report, i)); i++) {
        bool is_folder = question->whole_folder && question->folder;
        g_string_printf(text, "%s ", question->action);
        printable_append(text, path_relative(is_folder ? question->folder : question->target,
                                             summary->places->cwd));
        g_string_append_printf(text, "%s (%s)", is_folder ? "/" : "",
                               answer_words.names[question->answer]);
        row_add(row, text->str, 1);
    }

    /* Like the refusals, these are beyond the screen's budget. */
    unsigned lines = summary->lines;
    add_row(summary, "Asked", YELLOW, row, QUESTION_LINES);
    summary->lines = lines;
}

/* Then a refused path or address needs no other mention. */
static bool has_refusals(const Summary *summary)
{
    return weir_report_refusal_count(summary->report) > 0;
}

/* A folder that the run made or removed goes without saying, once something in it is named. */
static void drop_implied_folders(GPtrArray *paths, const Footprint *footprint)
{
    g_autoptr(GHashTable) unimplied = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) parent = g_string_new(NULL);

    for (guint i = 0; i < paths->len; i++) {
        if (footprint_type(footprint, paths->pdata[i]) == WEIR_FILE_DIRECTORY)
            g_hash_table_add(unimplied, paths->pdata[i]);
    }
    for (guint i = 0; i < paths->len; i++) {
        g_string_assign(parent, paths->pdata[i]);
        g_string_truncate(parent, (size_t)(path_last_name(parent->str) - parent->str) - 1);
        g_hash_table_remove(unimplied, parent->str);
    }

    guint kept = 0;
    for (guint i = 0; i < paths->len; i++) {
        if (footprint_type(footprint, paths->pdata[i]) != WEIR_FILE_DIRECTORY ||
            g_hash_table_contains(unimplied, paths->pdata[i]))
            paths->pdata[kept++] = paths->pdata[i];
    }
    g_ptr_array_set_size(paths, (int)kept);
}

static char *name_of(const Summary *summary, const char *path)
{
    bool is_folder = footprint_type(summary->footprint, path) == WEIR_FILE_DIRECTORY;

    return places_name(summary->places, path, is_folder);
}

static void add_path_row(Summary *summary, const PathRow *kind, const GPtrArray *paths)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new_full(paths->len, g_free);
    for (guint i = 0; i < paths->len; i++)
        g_ptr_array_add(names, name_of(summary, paths->pdata[i]));

    g_autoptr(Row) row = fold_names(names, kind->max_lines);
    add_row(summary, kind->label, kind->style, row, kind->max_lines);
}

static void add_paths(Summary *summary)
{
    const Footprint *footprint = summary->footprint;
    GPtrArray *by_role[ROLE_COUNT];

    for (PathRole role = 0; role < ROLE_COUNT; role++)
        by_role[role] = g_ptr_array_new();
    for (guint i = 0; i < footprint->paths->len; i++) {
        char *path = footprint->paths->pdata[i];
        PathRole role = footprint_role(footprint, path);
        if (role == ROLE_DENIED && has_refusals(summary))
            continue;
        if (role != ROLE_DENIED && places_is_system(summary->places, path) &&
            !footprint_changed(footprint, path))
            summary->system_paths++;
        else
            g_ptr_array_add(by_role[role], path);
    }
    summary->temporaries = by_role[ROLE_TEMPORARY]->len;
    summary->absent_paths = by_role[ROLE_ABSENT]->len;
    drop_implied_folders(by_role[ROLE_WRITTEN], footprint);
    drop_implied_folders(by_role[ROLE_REMOVED], footprint);

    for (const PathRow *kind = path_rows; kind < path_rows + G_N_ELEMENTS(path_rows); kind++)
        add_path_row(summary, kind, by_role[kind->role]);
    for (PathRole role = 0; role < ROLE_COUNT; role++)
        g_ptr_array_unref(by_role[role]);
}

/* Most misses are steps of a search that goes on to succeed. After a failure, the last names that
 * a failing process found nowhere are the likely cause. */
static void add_missing(Summary *summary)
{
    if (is_success(weir_report_outcome(summary->report)->exit))
        return;

    const Footprint *footprint = summary->footprint;
    g_autoptr(GHashTable) settled = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < footprint->paths->len; i++) {
        if (footprint_role(footprint, footprint->paths->pdata[i]) != ROLE_ABSENT)
            g_hash_table_add(settled, (void *)path_last_name(footprint->paths->pdata[i]));
    }

    g_autoptr(Row) row = row_new();
    size_t index = weir_report_access_count(summary->report);
    while (index > 0 && row->items->len < MISSING_SHOWN) {
        const WeirAccess *access = weir_report_access(summary->report, --index);
        const WeirProcess *process = weir_report_find_process(summary->report, access->process);
        if (!process || process->exit.kind != WEIR_EXIT_CODE || is_success(process->exit) ||
            footprint_role(footprint, access->path) != ROLE_ABSENT ||
            places_is_system(summary->places, access->path) ||
            !g_hash_table_add(settled, (void *)path_last_name(access->path)))
            continue;

        g_autofree char *name = name_of(summary, access->path);
        g_autofree char *shown = weir_printable(name);
        row_add(row, shown, 0);
    }
    add_row(summary, "Not found", YELLOW, row, 1);
}

/* The addresses of the binds that a listen speaks for. Port 0 asks the kernel to choose one. */
static GHashTable *binds_of_listeners(const WeirReport *report)
{
    GHashTable *binds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const WeirConnection *connection;

    for (size_t i = 0; (connection = weir_report_connection(report, i)); i++) {
        if (connection->kind != WEIR_CONNECTION_LISTEN)
            continue;
        const char *address = connection->address;
        const char *port = strrchr(address, ':');
        g_hash_table_add(binds, g_strdup(address));
        if (port && connection->family != WEIR_FAMILY_UNIX)
            g_hash_table_add(binds, g_strdup_printf("%.*s:0", (int)(port - address), address));
    }
    return binds;
}

static void add_network(Summary *summary)
{
    g_autoptr(GHashTable) implied_binds = binds_of_listeners(summary->report);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(Row) row = row_new();
    g_autoptr(GString) text = g_string_new(NULL);
    const WeirConnection *connection;

    for (size_t i = 0; (connection = weir_report_connection(summary->report, i)); i++) {
        bool implied = connection->kind == WEIR_CONNECTION_BIND &&
                       g_hash_table_contains(implied_binds, connection->address);
        if ((connection->allowed && implied) || places_is_system_socket(connection->address))
            continue;
        if (!connection->allowed && has_refusals(summary))
            continue;
        g_string_printf(text, "%s ", connection_kind_words.names[connection->kind]);
        printable_append(text, path_relative(connection->address, summary->places->cwd));
        g_string_append(text, connection->allowed ? "" : " (denied)");
        if (g_hash_table_add(seen, g_strdup(text->str)))
            row_add(row, text->str, 1);
    }
    add_row(summary, "Network", MAGENTA, row, NETWORK_LINES);
}

static void set_program_name(GString *text, const char *name)
{
    g_string_truncate(text, 0);
    printable_append(text, name);
    layout_shorten(text, NAME_COLUMNS);
}

static void add_slowest(Summary *summary)
{
    if (weir_report_process_count(summary->report) < 2)
        return;

    g_autoptr(GPtrArray) programs = programs_by_time(summary->report);
    g_autoptr(Row) row = row_new();
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < MIN(programs->len, SLOWEST_SHOWN); i++) {
        const Program *program = programs->pdata[i];
        set_program_name(text, program->name);
        g_string_append_c(text, ' ');
        words_append_duration(text, program->own_ms);
        if (program->runs > 1)
            g_string_append_printf(text, " (%zu runs)", program->runs);
        /* Of no weight, since a ranking needs no "and N more". */
        row_add(row, text->str, 0);
    }
    add_row(summary, "Slowest", BOLD, row, 1);
}

static void add_survivors(Summary *summary, const char *label, WeirSurvivor fate)
{
    g_autoptr(Row) row = row_new();
    g_autoptr(GString) text = g_string_new(NULL);
    const WeirProcess *process;

    for (size_t i = 0; (process = weir_report_process(summary->report, i)); i++) {
        if (process->survivor != fate)
            continue;
        set_program_name(text, program_name(process));
        g_string_append_printf(text, " (pid %d)", process->pid);
        row_add(row, text->str, 1);
    }
    add_row(summary, label, YELLOW, row, 1);
}

static void add_count(Row *row, size_t count, const char *noun)
{
    g_autoptr(GString) text = g_string_new(NULL);

    words_append_count(text, count, noun);
    if (count)
        row_add(row, text->str, 0);
}

static void add_counts(Summary *summary)
{
    g_autoptr(Row) row = row_new();

    add_count(row, weir_report_process_count(summary->report), "process");
    add_count(row, summary->system_paths, "system path");
    add_count(row, summary->temporaries, "temporary file");
    add_count(row, summary->absent_paths, "absent path");
    add_row(summary, "Counted", DIM, row, COUNT_LINES);
}

static void add_incomplete(Summary *summary)
{
    size_t count = weir_report_incomplete_count(summary->report);

    for (size_t i = 0; i < count; i++) {
        const char *label = i ? "" : "Incomplete";
        unsigned room = SCREEN_LINES - summary->lines - (i + 1 < count);
        g_auto(GStrv) lines = layout_wrap(weir_report_incomplete(summary->report, i), MAX(room, 1));
        if (room == 0) {
            g_autofree char *more = g_strdup_printf("and %zu more", count - i);
            add_lines(summary, label, RED, (char *[]){more, NULL});
            break;
        }
        add_lines(summary, label, RED, lines);
    }
}

static void add_flows(Summary *summary)
{
    if (nothing_was_tainted(summary->report)) {
        g_autofree char *causes = causes_for_nothing(summary->report, summary->places);
        g_auto(GStrv) lines = layout_wrap(causes, CAUSE_LINES);
        add_lines(summary, "Input", YELLOW, (char *[]){"Nothing was tainted.", NULL});
        add_lines(summary, "Why", YELLOW, lines);
        return;
    }

    g_auto(Story) story = story_tell(summary->report, summary->places);
    add_lines(summary, "Input", CYAN, story.input);
    g_auto(GStrv) chains = hops_tell(summary->report, summary->places, CHAINS_SHOWN);
    add_lines(summary, "Chain", CYAN, chains);
    add_lines(summary, "Output", GREEN, story.outputs);
    add_lines(summary, "Steers", MAGENTA, story.steered);
    add_lines(summary, "Never used", BOLD, story.unused);
    add_lines(summary, "Hint", YELLOW, story.hint);
}

void summary_write(const WeirReport *report, bool colour, FILE *stream)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (*report_solving(report)) {
        text_append_solving(g_string_append(out, "weir: "), report, true);
        form_flush(out, stream);
        return;
    }
    if (weir_report_search(report) || weir_report_finding_count(report)) {
        g_string_append(out, "weir: ");
        text_append_search(out, report, true, colour);
        form_flush(out, stream);
        return;
    }

    g_autoptr(Footprint) footprint = footprint_new(report);
    g_auto(Places) places;
    places_init(&places, weir_report_outcome(report)->cwd);
    Summary summary = {
        .report = report,
        .footprint = footprint,
        .places = &places,
        .colour = colour,
        .out = out,
    };

    add_heading(&summary);
    add_closure(&summary);
    add_refusals(&summary);
    add_questions(&summary);
    if (weir_report_taint(report)) {
        add_flows(&summary);
        add_missing(&summary);
        /* Like the refusals, a way out that is cut short is of no use. */
        summary.lines = SCREEN_LINES - INCOMPLETE_LINES_AFTER_FLOWS;
    } else {
        add_paths(&summary);
        add_missing(&summary);
        add_network(&summary);
        add_slowest(&summary);
        add_survivors(&summary, "Killed", WEIR_SURVIVOR_KILLED);
        add_survivors(&summary, "Spared", WEIR_SURVIVOR_SPARED);
        add_counts(&summary);
    }
    add_incomplete(&summary);
    form_flush(out, stream);
}
