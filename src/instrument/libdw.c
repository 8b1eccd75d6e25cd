#include "instrument/libdw.h"

#include <dlfcn.h>
#include <glib.h>

typedef char *Demangler(const char *name, char *buffer, size_t *size, int *status);

Libdw libdw;

static void *load_libdw(void *unused G_GNUC_UNUSED)
{
    void *library = dlopen(LIBDW, RTLD_NOW);
    if (!library)
        return NULL;

    unsigned missing = 0;
#define LOAD(name) missing += !(libdw.name = dlsym(library, #name));
    LIBDW_FUNCTIONS(LOAD)
    if (missing)
        return NULL;
    libdw.elf_version(EV_CURRENT);
    return library;
}

bool libdw_load(void)
{
    static GOnce once = G_ONCE_INIT;

    return g_once(&once, load_libdw, NULL) != NULL;
}

static void *load_demangler(void *unused G_GNUC_UNUSED)
{
    void *library = dlopen("libstdc++.so.6", RTLD_LAZY);

    return library ? dlsym(library, "__cxa_demangle") : NULL;
}

char *demangle(const char *name)
{
    static GOnce once = G_ONCE_INIT;
    Demangler *demangler =
        g_str_has_prefix(name, "_Z") ? g_once(&once, load_demangler, NULL) : NULL;
    int status;
    char *plain = demangler ? demangler(name, NULL, NULL, &status) : NULL;

    return plain ? plain : g_strdup(name);
}
