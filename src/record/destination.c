#include "record/destination.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>

#include "record/manifest.h"
#include "report/error.h"
#include "sandbox/descriptor.h"
#include "sandbox/temporary.h"

#define REPLACEMENT ".new"

/* All that a recording may hold, to two levels. */
static const char own_names[] =
    "^((weir|\\.weir|inputs|files|misc|regs|state|settings)\\.json|trace\\.(griffin|perf)\\.gz"
    "|(\\.new|\\.kept)(/.*)?|(bin|mem)(/[0-9a-f]+-.*)?|files(/[0-9a-f]{64})?"
    "|traces(/.*\\.griffin\\.gz)?|api(/blobs|/[0-9a-f]+-[0-9]+)?)$";

static GStrv list(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();

    for (const char *name; listing && (name = g_dir_read_name(listing));)
        g_strv_builder_add(names, name);
    return g_strv_builder_end(names);
}

static char *find_stranger(const char *directory, char **names)
{
    g_autoptr(GRegex) own = g_regex_new(own_names, G_REGEX_RAW | G_REGEX_DOTALL, 0, NULL);

    for (; *names; names++) {
        if (!g_regex_match(own, *names, 0, NULL))
            return g_strdup(*names);

        g_autofree char *folder = g_build_filename(directory, *names, NULL);
        g_auto(GStrv) inside = list(folder);
        for (char **each = inside; *each; each++) {
            g_autofree char *name = g_build_filename(*names, *each, NULL);
            if (!g_regex_match(own, name, 0, NULL))
                return g_steal_pointer(&name);
        }
    }
    return NULL;
}

bool destination_claim(Destination *destination, const char *path, uid_t user, gid_t group,
                       WeirError **error)
{
    destination->is_new = mkdir(path, S_IRWXU) == 0;
    if (!destination->is_new && errno != EEXIST)
        return error_set(error, WEIR_STEP_WRITE, path, errno, "cannot make the directory");
    destination->lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (destination->lock < 0 || !(destination->path = realpath(path, NULL)))
        return error_set(error, WEIR_STEP_WRITE, path, errno, "cannot record into it");
    if (flock(destination->lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return error_set(error, WEIR_STEP_WRITE, path, 0, "another weir is recording into it");

    g_auto(GStrv) names = list(path);
    g_autofree char *stranger =
        manifest_is_in(path) ? find_stranger(path, names) : g_strdup(names[0]);
    if (stranger) {
        g_autofree char *shown = weir_printable(stranger);
        return error_set(error, WEIR_STEP_WRITE, path, 0,
                         "it holds %s, which is no part of a recording of weir's; name a new or "
                         "empty directory",
                         shown);
    }
    destination->building = g_build_filename(destination->path, *names ? REPLACEMENT : NULL, NULL);
    if (!*names && fchown(destination->lock, user, group) < 0)
        return error_set(error, WEIR_STEP_WRITE, path, errno,
                         "cannot give it to the user and group of --uid and --gid");
    if (fchmod(destination->lock, S_IRWXU) < 0)
        return error_set(error, WEIR_STEP_WRITE, path, errno, "cannot make it private");
    return true;
}

bool destination_replaces(const Destination *destination)
{
    return !g_str_equal(destination->path, destination->building);
}

bool destination_begin(Destination *destination, WeirError **error)
{
    Store store = {.directory = destination->building};

    if (destination_replaces(destination)) {
        temporary_remove_and_free(g_strdup(destination->building));
        if (mkdir(destination->building, S_IRWXU) < 0)
            store_fail(&store, "");
    }
    manifest_begin(&store);
    *error = store.failure;
    return !store.failure;
}

static void remove_all_but(const char *folder, const char *spared)
{
    g_auto(GStrv) names = list(folder);

    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (g_strcmp0(*name, spared) != 0 && unlink(path) < 0)
            temporary_remove_and_free(g_steal_pointer(&path));
    }
}

bool destination_commit(const Destination *destination, WeirError **error)
{
    if (!destination_replaces(destination))
        return true;

    Store store = {.directory = destination->path};
    g_auto(GStrv) names = list(destination->building);
    unlinkat(destination->lock, "weir.json", 0);
    remove_all_but(destination->path, REPLACEMENT);
    manifest_begin(&store);
    for (char **name = names; *name; name++) {
        g_autofree char *made = g_build_filename(REPLACEMENT, *name, NULL);
        if (!g_str_equal(*name, "weir.json"))
            store_move(&store, made, *name);
    }
    store_move(&store, REPLACEMENT "/weir.json", "weir.json");
    rmdir(destination->building);
    *error = store.failure;
    return !store.failure;
}

void destination_abandon(const Destination *destination)
{
    if (destination->building)
        remove_all_but(destination->building, NULL);
    if (destination->building && destination_replaces(destination))
        rmdir(destination->building);
    if (destination->is_new && destination->path)
        rmdir(destination->path);
}

void destination_clear(Destination *destination)
{
    free(destination->path);
    g_free(destination->building);
    close_fd(&destination->lock);
}
