#include "cli/replaying.h"

#include "cli/cli.h"
#include "policy/canonical.h"
#include "report/error.h"
#include "sandbox/inherited.h"

enum { LEFT_OUT_NAMED = 3 };

static void mention_left_out(const GPtrArray *paths)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (guint i = 0; i < MIN(paths->len, LEFT_OUT_NAMED); i++) {
        g_autofree char *name = weir_printable(paths->pdata[i]);
        g_string_append_printf(names, "%s%s", i ? ", " : "", name);
    }
    if (paths->len)
        cli_say("the recording left out %s%s, which the program will not be able to open",
                names->str, paths->len > LEFT_OUT_NAMED ? " and more" : "");
}

static bool prepare(Replaying *self, const char *directory, WeirError **error)
{
    if (!(self->recording = recording_open(directory, error)))
        return false;
    if (!self->recording->is_weirs)
        return error_set(error, WEIR_STEP_READ, directory, 0,
                         "weir did not record this, so it lacks what a replay needs; 'weir decode' "
                         "reads it");
    if (!self->recording->complete)
        return error_set(error, WEIR_STEP_READ, directory, 0,
                         "this recording was not finished, so it cannot be replayed; 'weir decode' "
                         "reads what there is");

    /* A stranger's program is to get no descriptor of the caller's. */
    inherited_drop_others();
    return (self->stage = stage_new(self->recording, error)) &&
           (self->conduits = conduits_new(self->stage, self->recording, error));
}

bool replaying_check_outputs(const char *directory, Outputs *outputs)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_null_terminated(1, g_free, true);

    for (const char *const *name = recording_json_files; *name; name++)
        g_ptr_array_add(inputs, g_build_filename(directory, *name, NULL));
    return outputs_check_for_run(outputs, (const char *const *)inputs->pdata);
}

bool replaying_begin(Replaying *replaying, const char *directory, WeirPolicy *policy)
{
    g_autoptr(WeirError) error = NULL;

    if (!prepare(replaying, directory, &error)) {
        cli_fail(error);
        return false;
    }
    replaying->spec = stage_spec(replaying->stage);
    stage_confine(replaying->stage, policy);
    conduits_attach(replaying->conduits, replaying->spec);
    mention_left_out(stage_left_out(replaying->stage));
    return true;
}

bool replaying_end(Replaying *replaying)
{
    int failure = conduits_drain(replaying->conduits);

    if (failure)
        cli_say("cannot pass on the program's output: %s", g_strerror(failure));
    return !failure;
}

void replaying_clear(Replaying *replaying)
{
    weir_spec_free(replaying->spec);
    g_clear_pointer(&replaying->conduits, conduits_free);
    g_clear_pointer(&replaying->stage, stage_free);
    g_clear_pointer(&replaying->recording, recording_free);
}

char *replaying_locate(const Replaying *replaying, const char *path)
{
    g_autofree char *absolute =
        g_strconcat(*path == '/' ? "" : replaying->recording->cwd, "/", path, NULL);

    return canonical_path_in(stage_root(replaying->stage), absolute);
}

const char *replaying_named_by(char **command)
{
    if (g_strv_length(command) != 3 || !g_str_equal(command[1], "replay"))
        return NULL;

    g_autofree char *program = g_find_program_in_path(command[0]);
    struct stat named;
    struct stat own;
    bool is_own = program && stat(program, &named) == 0 && stat("/proc/self/exe", &own) == 0 &&
                  named.st_dev == own.st_dev && named.st_ino == own.st_ino;
    return is_own ? command[2] : NULL;
}
