#include "cli/places.h"

#include <unistd.h>

#include "cli/cli.h"
#include "config.h"
#include "instrument/engine_folder.h"
#include "report/error.h"

/* In the build directory it is beside weir; an installed tree may have been moved as a whole. */
char *cli_supervisor_path(void)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *directory = self ? g_path_get_dirname(self) : NULL;
    const char *places[] = {".", LIBDIR_FROM_BINDIR};

    for (size_t i = 0; directory && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(directory, places[i], SUPERVISOR_NAME, NULL);
        if (access(path, F_OK) == 0)
            return g_steal_pointer(&path);
    }
    return NULL;
}

char *cli_engine_directory(void)
{
    g_autofree char *supervisor = cli_supervisor_path();
    g_autoptr(WeirError) error = NULL;
    char *folder =
        engine_folder_find(supervisor ? supervisor : INSTALLED_LIBDIR "/" SUPERVISOR_NAME, &error);

    if (!folder)
        cli_fail(error);
    return folder;
}
