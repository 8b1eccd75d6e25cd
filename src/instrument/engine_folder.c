#include "instrument/engine_folder.h"

#include <unistd.h>

#include "config.h"
#include "policy/canonical.h"
#include "report/error.h"
#include "sandbox/analysis.h"

char *engine_folder_find(const char *supervisor, WeirError **error)
{
    static const char *const names[] = {INSTALLED_ENGINE_NAME, "engine" /* in a build folder */};
    g_autofree char *beside = g_path_get_dirname(supervisor);

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *folder = g_build_filename(beside, names[i], NULL);
        g_autofree char *engine = g_build_filename(folder, ENGINE_FILE_X86_64, NULL);
        if (access(engine, F_OK) == 0)
            return canonical_path(folder, NULL);
    }

    g_autofree char *expected = g_build_filename(beside, names[0], ENGINE_FILE_X86_64, NULL);
    g_autofree char *shown = canonical_path(expected, NULL);
    error_set(error, WEIR_STEP_SET_UP, shown, 0,
              "weir's engine is missing; install Valgrind 3.19 or later with its headers (on "
              "Debian, apt install valgrind), then build and install weir again");
    return NULL;
}

bool engine_log_is_wanted(void)
{
    return g_strcmp0(g_getenv("WEIR_ENGINE_LOG"), "1") == 0;
}
