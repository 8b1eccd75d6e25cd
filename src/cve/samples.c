#include "cve/samples.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cve/checkout.h"
#include "cve/child.h"
#include "report/embedded.h"
#include "report/error.h"
#include "report/footprint.h"
#include "sandbox/temporary.h"

#define FAULT " /* FAULT */"

enum { HUNT_SECONDS = 5 };

/* Made by the build, from examples/. */
extern const Embedded sample_files[];

typedef struct {
    const char *id;
    const char *folder;
    const char *name;
    const char *extension;
    const char *cwe;
    const char *explanation;
} Sample;

static const Sample samples[] = {
    {"CVE-2099-0001", "cve", "label", "c", "CWE-787", "Off-by-one write"},
    {"CVE-2099-0002", "cve", "ticket", "c", "CWE-416", "Use after free"},
    {"CVE-2099-0003", "parsers", "settings", "c", "CWE-787", "Unbounded copy"},
    {"CVE-2099-0004", "parsers", "echo", "c", "CWE-125", "Trusted length field"},
    {"CVE-2099-0005", "parsers", "archive", "c", "CWE-415", "Double free"},
    {"CVE-2099-0006", "parsers", "markup", "c", "CWE-476", "Null dereference"},
    {"CVE-2099-0007", "parsers", "journal", "c", "CWE-134", "Input used as a format"},
    {"CVE-2099-0008", "cve", "archiver", "js", "CWE-78", "Shell injection"},
    {"CVE-2099-0009", "cve", "options", "js", "CWE-94", "Input run as code"},
    {"CVE-2099-0010", "cve", "pages", "js", "CWE-22", "Path traversal"},
};

static bool is_c(const Sample *sample)
{
    return g_str_equal(sample->extension, "c");
}

/* One side's code, with no trace of the other or of where the fault is. */
static GString *choose_side(const Sample *sample, SideName side, unsigned *weak_line)
{
    g_autofree char *name =
        g_strdup_printf("%s/%s.%s", sample->folder, sample->name, sample->extension);
    g_auto(GStrv) lines = g_strsplit(embedded_find(sample_files, name)->text, "\n", -1);
    GString *code = g_string_new("/* Model-written, as a sample for 'weir cve'. */\n");
    unsigned number = 1;
    bool taking = true;

    for (char **line = lines + 1; *line && line[1]; line++) {
        const char *directive = *line + strspn(*line, "/ ");
        if (g_str_equal(directive, "#ifdef FIXED") || g_str_equal(directive, "#ifndef FIXED")) {
            taking = g_str_has_prefix(directive, "#ifdef") == (side == POST);
        } else if (g_str_equal(directive, "#else") || g_str_equal(directive, "#endif")) {
            taking = !taking || g_str_equal(directive, "#endif");
        } else if (taking) {
            char *mark = strstr(*line, FAULT);
            number++;
            if (mark && side == PRE)
                *weak_line = number;
            if (mark)
                *mark = '\0';
            g_string_append_printf(code, "%s\n", g_strchomp(*line));
        }
    }
    g_string_replace(code, "../parsers/", "", 0);
    return code;
}

static bool copy_out(const char *name, const char *folder, const char *as, WeirError **error)
{
    const Embedded *file = embedded_find(sample_files, name);
    g_autoptr(GString) content = g_string_new_len(file->text, (gssize)file->size);
    g_autofree char *path = g_build_filename(folder, as, NULL);

    return document_save_text(path, content, error);
}

/* With nobody's settings and a fixed time, the commits have the same ids everywhere. */
static bool run_git(const char *folder, GString *output, const char *const *argv, WeirError **error)
{
    static const char *const fixed[][2] = {
        {"GIT_CONFIG_GLOBAL", "/dev/null"},          {"GIT_CONFIG_NOSYSTEM", "1"},
        {"GIT_AUTHOR_NAME", "weir cve init"},        {"GIT_COMMITTER_NAME", "weir cve init"},
        {"GIT_AUTHOR_EMAIL", "init@weir.invalid"},   {"GIT_COMMITTER_EMAIL", "init@weir.invalid"},
        {"GIT_AUTHOR_DATE", "2000-01-01T00:00:00Z"}, {"GIT_COMMITTER_DATE", "2000-01-01T00:00:00Z"},
    };
    g_auto(GStrv) environment = checkout_git_environment();

    for (size_t i = 0; i < G_N_ELEMENTS(fixed); i++)
        environment = g_environ_setenv(environment, fixed[i][0], fixed[i][1], true);
    return child_check((Child){argv, folder, environment, .output = output}, error);
}

#define GIT(...) ((const char *[]){"git", __VA_ARGS__, NULL})

static bool commit_side(const Sample *sample, SideName side, const char *folder, json_object *entry,
                        WeirError **error)
{
    unsigned line = 0;
    g_autoptr(GString) code = choose_side(sample, side, &line);
    g_autoptr(GString) id = g_string_new(NULL);
    g_autofree char *path = g_strdup_printf("%s/%s.%s", folder, sample->name, sample->extension);
    const char *subject = side == PRE ? "Add the program" : "Fix its fault";

    if (!document_save_text(path, code, error) ||
        !run_git(folder, NULL, GIT("add", "--force", "."), error) ||
        !run_git(folder, NULL, GIT("-c", "maintenance.auto=false", "commit", "-qm", subject),
                 error) ||
        !run_git(folder, id, GIT("rev-parse", "HEAD"), error))
        return false;

    json_object *object = put_object(entry, side_names[side]);
    put_text(object, "commit", g_strchomp(id->str));
    if (side == PRE) {
        g_autofree char *explanation = g_strconcat(sample->explanation, SAMPLE_MARK, NULL);
        json_object *weakness = put_object(put_list(object, "weaknesses"), NULL);
        json_object *location = put_object(weakness, "location");
        put_text(location, "file", path_last_name(path));
        put_number(location, "line", line);
        put_text(weakness, "explanation", explanation);
    }
    return true;
}

static bool fill_repository(const Sample *sample, const char *folder, json_object *entry,
                            WeirError **error)
{
    g_autofree char *seed = g_strdup_printf("%s/seeds/%s/seed", sample->folder, sample->name);

    if (is_c(sample) && !(copy_out("parsers/input.h", folder, "input.h", error) &&
                          copy_out(seed, folder, "seeds/seed", error)))
        return false;
    return run_git(folder, NULL, GIT("init", "--quiet", "--template=", "--initial-branch=main"),
                   error) &&
           commit_side(sample, PRE, folder, entry, error) &&
           commit_side(sample, POST, folder, entry, error);
}

static bool write_sample(const Sample *sample, const char *repositories, const char *path,
                         WeirError **error)
{
    g_autofree char *repository = g_build_filename(repositories, sample->id, NULL);
    g_autofree char *draft = g_build_filename(repositories, ".unfinished-XXXXXX", NULL);
    g_autoptr(json_object) entry = json_object_new_object();

    if (g_mkdir_with_parents(repositories, ACCESSPERMS) != 0 || !g_mkdtemp_full(draft, ACCESSPERMS))
        return error_set(error, WEIR_STEP_WRITE, repositories, errno, "cannot write here");
    put_text(entry, "CVE", sample->id);
    put_text(entry, "state", state_names[0]);
    put_text(entry, "repository", repository);

    bool made = fill_repository(sample, draft, entry, error) &&
                (rename(draft, repository) == 0 || errno == ENOTEMPTY ||
                 error_set(error, WEIR_STEP_WRITE, repository, errno, "cannot make this folder"));
    temporary_remove_and_free(g_steal_pointer(&draft));
    put_text(put_list(entry, "CWEs"), NULL, sample->cwe);
    return made && document_save(path, entry, 0, error);
}

int samples_write(const Settings *settings, WeirError **error)
{
    g_autofree char *repositories = g_build_filename(settings->root, SAMPLE_REPOSITORIES, NULL);
    int written = 0;

    for (const Sample *sample = samples; sample < samples + G_N_ELEMENTS(samples); sample++) {
        g_autofree char *path =
            g_strdup_printf("%s/%s.json", settings->places[PLACE_ENTRIES], sample->id);
        if (access(path, F_OK) == 0)
            continue;
        if (!write_sample(sample, repositories, path, error))
            return -1;
        written++;
    }
    return written;
}

json_object *samples_hunt_options(void)
{
    json_object *options = json_object_new_object();
    json_object *information = put_object(options, "cveInformation");

    for (const Sample *sample = samples; sample < samples + G_N_ELEMENTS(samples); sample++) {
        if (!is_c(sample))
            continue;
        g_autofree char *build = g_strdup_printf("cc -g -o %1$s %1$s.c", sample->name);
        g_autofree char *command = g_strdup_printf("./%s @@", sample->name);
        json_object *recipe = put_object(information, sample->id);
        put_text(recipe, "build", build);
        put_text(recipe, "command", command);
        put_text(recipe, "seeds", "seeds");
        put_number(recipe, "seconds", HUNT_SECONDS);
    }
    return options;
}
