#include "cli/cve_options.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <string.h>

#include "report/error.h"

enum { MOST_JOBS = 1024 };

void cve_options_clear(CveOptions *options)
{
    g_clear_pointer(&options->selection, selection_free);
    g_clear_pointer(&options->settings, settings_free);
    for (Place place = 0; place < PLACE_ARCHIVE; place++)
        g_free(options->places[place]);
    g_free(options->config_file);
    g_strfreev(options->operands);
}

static GArray *shared_options(CveOptions *options, unsigned takes)
{
    char **places = options->places;
    const struct {
        unsigned bit;
        GOptionEntry entry;
    } all[] = {
        {TAKES_JOBS,
         {"jobs", 'j', 0, G_OPTION_ARG_INT, &options->jobs,
          "How many at once (default: one for each core)", "N"}},
        {TAKES_CONFIG, OPTION_TEXT("config-file", &options->config_file,
                                   "The config (default: ./config.json)", "FILE")},
        {TAKES_ENTRIES, OPTION_TEXT("bcves", &places[PLACE_ENTRIES], "The entries", "DIR")},
        {TAKES_SOURCES, OPTION_TEXT("sources", &places[PLACE_SOURCES], "The checkouts", "DIR")},
        {TAKES_RESULTS, OPTION_TEXT("results", &places[PLACE_RESULTS], "The tools' logs", "DIR")},
        {TAKES_REPORTS,
         OPTION_TEXT("reports", &places[PLACE_REPORTS], "Where tables and the page go", "DIR")},
        {TAKES_EXPORT, OPTION_TEXT("export", &places[PLACE_EXPORT], "Where it goes", "FILE")},
        {TAKES_NO_SOURCES,
         OPTION_FLAG("no_sources", &options->no_sources, "Neither name nor use the checkouts")},
        {TAKES_INCOMPLETE, OPTION_FLAG("allow-incomplete", &options->allow_incomplete,
                                       "Also take entries that are not complete")},
        {TAKES_CONFIG, OPTION_FLAG("non-fatal-validation-errors", &options->lenient,
                                   "Use files that fail their schema")},
    };
    GArray *table = g_array_new(true, true, sizeof(GOptionEntry));

    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        if (takes & all[i].bit)
            g_array_append_val(table, all[i].entry);
    }
    return table;
}

/* The one option that starts so, or else NULL; rivals gets the names of several. */
static const GOptionEntry *find_option(const GOptionEntry *const *tables, const char *start,
                                       GString *rivals)
{
    const GOptionEntry *found = NULL;
    unsigned count = 0;

    for (; *tables; tables++) {
        for (const GOptionEntry *entry = *tables; entry->long_name; entry++) {
            if (g_str_equal(entry->long_name, start))
                return entry;
            if (!g_str_has_prefix(entry->long_name, start) || entry->flags & G_OPTION_FLAG_HIDDEN)
                continue;
            g_string_append_printf(rivals, "%s--%s", count++ ? " or " : "", entry->long_name);
            found = entry;
        }
    }
    return count == 1 ? found : NULL;
}

static bool spell_out(const Usage *usage, const GOptionEntry *const *tables, char **argv)
{
    for (char **word = argv + 1; *word && !g_str_equal(*word, "--"); word++) {
        if (!g_str_has_prefix(*word, "--"))
            continue;
        const char *value = strchrnul(*word, '=');
        g_autofree char *start = g_strndup(*word + 2, value - *word - 2);
        g_autoptr(GString) rivals = g_string_new(NULL);
        const GOptionEntry *entry = find_option(tables, start, rivals);
        if (!entry && rivals->len) {
            cli_misuse(usage, "--%s could be %s", start, rivals->str);
            return false;
        }
        if (!entry)
            continue;

        g_autofree char *whole = g_strconcat("--", entry->long_name, value, NULL);
        *word = (char *)g_intern_string(whole);
        word += !*value && entry->arg != G_OPTION_ARG_NONE && word[1];
    }
    return true;
}

static int count_cores(void)
{
    cpu_set_t allowed;

    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                               : (int)g_get_num_processors();
}

bool cve_parse(CveOptions *options, const Usage *usage, unsigned takes, const GOptionEntry *own,
               char **argv)
{
    *options = (CveOptions){usage, .jobs = count_cores()};
    /* If this was inherited as ignored, no child's status could be had. */
    signal(SIGCHLD, SIG_DFL);

    g_autoptr(GArray) shared = shared_options(options, takes);
    const GOptionEntry *tables[] = {own ? own : (const GOptionEntry[]){G_OPTION_ENTRY_NULL},
                                    &g_array_index(shared, GOptionEntry, 0), NULL};
    char **operands = spell_out(usage, tables, argv) ? cli_parse(usage, tables, argv) : NULL;
    if (!operands)
        return false;
    options->operands = g_strdupv(operands);

    for (Place place = 0; place < PLACE_ARCHIVE; place++) {
        if (options->places[place] && !*options->places[place]) {
            cli_misuse(usage, "--%s is empty", settings_key(place));
            return false;
        }
    }
    if (options->jobs < 1 || options->jobs > MOST_JOBS) {
        cli_misuse(usage, "--jobs takes a number from 1 to %d", MOST_JOBS);
        return false;
    }
    return true;
}

bool cve_load_settings(CveOptions *options)
{
    g_autoptr(WeirError) error = NULL;

    options->settings = settings_load(options->config_file, cli_say, &error);
    if (!options->settings) {
        cli_fail(error);
        return false;
    }
    options->settings->lenient = options->lenient;
    for (Place place = 0; place < PLACE_ARCHIVE; place++) {
        if (options->places[place])
            settings_set_place(options->settings, place, options->places[place]);
    }
    return true;
}

bool cve_load_selection(CveOptions *options)
{
    g_autoptr(WeirError) error = NULL;

    if (!*options->operands) {
        cli_misuse(options->usage, "no selector given; '*' selects every entry");
        return false;
    }
    options->selection = selection_parse((const char *const *)options->operands, &error);
    if (!options->selection)
        cli_fail(error);
    return options->selection && cve_load_settings(options);
}

Catalog *cve_load_entries(CveOptions *options, const char *import)
{
    if (!options->selection && !cve_load_selection(options))
        return NULL;

    g_autoptr(WeirError) error = NULL;
    Choice choice = {options->selection, options->allow_incomplete, options->no_sources};
    Catalog *catalog = import ? catalog_import(options->settings, &choice, import, &error)
                              : catalog_load(options->settings, &choice, &error);
    if (!catalog)
        cli_fail(error);
    return catalog;
}

char *cve_own_path(void)
{
    char *path = g_file_read_link("/proc/self/exe", NULL);

    return path ? path : g_strdup("weir");
}

int cve_finish(int status)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    cli_say("cannot write to stdout: %s", g_strerror(errno));
    return STATUS_WEIR_FAILED;
}
