/* The commands of 'weir cve' that read results: report and export. */
#include <stdlib.h>

#include "cli/cve_options.h"
#include "cve/render.h"
#include "cve/server.h"
#include "policy/canonical.h"
#include "report/error.h"

static const Usage report_usage = {
    .name = "cve report",
    .operands = "SELECTOR...",
    .summary = "Score the results. The kinds:\n"
               "  summary              The ranking, on stdout (the default)\n"
               "  json, csv, markdown  Every verdict, on stdout\n"
               "  html                 One page that works offline, in the reports folder\n"
               "  server               That page, on 127.0.0.1\n"
               "  txt                  The benchmark's nine tables, in the reports folder",
    .examples = "Examples:\n"
                "  weir cve report '*'\n"
                "  weir cve report --kind html '*'\n"
                "  weir cve report --baseline last-release.json '*'\n",
};

static const Usage export_usage = {
    .name = "cve export",
    .operands = "SELECTOR...",
    .summary = "Write the selected entries, with their runs, as one JSON file.",
    .examples = "Example:\n"
                "  weir cve export --export last-release.json '*'\n",
};

typedef enum { SUMMARY, JSON, CSV, MARKDOWN, HTML, SERVER, TABLES } Kind;
static const char *const kind_names[] = {"summary", "json",   "csv", "markdown",
                                         "html",    "server", "txt", NULL};

enum {
    USUAL_PORT = 8080,
    READS_RESULTS = TAKES_CONFIG | TAKES_ENTRIES | TAKES_SOURCES | TAKES_RESULTS |
                    TAKES_NO_SOURCES | TAKES_INCOMPLETE,
};

typedef struct {
    CveOptions options;
    char *import;
    GStrv tools;
    gboolean anonymize;
    char *kind;
    char *scoring;
    char *output;
    char *baseline;
    int port;
} Request;

static void request_clear(Request *request)
{
    cve_options_clear(&request->options);
    g_strfreev(request->tools);
    g_free(request->import);
    g_free(request->kind);
    g_free(request->scoring);
    g_free(request->output);
    g_free(request->baseline);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

#define RUN_OPTIONS(request)                                                                       \
    OPTION_TEXTS("tool", &(request).tools, "Only this tool; repeatable", "ID"),                    \
        OPTION_TEXT("import", &(request).import, "Read an export, not the entries and results",    \
                    "FILE"),                                                                       \
        OPTION_FLAG("anonymize", &(request).anonymize, "Number the tools and rules")

static Catalog *load_runs(Request *request)
{
    g_autoptr(Catalog) catalog = cve_load_entries(&request->options, request->import);
    g_autoptr(WeirError) error = NULL;

    if (!catalog)
        return NULL;
    if (!request->import &&
        !catalog_read_results(catalog, request->options.settings, true, &error)) {
        cli_fail(error);
        return NULL;
    }
    if (request->tools)
        catalog_keep_tools(catalog, (const char *const *)request->tools);

    /* To a gate, a tool with no runs has simply done worse. */
    g_autoptr(GPtrArray) present = catalog_tools(catalog);
    for (char **tool = request->tools; tool && *tool && !request->baseline; tool++) {
        if (!g_ptr_array_find(present, g_intern_string(*tool), NULL)) {
            cli_say("'%s' has no run among the selected entries; 'weir cve run' makes them",
                    shown(*tool));
            return NULL;
        }
    }
    return g_steal_pointer(&catalog);
}

static bool is_input(const Request *request, const char *path)
{
    const Settings *settings = request->options.settings;
    const char *files[] = {request->import, request->baseline, settings->file};
    const char *folders[] = {settings->places[PLACE_ENTRIES], settings->places[PLACE_RESULTS]};
    g_autofree char *real = canonical_path(path, NULL);
    g_autofree char *parent = g_path_get_dirname(real);
    bool found = false;

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *input = files[i] ? canonical_path(files[i], NULL) : NULL;
        found |= g_strcmp0(input, real) == 0;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(folders) && !request->import; i++) {
        g_autofree char *input = canonical_path(folders[i], NULL);
        found |= g_str_equal(input, parent);
    }
    return found;
}

/* To stdout if path is NULL; else the path goes there. */
static bool deliver(const Request *request, const char *path, const GString *text)
{
    g_autoptr(WeirError) error = NULL;

    if (!path)
        fwrite(text->str, 1, text->len, stdout);
    else if (is_input(request, path))
        error_set(&error, WEIR_STEP_WRITE, path, 0,
                  "this command reads from there; choose another place");
    else if (document_save_text(path, text, &error))
        puts(shown(path));
    if (error)
        cli_fail(error);
    return !error;
}

int cve_export(char **argv)
{
    g_auto(Request) request = {0};
    gboolean to_stdout = false;
    const GOptionEntry own[] = {
        RUN_OPTIONS(request),
        OPTION_FLAG("no-export-file", &to_stdout, "Write to stdout"),
        G_OPTION_ENTRY_NULL,
    };
    if (!cve_parse(&request.options, &export_usage, READS_RESULTS | TAKES_EXPORT, own, argv))
        return STATUS_WEIR_FAILED;

    g_autoptr(Catalog) catalog = load_runs(&request);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!catalog)
        return STATUS_WEIR_FAILED;
    if (request.anonymize)
        g_hash_table_unref(catalog_anonymize(catalog));
    catalog_export(catalog, text);
    g_string_append(text, to_stdout ? "\n" : "");
    return deliver(&request, to_stdout ? NULL : request.options.settings->places[PLACE_EXPORT],
                   text)
               ? cve_finish(EXIT_SUCCESS)
               : STATUS_WEIR_FAILED;
}

static bool write_tables(const Request *request, const Board *board)
{
    for (unsigned number = 0; number < TEXT_TABLES; number++) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_autofree char *name = render_text_table(text, board, number);
        g_autofree char *path =
            g_build_filename(request->options.settings->places[PLACE_REPORTS], name, NULL);
        if (!deliver(request, path, text))
            return false;
    }
    return true;
}

static bool serve(const Request *request, const GString *page)
{
    g_autoptr(WeirError) error = NULL;
    uint16_t port = request->port;
    int listener = server_listen(&port, &error);

    if (listener < 0) {
        cli_fail(error);
        return false;
    }
    printf("http://127.0.0.1:%u/\n", port);
    fflush(stdout);
    cli_say("serving the report until Ctrl-C");
    server_serve(listener, page);
}

static bool write_report(const Request *request, Kind kind, Scoring scoring, Catalog *catalog)
{
    static void (*const renderers[])(GString *, const Board *) = {
        render_summary, render_json, render_csv, render_markdown, render_html, render_html};
    const Settings *settings = request->options.settings;
    g_autoptr(GHashTable) real_names = request->anonymize ? catalog_anonymize(catalog) : NULL;
    g_autoptr(Board) board = board_new(catalog, kind == TABLES ? SCORING_UPSTREAM : scoring);
    if (kind == TABLES)
        return write_tables(request, board);

    g_autoptr(Store) store = request->import ? NULL : store_new(settings->places[PLACE_RESULTS]);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autofree char *page = g_build_filename(settings->places[PLACE_REPORTS], "index.html", NULL);
    board_add_facts(board, store, real_names);
    renderers[kind](text, board);
    if (!board->tools->len)
        cli_say("no tool has been run on these entries; see 'weir cve run --help'");
    if ((kind == JSON || kind == CSV) && board_count_by_counts(board)) {
        g_autoptr(GPtrArray) notes = totals_notes(board);
        cli_say("%s", (const char *)notes->pdata[0]);
    }
    if (kind == SUMMARY && board->tools->len)
        g_string_append(text, "\n--kind html writes a page with each entry's source and alerts.\n");
    if (kind == SERVER)
        return serve(request, text);
    return deliver(request, request->output ? request->output : kind == HTML ? page : NULL, text);
}

/* NULL after printing why. */
static GPtrArray *find_regressions(Request *request, Scoring scoring, const Catalog *catalog)
{
    g_autoptr(Catalog) saved = cve_load_entries(&request->options, request->baseline);
    if (!saved)
        return NULL;
    if (request->tools)
        catalog_keep_tools(saved, (const char *const *)request->tools);

    g_autoptr(Board) before = board_new(saved, scoring);
    g_autoptr(Board) now = board_new(catalog, scoring);
    if (before->tools->len)
        return board_regressions(now, before);
    cli_say("%s: it has no run of the selected tools and entries to compare with",
            shown(request->baseline));
    return NULL;
}

static int choose_kind(const Request *request)
{
    static const char *const endings[] = {"", ".json", ".csv", ".md", ".html"};

    if (request->kind)
        return g_str_equal(request->kind, "md") ? MARKDOWN
                                                : schema_find_word(kind_names, request->kind);

    int kind = request->output ? HTML : SUMMARY;
    while (kind != SUMMARY && !g_str_has_suffix(request->output, endings[kind]))
        kind--;
    return kind;
}

int cve_report(char **argv)
{
    g_auto(Request) request = {.port = USUAL_PORT};
    const GOptionEntry own[] = {
        OPTION_TEXT("kind", &request.kind, "One of the kinds above", "KIND"),
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &request.output,
         "Write it here; the ending can stand for --kind", "FILE"},
        OPTION_TEXT("scoring", &request.scoring, "strict (the default) or upstream", "NAME"),
        OPTION_TEXT("baseline", &request.baseline,
                    "Exit with 1 if a verdict is worse than in this export", "FILE"),
        {"port", 0, 0, G_OPTION_ARG_INT, &request.port, "The server's (default 8080; 0 for any)",
         "N"},
        RUN_OPTIONS(request),
        G_OPTION_ENTRY_NULL,
    };
    if (!cve_parse(&request.options, &report_usage, READS_RESULTS | TAKES_REPORTS, own, argv))
        return STATUS_WEIR_FAILED;

    int kind = choose_kind(&request);
    int scoring =
        request.scoring ? schema_find_word(scoring_names, request.scoring) : SCORING_STRICT;
    if (kind < 0)
        return cli_unknown(&report_usage, "kind", request.kind, kind_names);
    if (scoring < 0)
        return cli_unknown(&report_usage, "scoring", request.scoring, scoring_names);
    if (request.port < 0 || request.port > UINT16_MAX)
        return cli_misuse(&report_usage, "--port takes a number from 0 to %d", UINT16_MAX);
    if (request.output && kind >= SERVER)
        return cli_misuse(&report_usage, "--kind %s is not one file, so -o cannot take it",
                          kind_names[kind]);
    if (request.baseline && kind == SERVER)
        return cli_misuse(&report_usage, "a server does not end, so it cannot be a gate");

    g_autoptr(Catalog) catalog = load_runs(&request);
    if (!catalog)
        return STATUS_WEIR_FAILED;

    g_autoptr(GPtrArray) worse =
        request.baseline ? find_regressions(&request, scoring, catalog) : g_ptr_array_new();
    if (!worse || !write_report(&request, kind, scoring, catalog))
        return STATUS_WEIR_FAILED;

    int status = cve_finish(worse->len ? EXIT_FAILURE : EXIT_SUCCESS);
    FOR_EACH (const char, line, worse)
        cli_say("worse than the baseline: %s", line);
    if (request.baseline && !worse->len)
        cli_say("no verdict is worse than in %s", shown(request.baseline));
    return status;
}
