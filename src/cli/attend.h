/* Running one command in the foreground, as a wrapper that a shell and its signals cannot tell
 * from the command itself. */
#pragma once

#include "cli/asker.h"
#include "cli/outputs.h"
#include "cli/policy_options.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(WeirRun, weir_run_free)

/* Runs the spec to its end and writes the report. asking is NULL if nobody is to be asked. Returns
 * weir's exit status. */
int attend(WeirSpec *spec, Outputs *outputs, const Asking *asking);

/* The same under the policy that rules built, which is made to protect weir and its reports. */
int attend_confined(WeirSpec *spec, WeirPolicy *policy, PolicyOptions *rules, Outputs *outputs,
                    WeirMode mode);

/* For a front with messages and statuses of its own. Returns the run once it is over, or NULL if it
 * could not be started or supervised. Only a failure to ask is printed. */
WeirRun *attend_silently(WeirSpec *spec, const Asking *asking, WeirError **error);
