/* The options of every command that runs one, whether or not it confines it. */
#pragma once

#include "cli/cli.h"

typedef struct {
    GStrv excluded;
    char *grace;
    gboolean no_observer;
    GOptionEntry entries[3];
} JobOptions;

void job_options_clear(JobOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(JobOptions, job_options_clear)

/* --exclude and --grace, for cli_parse. They fill options. */
const GOptionEntry *job_options_table(JobOptions *options);
GOptionEntry job_options_grace(JobOptions *options);
GOptionEntry job_options_no_observer(JobOptions *options);

/* The entry for --timeout, which is the spec's in one command and the policy's in another. */
GOptionEntry job_options_timeout(char **text);

/* These give false after printing what is wrong. A NULL text leaves *seconds alone. */
bool job_options_apply(const JobOptions *options, const Usage *usage, WeirSpec *spec);
bool job_options_seconds(const Usage *usage, const char *flag, const char *text, double *seconds);
