/* Runs a command, and names each process of its tree at the moment that it ends.
 *
 *     cc report-processes.c $(pkg-config --cflags --libs weir) -o report-processes
 *     ./report-processes make -j2
 */
#include <stdio.h>
#include <stdlib.h>

#include <weir/weir.h>

static void print_exit(const WeirEvent *event, void *stream)
{
    if (event->kind != WEIR_EVENT_EXIT)
        return;
    char *shown = weir_printable(event->process->path);
    fprintf(stream, "%s [ran %.1fms]\n", shown, event->process->wall_ms);
    fflush(stream);
    free(shown);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: report-processes COMMAND [ARGUMENT...]\n", stderr);
        return EXIT_FAILURE;
    }

    WeirSpec *spec = weir_spec_new((const char *const *)argv + 1);
    weir_spec_on_event(spec, print_exit, stdout);
    printf("The processes of %s, as they end:\n", argv[1]);
    fflush(stdout); /* before the command's own output */

    WeirError *error = NULL;
    WeirRun *run = weir_run_start(spec, &error);
    weir_spec_free(spec);

    bool watched = run && weir_run_wait(run, &error);
    if (!watched) {
        fprintf(stderr, "report-processes: %s\n", error->message);
        weir_error_free(error);
    }
    weir_run_free(run);
    return watched ? EXIT_SUCCESS : EXIT_FAILURE;
}
