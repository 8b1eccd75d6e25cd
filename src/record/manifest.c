#include "record/manifest.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>

#include "report/forms.h"
#include "sandbox/descriptor.h"

#define NAME "weir.json"
#define OPENING "{\n  \"format\": "
#define MEMBER ",\n  "
#define ARCUS_VERSION "3.2.0"

bool manifest_is_in(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, NAME, NULL);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char start[128] = "";

    return read(fd, start, sizeof start - 1) > 0 && g_str_has_prefix(start, OPENING) &&
           strstr(start, MEMBER "\"complete\": ");
}

static void put_flag(GString *out, const char *separator, const char *key, bool flag)
{
    g_string_append_printf(out, "%s\"%s\": %s", separator, key, flag ? "true" : "false");
}

static GString *begin_text(bool is_complete)
{
    GString *out = g_string_new(OPENING);

    g_string_append_printf(out, "%d", RECORDING_FORMAT);
    put_flag(out, MEMBER, "complete", is_complete);
    return out;
}

void manifest_begin(Store *store)
{
    g_autoptr(GString) out = begin_text(false);

    store_text(store, NAME, g_string_append(out, "\n}\n"));
}

static const char *item_start(size_t index)
{
    return index ? ",\n    " : "\n    ";
}

/* Whether angr takes a symbol of no bits is not known, so an empty string is always given. */
static void put_variable_part(GString *out, const char *part, const char *text, bool is_concrete)
{
    is_concrete |= !*text;
    g_string_append_printf(out, "\"%s_type\": \"%s\", \"%s_val\": ", part,
                           is_concrete ? "str" : "BVS", part);
    json_append_string(out, is_concrete ? text : "env");
    g_string_append_printf(out, ", \"%s_size\": ", part);
    if (is_concrete)
        g_string_append(out, "null");
    else
        g_string_append_printf(out, "%zu", CHAR_BIT * strlen(text));
}

static void write_state(Store *store, const Saved *saved, const TracerSettings *settings)
{
    g_autoptr(GString) out = g_string_new("{\n  \"argv\": [");

    for (size_t i = 0; saved->argv[i]; i++) {
        const char *word = saved->argv[i];
        g_string_append(out, item_start(i));
        if (settings->concrete_argv || !*word) {
            json_append_string(g_string_append(out, "{\"type\": \"str\", \"value\": "), word);
        } else {
            json_put_string(out, "{", "type", "BVS");
            json_put_integer(out, IN_ENTRY, "value", CHAR_BIT * strlen(word));
        }
        g_string_append_c(out, '}');
    }
    g_string_append(out, "\n  ],\n  \"env\": [");
    for (size_t i = 0; saved->environment[i]; i++) {
        const char *variable = saved->environment[i];
        const char *equals = strchrnul(variable, '=');
        g_autofree char *key = g_strndup(variable, equals - variable);
        g_string_append_printf(out, "%s{", item_start(i));
        put_variable_part(out, "key", key, settings->concrete_env);
        put_variable_part(g_string_append(out, IN_ENTRY), "val", equals + (*equals == '='),
                          settings->concrete_env);
        g_string_append_c(out, '}');
    }
    store_text(store, "state.json", g_string_append(out, "\n  ]\n}\n"));
}

static void put_optional(GString *out, const char *separator, const char *key, bool is_set,
                         uint64_t number)
{
    if (is_set)
        json_put_integer(out, separator, key, number);
    else
        g_string_append_printf(out, "%s\"%s\": null", separator, key);
}

static void write_settings(Store *store, const Manifest *manifest)
{
    const TracerSettings *settings = manifest->settings;
    const CaptureOptions *options = manifest->options;
    const char *const *command = weir_report_outcome(manifest->report)->command;
    CapturedState state = capture_state(manifest->capture);
    g_autoptr(GString) out = g_string_new("{\n  \"version\": \"" ARCUS_VERSION "\"");
    const char *next = item_start(1);

    put_optional(out, MEMBER "\"settings\": {\n    ", "uid", settings->uid != NO_ID, settings->uid);
    put_optional(out, next, "gid", settings->gid != NO_ID, settings->gid);
    put_flag(out, next, "concrete_argv", settings->concrete_argv);
    put_flag(out, next, "concrete_env", settings->concrete_env);
    put_flag(out, next, "concrete_fs", settings->concrete_fs);
    put_optional(out, next, "snapshot_rva", state.has_snapshot, state.snapshot_address);
    g_string_append_printf(out, "%s\"wait_exec\": %s", next, options->wait_exec ? "" : "null");
    if (options->wait_exec)
        json_append_string(out, options->wait_exec);
    put_flag(out, next, "snapshot_api", options->snapshot_api);
    put_flag(out, next, "time", settings->time);
    put_flag(out, next, "no_trace", options->no_trace);
    put_flag(out, next, "no_state", settings->no_state);
    put_flag(out, next, "keep_perf", settings->keep_perf);
    g_string_append(out, "\n  }" MEMBER "\"traced-cmd\": [");
    for (size_t i = 0; command[i]; i++)
        json_append_string(g_string_append(out, i ? IN_ENTRY : ""), command[i]);
    store_text(store, "settings.json", g_string_append(out, "]\n}\n"));
}

static void put_gaps(GString *out, const Manifest *manifest)
{
    size_t count = weir_report_incomplete_count(manifest->report);

    g_string_append(out, MEMBER "\"incomplete\": [");
    for (size_t i = 0; i < count + manifest->gaps->len; i++)
        json_append_string(g_string_append(out, item_start(i)),
                           i < count ? weir_report_incomplete(manifest->report, i)
                                     : manifest->gaps->pdata[i - count]);
    g_string_append_c(out, ']');
}

static void put_identity(GString *out)
{
    int count = getgroups(0, NULL);
    g_autofree gid_t *groups = g_new(gid_t, count + 1);

    json_put_integer(out, MEMBER, "uid", getuid());
    json_put_integer(out, MEMBER, "gid", getgid());
    g_string_append(out, MEMBER "\"groups\": [");
    count = getgroups(count, groups);
    for (int i = 0; i < count; i++)
        g_string_append_printf(out, "%s%u", i ? IN_ENTRY : "", groups[i]);
    g_string_append_c(out, ']');
}

static void put_exit(GString *out, const Manifest *manifest)
{
    const CapturedImage *main = capture_image(manifest->capture, 0);
    WeirExit exit = weir_report_outcome(manifest->report)->exit;
    const WeirProcess *process;

    for (size_t i = 0; main && manifest->options->wait_exec &&
                       (process = weir_report_process(manifest->report, i));
         i++) {
        if (process->pid == main->pid)
            exit = process->exit;
    }
    g_string_append(out, MEMBER "\"exit\": {");
    if (exit.kind != WEIR_EXIT_UNKNOWN)
        json_put_integer(out, "", exit.kind == WEIR_EXIT_CODE ? "code" : "signal", exit.value);
    g_string_append_c(out, '}');
}

static void put_reads(GString *out, const GArray *reads)
{
    for (guint i = 0; i < reads->len; i++) {
        const CapturedReads *each = &g_array_index(reads, CapturedReads, i);
        g_string_append_printf(out, "%s[%" PRIu64 ", %" PRIu64 "]%s",
                               i ? IN_ENTRY : IN_ENTRY "\"reads\": [", each->size, each->repeats,
                               i + 1 == reads->len ? "]" : "");
    }
}

static void put_streams(GString *out, const Manifest *manifest)
{
    const Saved *saved = manifest->saved;

    g_string_append(out, MEMBER "\"streams\": [");
    for (size_t i = 0; i < G_N_ELEMENTS(saved->streams) && saved->streams[i].kind; i++) {
        const SavedStream *stream = &saved->streams[i];
        const KeptRecord *record = &stream->record;
        json_put_string(g_string_append(out, item_start(i)), "{", "kind", stream->kind);
        json_put_string(out, IN_ENTRY, "path", stream->path);
        if (S_ISREG(record->status.st_mode))
            json_put_integer(out, IN_ENTRY, "offset", MAX(record->value, 0));
        if (g_str_equal(stream->kind, "terminal")) {
            json_put_integer(out, IN_ENTRY, "rows", record->rows);
            json_put_integer(out, IN_ENTRY, "columns", record->columns);
        }
        if (record->status.st_mode)
            saved_put_status(out, &record->status);
        if (i == STDIN_FILENO) {
            json_put_string(out, IN_ENTRY, "data", saved->stdin_data);
            put_reads(out, capture_state(manifest->capture).stdin_reads);
        }
        g_string_append_c(out, '}');
    }
    g_string_append(out, "\n  ]");
}

static void put_images(GString *out, const Capture *capture)
{
    static const char *const ends[] = {
        [IMAGE_KILLED] = "killed",
        [IMAGE_EXITED] = "exit",
        [IMAGE_EXECUTED] = "exec",
        [IMAGE_SIGNALLED] = "signal",
    };
    const CapturedImage *image;

    g_string_append(out, MEMBER "\"images\": [");
    for (size_t i = 0; (image = capture_image(capture, i)); i++) {
        json_put_string(g_string_append(out, item_start(i)), "{", "name", image->name);
        json_put_string(out, IN_ENTRY, "path", image->path);
        json_put_integer(out, IN_ENTRY, "pid", (uint32_t)image->pid);
        json_put_integer(out, IN_ENTRY, "bits", image->bits);
        json_put_string(out, IN_ENTRY, "trace", image->trace);
        json_put_string(out, IN_ENTRY, "end", ends[image->end]);
        g_string_append(out, IN_ENTRY "\"threads\": [");
        for (guint j = 0; j < image->threads->len; j++)
            g_string_append_printf(out, "%s%d", j ? IN_ENTRY : "",
                                   g_array_index(image->threads, int32_t, j));
        g_string_append(out, "]}");
    }
    g_string_append(out, "\n  ]");
}

void manifest_finish(Store *store, const Manifest *manifest)
{
    const Saved *saved = manifest->saved;
    g_autoptr(GString) out = begin_text(true);

    if (!manifest->settings->no_state)
        write_state(store, saved, manifest->settings);
    write_settings(store, manifest);

    json_put_string(out, MEMBER, "weir", weir_version());
    json_put_string(out, MEMBER, "backend", "valgrind");
    put_gaps(out, manifest);
    json_put_string(out, MEMBER, "program", saved->program);
    json_put_strings(out, MEMBER, "argv",
                     (const char *const *)saved->argv + saved->added_arguments);
    json_put_strings(out, MEMBER, "environment", (const char *const *)saved->environment);
    json_put_string(out, MEMBER, "cwd", saved->cwd);
    put_identity(out);
    json_put_integer(out, MEMBER, "parent_pid", saved->parent_pid);
    json_put_integer(out, MEMBER, "umask", saved->umask);
    if (manifest->options->has_snapshot_address)
        json_put_integer(out, MEMBER, "snapshot_rva", manifest->options->snapshot_address);
    put_flag(out, MEMBER, "snapshot_api", manifest->options->snapshot_api);
    put_exit(out, manifest);
    put_streams(out, manifest);
    put_images(out, manifest->capture);
    store_text(store, "." NAME, g_string_append(out, "\n}\n"));
    store_move(store, "." NAME, NAME);
}
