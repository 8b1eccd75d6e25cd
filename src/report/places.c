#include "report/places.h"

#include <string.h>

#include "report/footprint.h"

static const char *const system_folders[] = {
    "/bin",    "/boot", "/dev",       "/etc",     "/lib",     "/lib32", "/lib64",
    "/libx32", "/nix",  "/opt",       "/proc",    "/run",     "/sbin",  "/snap",
    "/sys",    "/usr",  "/var/cache", "/var/lib", "/var/run", NULL,
};

/* Only those that libc calls on unasked. Docker's socket, or an agent's, is worth a mention. */
static const char *const system_sockets[] = {
    "/dev/log",
    "/run/nscd",
    "/run/systemd/journal",
    "/run/systemd/resolve",
    "/run/systemd/userdb",
    "/var/lib/sss",
    "/var/run/nscd",
    NULL,
};

void places_init(Places *places, const char *cwd)
{
    g_autofree char *parent = g_path_get_dirname(cwd);
    bool too_wide = !strchr(parent + 1, '/') || g_strv_contains(system_folders, parent);

    places->cwd = cwd;
    places->project = g_strdup(too_wide ? cwd : parent);
}

void places_clear(Places *places)
{
    g_free(places->project);
}

bool places_is_system(const Places *places, const char *path)
{
    bool in_project =
        path_relative(path, places->project) != path && !g_str_equal(places->project, "/");

    return !in_project && path_within_any(path, system_folders);
}

bool places_is_system_socket(const char *address)
{
    return path_within_any(address, system_sockets);
}

char *places_name(const Places *places, const char *path, bool is_folder)
{
    const char *slash = is_folder && !g_str_has_suffix(path, "/") ? "/" : "";
    const char *below = path_relative(path, places->cwd);
    const char *beside = path_relative(path, places->project);

    if (below != path || beside == path)
        return g_strconcat(*below ? below : path, slash, NULL);
    return g_str_equal(beside, ".") ? g_strdup("../") : g_strconcat("../", beside, slash, NULL);
}
