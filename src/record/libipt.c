#include "record/libipt.h"

#include <dlfcn.h>

#include "report/error.h"

#define LIBIPT "libipt.so.2"

Libipt libipt;

static void *load(void *unused G_GNUC_UNUSED)
{
    void *library = dlopen(LIBIPT, RTLD_NOW);
    if (!library)
        return NULL;

    unsigned missing = 0;
#define LOAD(name) missing += !(libipt.name = dlsym(library, #name));
    LIBIPT_FUNCTIONS(LOAD)
    return missing ? NULL : library;
}

bool libipt_load(WeirError **error)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, load, NULL) ||
           error_set(error, WEIR_STEP_SET_UP, NULL, 0,
                     "cannot load " LIBIPT ", which decodes traces; on Debian, install libipt2");
}
