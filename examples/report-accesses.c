/* Runs a command, then lists each distinct path that it and its children touched.
 *
 *     cc report-accesses.c $(pkg-config --cflags --libs weir) -o report-accesses
 *     ./report-accesses cc -c hello.c
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/weir.h>

static int compare_paths(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static void print_paths(const WeirReport *report)
{
    size_t count = weir_report_access_count(report);
    const char **paths = calloc(count, sizeof *paths);
    if (!paths)
        abort();
    for (size_t i = 0; i < count; i++)
        paths[i] = weir_report_access(report, i)->path;
    qsort(paths, count, sizeof *paths, compare_paths);

    for (size_t i = 0; i < count; i++) {
        if (i > 0 && strcmp(paths[i], paths[i - 1]) == 0)
            continue;
        char *shown = weir_printable(paths[i]); /* a path may hold any byte */
        puts(shown);
        free(shown);
    }
    free(paths);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: report-accesses COMMAND [ARGUMENT...]\n", stderr);
        return EXIT_FAILURE;
    }

    WeirError *error = NULL;
    WeirSpec *spec = weir_spec_new((const char *const *)argv + 1);
    WeirRun *run = weir_run_start(spec, &error);
    weir_spec_free(spec);

    bool watched = run && weir_run_wait(run, &error);
    if (watched) {
        const WeirReport *report = weir_run_report(run);
        WeirExit end = weir_report_outcome(report)->exit;
        printf("%s ended with %s %d after %zu accesses, to these paths:\n", argv[1],
               end.kind == WEIR_EXIT_SIGNAL ? "signal" : "code", end.value,
               weir_report_access_count(report));
        print_paths(report);
    } else {
        fprintf(stderr, "report-accesses: %s\n", error->message);
        weir_error_free(error);
    }
    weir_run_free(run);
    return watched ? EXIT_SUCCESS : EXIT_FAILURE;
}
