#include "report/save.h"

#include <string.h>

#include "report/error.h"
#include "report/forms.h"
#include "report/page.h"
#include "report/replace.h"

typedef struct {
    const WeirReport *report;
    const char *path;
    SaveOptions options;
} Saving;

ReportForm save_form(const char *path)
{
    static const char *const endings[] = {
        [FORM_JSON] = ".json", [FORM_TEXT] = ".txt",    [FORM_DEPFILE] = ".d",
        [FORM_DOT] = ".dot",   [FORM_SARIF] = ".sarif", [FORM_HTML] = ".html",
    };
    const char *ending = strrchr(path, '.');

    for (ReportForm form = FORM_JSON; ending && form < G_N_ELEMENTS(endings); form++) {
        if (g_ascii_strcasecmp(ending, endings[form]) == 0)
            return form;
    }
    return FORM_UNKNOWN;
}

static bool check_ending(const char *path, WeirError **error)
{
    return save_form(path) != FORM_UNKNOWN ||
           error_set(error, WEIR_STEP_WRITE, path, 0,
                     "unknown kind of report: the name must end in .json, .html, .txt, .sarif, .d "
                     "or .dot");
}

bool save_check(const char *path, WeirError **error)
{
    return check_ending(path, error) && replace_check(path, error);
}

static void write_form(FILE *stream, const void *data)
{
    const Saving *saving = data;
    ReportForm form = save_form(saving->path);

    if (form == FORM_JSON)
        json_write(saving->report, stream);
    else if (form == FORM_TEXT)
        text_write(saving->report, stream);
    else if (form == FORM_DOT)
        dot_write(saving->report, stream);
    else if (form == FORM_SARIF)
        sarif_write(saving->report, stream);
    else if (form == FORM_HTML)
        html_write(saving->report, !saving->options.no_excerpts, stream);
    else
        depfile_write(saving->report, saving->path, saving->options.targets, stream);
}

bool save_report(const WeirReport *report, const char *path, SaveOptions options, WeirError **error)
{
    const Saving saving = {report, path, options};

    return check_ending(path, error) && replace_file(path, write_form, &saving, error);
}

bool weir_report_save(const WeirReport *report, const char *path, WeirError **error)
{
    return save_report(report, path, (SaveOptions){0}, error);
}

/* Compilers put the first prerequisite on the targets' line, and weir never does. */
static bool opens_a_depfile(const char *line)
{
    return g_str_has_suffix(line, ": \\\n") || g_str_has_suffix(line, ":\n");
}

bool save_holds_report(const char *path)
{
    FILE *stream = fopen(path, "re");
    if (!stream)
        return false;

    bool holds;
    if (save_form(path) == FORM_DEPFILE) {
        g_autofree char *line = NULL;
        size_t size = 0;
        holds = getline(&line, &size, stream) < 0 || opens_a_depfile(line);
    } else {
        char start[64];
        start[fread(start, 1, sizeof start - 1, stream)] = '\0';
        holds = g_str_has_prefix(start, TEXT_OPENING) || g_str_has_prefix(start, DOT_OPENING) ||
                g_str_has_prefix(start, SARIF_OPENING) || g_str_has_prefix(start, PAGE_OPENING) ||
                (g_str_has_prefix(start, JSON_OPENING) && strstr(start, ",\n  \"command\": ["));
    }
    fclose(stream);
    return holds;
}
