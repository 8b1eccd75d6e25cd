/* Running one program to its end, in the sandbox or not, and giving up when weir is told to. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

/* From here on SIGINT, SIGTERM and SIGHUP stay pending, and every wait below ends on them. Call it
 * before any thread starts. */
void stop_defer(void);
/* Whether one is pending, or comes within this time. */
bool stop_within(int ms);
/* Lets a pending one take its effect. */
void stop_obey(void);

typedef struct {
    const char *const *argv;
    const char *directory; /* or NULL */
    char **environment;    /* or NULL */
    double seconds;        /* 0 is no limit */
    GString *output; /* gets stdout whole, with newlines for NULs; or NULL to have it in log */
    GString *errors; /* the same for stderr */
    GString *log;    /* keeps only its end when it grows long */
    const WeirPolicy *policy; /* NULL for a program that is trusted */
    const char *supervisor;
} Child;

typedef struct {
    WeirExit exit;
    WeirLimit limit;
    bool stopped;    /* on weir's own signal, so the ending says nothing about the program */
    bool overflowed; /* it wrote more than CAPTURE_MIB */
    double wall_ms;
    double cpu_ms;
    uint64_t max_rss_kb; /* of the largest process */
} Ending;

enum { CAPTURE_MIB = 64 };

/* Fails only if the program could not be run or supervised. Its stdin is empty. */
bool child_run(const Child *child, Ending *ending, WeirError **error);
bool ending_is_success(const Ending *ending);

/* Runs a trusted program. On failure the error holds the last thing that it said. */
bool child_check(Child child, WeirError **error);

void child_trim_log(GString *log);
/* The last lines of text, each printable and indented. */
char *child_last_lines(const char *text, unsigned count);

/* A command line that grows. */
typedef GPtrArray CommandLine;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommandLine, g_ptr_array_unref)
CommandLine *command_new(const char *first, ...) G_GNUC_NULL_TERMINATED;
void command_add(CommandLine *words, ...) G_GNUC_NULL_TERMINATED;
void command_add_format(CommandLine *words, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define ARGV(words) ((const char *const *)(words)->pdata)
