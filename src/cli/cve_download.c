#include <stdlib.h>

#include "cli/cve_options.h"
#include "cli/cve_tally.h"
#include "cve/checkout.h"
#include "cve/child.h"
#include "cve/pool.h"
#include "report/error.h"

static const Usage download_usage = {
    .name = "cve download-commits",
    .operands = "SELECTOR...",
    .summary = "Fetch both commits of each entry. Exits with 1 if one cannot be had.",
    .examples = "Example:\n"
                "  weir cve download-commits --anonymous '*'\n",
};

typedef struct {
    const CveOptions *options;
    const Entry *entry;
    bool over_ssh;
    GString *log;
    WeirError *error;
} Download;

static void download(void *item, G_GNUC_UNUSED void *data)
{
    Download *self = item;
    const Settings *settings = self->options->settings;
    const Entry *entry = self->entry;

    if (!checkout_fetch(settings, entry, POST, self->over_ssh, self->log, &self->error))
        return;
    if (checkout_state(&entry->sides[POST]) == CHECKOUT_WHOLE && checkout_is_not_one_patch(entry))
        error_set(&self->error, WEIR_STEP_READ, NULL, 0,
                  "prePatch is not a parent of postPatch, so it was not fetched");
    else
        checkout_fetch(settings, entry, PRE, self->over_ssh, self->log, &self->error);
}

static void notice_download(void *item, void *data)
{
    Tally *tally = data;
    const Download *done = item;

    if (done && !stop_within(0)) {
        tally->finished++;
        tally->failed += done->error != NULL;
        if (done->error || done->log->len)
            tally_erase(tally);
        g_autofree char *notes = child_last_lines(done->log->str, SIDES);
        if (done->error || *notes)
            cli_say("%s: %s", done->entry->id, done->error ? done->error->message : "fetched");
        fputs(notes, stderr);
    }
    tally_draw(tally);
}

static void download_free(Download *download)
{
    weir_error_free(download->error);
    g_string_free(download->log, true);
    g_free(download);
}

int cve_download(char **argv)
{
    g_auto(CveOptions) options = {0};
    gboolean anonymous = false;
    const GOptionEntry own[] = {
        OPTION_FLAG("anonymous", &anonymous, "Do not try GitHub over ssh first"),
        G_OPTION_ENTRY_NULL};
    unsigned takes = TAKES_CONFIG | TAKES_ENTRIES | TAKES_SOURCES | TAKES_JOBS;
    g_autoptr(Catalog) catalog = cve_parse(&options, &download_usage, takes, own, argv)
                                     ? cve_load_entries(&options, NULL)
                                     : NULL;
    if (!catalog)
        return STATUS_WEIR_FAILED;

    g_autoptr(GPtrArray) downloads = g_ptr_array_new_with_free_func((GDestroyNotify)download_free);
    FOR_EACH (const Entry, entry, catalog->entries) {
        Download each = {&options, entry, !anonymous, g_string_new(NULL), NULL};
        g_ptr_array_add(downloads, g_memdup2(&each, sizeof each));
    }

    Tally tally = tally_begin(NULL, downloads->len);
    stop_defer();
    pool_run(downloads, options.jobs, download, NULL, (Onlooker){notice_download, &tally});
    tally_erase(&tally);
    cli_say("%u of %u entries are in %s", tally.finished - tally.failed, tally.total,
            shown(options.settings->places[PLACE_SOURCES]));
    checkout_tidy(options.settings);
    stop_obey();
    return tally.failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
