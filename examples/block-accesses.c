/* Reads every file below a directory, with some folders blocked, then lists what was allowed and
 * what was denied. A blocked folder can still be listed; the files in it are refused.
 *
 *     cc block-accesses.c $(pkg-config --cflags --libs weir) -o block-accesses
 *     ./block-accesses project project/bin project/obj
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weir/weir.h>

static const char *const kind_names[] = {
    [WEIR_ACCESS_READ] = "Read",       [WEIR_ACCESS_WRITE] = "Write",
    [WEIR_ACCESS_PROBE] = "Probe",     [WEIR_ACCESS_ENUMERATE] = "Enumerate",
    [WEIR_ACCESS_EXECUTE] = "Execute",
};

static WeirSpec *describe_run(const char *directory, char **blocked)
{
    static const char *const read_all[] = {"sh", "-c",
                                           "find . -type f -exec cat {} + >/dev/null 2>&1", NULL};

    WeirPolicy *policy = weir_policy_new();
    weir_policy_add_scope(policy, "/", 0, WEIR_RIGHTS_ALL | WEIR_RIGHT_REPORT);
    /* Each keeps only these of the rights that it inherits, and is granted none. */
    for (; *blocked; blocked++)
        weir_policy_add_scope(policy, *blocked,
                              WEIR_RIGHT_LIST | WEIR_RIGHTS_PROBING | WEIR_RIGHT_REPORT, 0);

    WeirSpec *spec = weir_spec_new(read_all);
    weir_spec_set_directory(spec, directory);
    weir_spec_set_policy(spec, policy, WEIR_MODE_ENFORCE);
    weir_policy_free(policy);
    return spec;
}

static int compare_accesses(const void *left, const void *right)
{
    const WeirAccess *one = *(const WeirAccess *const *)left;
    const WeirAccess *other = *(const WeirAccess *const *)right;
    int order = strcmp(one->path, other->path);

    if (order == 0)
        order = (int)one->kind - (int)other->kind;
    return order ? order : one->allowed - other->allowed;
}

static void print_verdicts(const WeirReport *report)
{
    size_t count = weir_report_access_count(report);
    const WeirAccess **accesses = calloc(count, sizeof *accesses);
    if (!accesses)
        abort();
    for (size_t i = 0; i < count; i++)
        accesses[i] = weir_report_access(report, i);
    qsort(accesses, count, sizeof *accesses, compare_accesses);

    for (size_t i = 0; i < count; i++) {
        if (i > 0 && compare_accesses(&accesses[i], &accesses[i - 1]) == 0)
            continue;
        char *shown = weir_printable(accesses[i]->path); /* a path may hold any byte */
        printf("%s -> [%s] %s\n", accesses[i]->allowed ? "Allowed" : "Denied",
               kind_names[accesses[i]->kind], shown);
        free(shown);
    }
    free(accesses);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        fputs("usage: block-accesses DIRECTORY [BLOCKED...]\n", stderr);
        return EXIT_FAILURE;
    }

    WeirError *error = NULL;
    WeirSpec *spec = describe_run(argv[1], argv + 2);
    WeirRun *run = weir_run_start(spec, &error);
    weir_spec_free(spec);

    bool finished = run && weir_run_wait(run, &error);
    if (finished) {
        print_verdicts(weir_run_report(run));
    } else {
        fprintf(stderr, "block-accesses: %s\n", error->message);
        weir_error_free(error);
    }
    weir_run_free(run);
    return finished ? EXIT_SUCCESS : EXIT_FAILURE;
}
