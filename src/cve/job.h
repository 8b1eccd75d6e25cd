/* One tool at work on one entry: what a driver is given, and what it can do. */
#pragma once

#include "cve/child.h"
#include "cve/store.h"
#include "cve/tool.h"

/* What all the jobs of a command share. */
typedef struct {
    const Settings *settings;
    const Store *store;
    const char *weir;       /* this program */
    const char *supervisor; /* or NULL for the installed one */
    bool trusts_folders;    /* the caller named the checkouts, and they need not be git's */
} Site;

struct Job {
    const Site *site;
    Tool *tool;
    const Entry *entry;
    unsigned wanted; /* the families of rules to use */
    GString *output;
    GString *warnings; /* lines that are shown even if the job succeeds */
    Facts facts;
    bool stopped; /* weir was told to stop, so nothing may be recorded */

    /* These are for the side that is being analysed. */
    SideName side;
    const char *checkout;
    char *scratch; /* see job_scratch */
    GPtrArray *readable;
    GStrv environment;
    gint64 started; /* when its time limit began */
    ToolRun *run;
    GString *commands;
    unsigned command_count;
    unsigned dropped; /* alerts with no place in the checkout */
    int exit_code;    /* of the last step */
};

void job_init(Job *job, const Site *site, Tool *tool, const Entry *entry);
void job_clear(Job *job);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Job, job_clear)

/* Why the built-in driver has no rules for the entry, or NULL. */
const char *job_decline(const Job *job);
void job_begin_side(Job *job, SideName side);
ToolRun *job_end_side(Job *job);

/* The entry's own value of an option, else the tool's. */
json_object *job_option(const Job *job, const char *key);
/* A list of strings, or one string that is split as a shell would. False if it is neither. */
bool job_add_words(CommandLine *command, json_object *value);

/* A path in a folder that the side's steps may write. Valid until the side ends. */
const char *job_scratch(Job *job, const char *name);
void job_set_variable(Job *job, const char *name, const char *value);

typedef struct {
    const char *const *argv;
    const char *directory; /* default: the checkout */
    GString *output;       /* as for a Child */
    GString *errors;
    int most_status; /* a higher exit code is a crash */
    double seconds;  /* in place of what is left of the side's time */
    bool is_weir;    /* it confines what it runs, and cannot itself be confined */
    bool is_query;   /* it is no part of the reproduction */
} Step;

/* These give false or NULL once the side has failed. */
bool job_step(Job *job, Step step);
bool job_fail(Job *job, RunStatus status, const char *format, ...) G_GNUC_PRINTF(3, 4);
json_object *job_read_json(Job *job, const char *path);
json_object *job_parse_json(Job *job, const GString *text);
/* Notes the first line of what the program says to --version. */
bool job_ask_version(Job *job);

void job_note(Job *job, const char *format, ...) G_GNUC_PRINTF(2, 3);
void job_warn(Job *job, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Whether a rule of these families, or of this CWE, bears on the entry. */
bool job_wants(const Job *job, unsigned families, unsigned cwe);
/* path relative to root, which is the checkout or a copy of it; NULL if it is outside. */
char *job_relative(const char *root, const char *path);
void job_alert(Job *job, const char *root, const char *rule, const char *path, double line,
               const char *url);
bool job_is_weak_file(const Job *job, const char *path);
/* Fails the side if the tool could not read a weak file, since silence would pass for a fix. */
bool job_unreadable(Job *job, const char *path);
