/* taintgrind: valgrind --tool=taintgrind, with weir's engine as that tool. */
#include <errno.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/places.h"
#include "config.h"

int main(int argc, char **argv)
{
    cli_program = "taintgrind";

    g_autofree char *engines = cli_engine_directory();

    if (!engines)
        return STATUS_WEIR_FAILED;

    g_autoptr(GPtrArray) command = g_ptr_array_new();

    g_ptr_array_add(command, VALGRIND_LAUNCHER);
    g_ptr_array_add(command, "--tool=taintgrind");
    for (int i = 1; i < argc; i++)
        g_ptr_array_add(command, argv[i]);
    g_ptr_array_add(command, NULL);
    g_setenv("VALGRIND_LIB", engines, true);
    execv(VALGRIND_LAUNCHER, (char **)command->pdata);
    cli_say("cannot execute %s: %s; install Valgrind", VALGRIND_LAUNCHER, g_strerror(errno));
    return STATUS_WEIR_FAILED;
}
