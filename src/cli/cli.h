/* What the commands share: option parsing, error lines and exit statuses. */
#pragma once

#include <glib.h>

#include "weir/weir.h"

enum {
    STATUS_TIME_OUT = 124,
    STATUS_WEIR_FAILED = 125,
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127,
    STATUS_SIGNAL_BASE = 128,
    STATUS_OVER_LIMIT = 137,
};

typedef struct {
    const char *name;     /* "watch" */
    const char *operands; /* for the usage line */
    const char *summary;
    const char *examples;
    bool runs_a_command; /* options then end at the first operand */
} Usage;

/* Parses argv (which starts at the command's name) against a NULL-terminated list of option
 * tables, and handles --help. Returns the operands, or NULL after printing an error. */
char **cli_parse(const Usage *usage, const GOptionEntry *const *tables, char **argv);

/* "weir", unless another front changes it. */
extern const char *cli_program;

/* Prints "weir: ..." as one line on stderr. Untrusted text must already be printable. */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* These print one line and return STATUS_WEIR_FAILED. */
int cli_fail(const WeirError *error);
int cli_misuse(const Usage *usage, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* An unknown word, with the nearest of words (which ends with NULL) if that is close. */
int cli_unknown(const Usage *usage, const char *what, const char *typed, const char *const *words);

/* SIGINT, SIGTERM and, unless it is ignored as under nohup, SIGHUP. */
void cli_catch_interrupts(void (*handler)(int number));

int command_cve(char **argv);
int command_decode(char **argv);
int command_diff(char **argv);
int command_explain(char **argv);
int command_hash_password(char **argv);
int command_hunt(char **argv);
int command_learn(char **argv);
int command_policy(char **argv);
int command_record(char **argv);
int command_replay(char **argv);
int command_report(char **argv);
int command_run(char **argv);
int command_sign(char **argv);
int command_solve(char **argv);
int command_taint(char **argv);
int command_verify(char **argv);
int command_watch(char **argv);
