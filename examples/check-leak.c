/* Marks a password, and checks that no bit of it gets into a log line.
 *
 *     cc -g check-leak.c -o check-leak
 *     weir taint -- ./check-leak
 */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <weir/taint.h>

static void log_line(const char *line)
{
    WeirTaintOrigin origin = {0};

    if (weir_taint_origins(line, strlen(line), &origin, 1))
        printf("withheld: it holds bytes %" PRIu64 " to %" PRIu64 " of %s\n", origin.start,
               origin.end - 1, origin.source);
    else
        puts(line);
}

int main(void)
{
    char password[] = "correct horse";
    char line[64];

    weir_taint_mark(password, strlen(password), "password");

    log_line("signed in");
    snprintf(line, sizeof line, "hint: %.4s...", password);
    log_line(line);
    return 0;
}
