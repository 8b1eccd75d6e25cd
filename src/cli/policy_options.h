/* The flags that describe a policy. */
#pragma once

#include "cli/asker.h"
#include "cli/cli.h"
#include "policy/policy.h"

typedef struct PolicyOptions PolicyOptions;

PolicyOptions *policy_options_new(void);
void policy_options_free(PolicyOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PolicyOptions, policy_options_free)

/* For cli_parse. They fill options. */
const GOptionEntry *policy_options_table(PolicyOptions *options);

/* What --policy named. Ends with NULL. */
const char *const *policy_options_files(const PolicyOptions *options);
void policy_options_add_file(PolicyOptions *options, const char *path);

/* Whether any flag says what the command may touch; and any that only a policy can carry out. */
bool policy_options_confine(const PolicyOptions *options);
bool policy_options_limit(const PolicyOptions *options);

/* The files, with the flags on top. NULL after printing what is wrong. */
WeirPolicy *policy_options_build(PolicyOptions *options, const Usage *usage);

/* After that: who is to be asked, which lives as long as options and policy. False after printing
 * what is wrong. */
bool policy_options_asking(PolicyOptions *options, WeirPolicy *policy, Asking *asking);
