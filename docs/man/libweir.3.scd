libweir(3)

# NAME

libweir - run a program from C, see what it touches, and confine it

# SYNOPSIS

```
#include <weir/weir.h>

cc host.c $(pkg-config --cflags --libs weir)
```

# DESCRIPTION

Describe a run with a *WeirSpec*, start it, wait for it, and walk its
*WeirReport*. A *WeirPolicy* confines it. The header has the prototypes and the
fields of each structure.

The library never exits, prints, starts a thread, installs a signal handler or
waits for a child that is not its own. Any number of runs may go on at once. Use
each object from one thread at a time, except where this page says otherwise.

*weir_version*() gives the library's version.

## Describing a run

*weir_spec_new*(_argv_), *weir_spec_free*()
	The command is looked up in the PATH of its own environment. The setters
	copy their arguments; mistakes surface when the run starts.

*weir_spec_set_directory*(), *weir_spec_set_environment*(), *weir_spec_set_streams*()
	By default these are the caller's. A stream given as -1 stays the caller's.

*weir_spec_set_inherit_descriptors*()
	Also pass on every other descriptor that is not close-on-exec.

*weir_spec_set_timeout*(), *weir_spec_set_grace*(), *weir_spec_set_report_children*(), *weir_spec_exclude*(), *weir_spec_spare*()
	As the options of *weir-watch*(1).

*weir_spec_set_observer*()
	Whether processes log their own reads and probes, which is faster than
	trapping them but open to forgery. By default they do if there is no policy.

*weir_spec_set_job_control*()
	Stop and continue the calling process along with the command, for wrappers
	that a shell runs as a job.

*weir_spec_set_supervisor*()
	Name the *weir-supervisor* program. By default it is the one beside the
	shared library, else the one in the directory where weir was installed.

*weir_spec_on_event*()
	Have a handler called for each start, exec, exit, new access, new connection
	and new refusal, in the order in which they happened. It is called from within
	*weir_run_start*(), *weir_run_poll*() and *weir_run_wait*().

*weir_spec_set_policy*(_spec_, _policy_, _mode_)
	Confine the run to a copy of the policy. The mode is *WEIR_MODE_ENFORCE*, or
	*WEIR_MODE_QUIET* or *WEIR_MODE_AUDIT* as *--quiet* and *--audit*.

*weir_spec_set_asking*()
	Say that the handler sees to questions. Otherwise each is denied.

## Policies

The most specific path wins, and the order of the calls never matters. A relative
path starts at the caller's directory, and need not exist.

*weir_policy_new*(), *weir_policy_free*()
	A new policy allows only the defaults of *weir-run*(1).

*weir_policy_load*()
	Add what a file of *weir-policy*(1) says, and protect that file. After a
	failure the policy is unchanged. No signature is verified.

*weir_policy_allow_reading*(), *weir_policy_allow_writing*(), *weir_policy_deny*(), *weir_policy_allow_all*(), *weir_policy_set_defaults*()
	As *--read*, *--write*, *--deny*, *--allow-all* and *--no-defaults*.

*weir_policy_add_scope*(_policy_, _path_, _keep_, _grant_), *weir_policy_add_path*()
	The rights become (inherited & _keep_) | _grant_, which are sets of
	*WEIR_RIGHT_* bits. The first holds at and below the path, the second for that
	one name.

*weir_policy_protect*()
	The file cannot be made, changed or moved, whatever else the policy says. Use
	it for the file that the report will be saved to.

*weir_policy_allow_connect*(), *weir_policy_allow_listen*()
	As *--connect* and *--listen*. These fail on a mistyped address.

*weir_policy_ask*(), *weir_policy_ask_connect*(), *weir_policy_ask_listen*()
	As *--ask*, *--ask-connect* and *--ask-listen*.

*weir_policy_secret*(), *weir_policy_set_secret_after_network*()
	As *--secret* and *--secret-after-network*.

*weir_policy_add_call_rule*(), *weir_policy_set_call_default*()
	Allow, deny or ask about the calls whose whole line matches a pattern, and
	those that match none. These rules are tried in the order in which they were
	added. A denied call fails with the given errno, or for 0 with EPERM.

*weir_policy_load_call_definitions*(), *weir_policy_set_call_string_length*()
	Make lines from a definition file, whose SHA-256 may be pinned; and set how
	many bytes of a string a line shows.

*weir_policy_limit_time*(), *weir_policy_limit_memory*(), *weir_policy_limit_processes*()
	As *--timeout*, *--memory* and *--processes*. 0 is no limit.

*weir_policy_drop_variable*(), *weir_policy_keep_variable*()
	As *--drop-env* and *--keep-env*.

*weir_policy_rights*()
	The rights that a run started here and now would have at a path.

## Following taint

Any of these runs the command under the engine of *weir-taint*(1), and fills the
report's flows when the run ends.

*weir_spec_follow_taint*(_spec_, _origins_, _pointers_)
	By default there are origins, and table look-ups are not followed. With no
	source, only what the program itself marks is tainted.

*weir_spec_keep_origins_exact*(_spec_, _exact_)
	As *--exact-origins*.

*weir_spec_taint_file*(_spec_, _path_, _start_, _length_)
	As *--file*. A _length_ of 0 is to the end. A relative path or pattern starts
	at the caller's directory.

*weir_spec_taint_stdin*(), *weir_spec_taint_network*(), *weir_spec_taint_arguments*(), *weir_spec_taint_variable*()
	As *--stdin*, *--network*, *--argv* and *--env*.

*weir_run_progress*()
	How many bytes of input have been tainted so far, and how many tainted bytes
	written. Safe from any thread.

## Running

*weir_run_start*()
	Returns once the command is executing. The run goes on whether or not the
	caller attends to it, and dies if the calling process does.

*weir_run_wait*()
	Blocks until the tree has ended. A command that fails is not an error.

*weir_run_descriptor*(), *weir_run_poll*()
	For event loops: call the second whenever the first is readable. It never
	blocks, and returns true once the run is over.

*weir_run_cancel*(), *weir_run_signal*()
	Kill the tree, or signal the command's own process. Both are safe from any
	thread and from a signal handler.

*weir_run_answer*(), *weir_run_hold*()
	Answer the question of a *WEIR_EVENT_QUESTION*; or stop the tree until it is
	closed, so that the terminal can be used once *WEIR_EVENT_HELD* has come.
	*WEIR_EVENT_ANSWER* tells that it was answered or withdrawn. Both are as safe
	as *weir_run_cancel*().

*weir_run_report*()
	The report so far. It belongs to the run.

*weir_run_free*()
	Cancels the run if it is still going. Accepts NULL.

## The report

*weir_report_outcome*()
	How the command ended.

*weir_report_hop*(), *weir_report_hop_count*()
	Each passage of taint from one process to another.

*weir_report_closure*()
	The read of a secret that closed the network, or NULL. *WEIR_EVENT_CLOSED*
	announces it; the sockets that were cut are filled in afterwards.

*weir_report_process*(), *weir_report_access*(), *weir_report_connection*(), *weir_report_refusal*(), *weir_report_question*(), *weir_report_incomplete*()
	The entry at an index, or NULL past the end of the list.

*weir_report_process_count*(), *weir_report_access_count*(), *weir_report_connection_count*(), *weir_report_refusal_count*(), *weir_report_question_count*(), *weir_report_incomplete_count*()
	The length of each list.

*weir_report_find_process*()
	The process that has an id.

*weir_report_taint*()
	How the run followed taint, or NULL if it did not.

*weir_report_selector*(), *weir_report_selector_count*(), *weir_report_source*(), *weir_report_source_count*()
	The input that the run was asked to follow; and the input that it did follow,
	with the ranges that were read and those that were never used.

*weir_report_flow*(), *weir_report_flow_count*(), *weir_report_origin*(_report_, _flow_, _index_)
	Where input went, once the run has ended. Flows and their origins are
	returned by value, and are all zero past the end.

*weir_report_search*(), *weir_report_finding*(), *weir_report_finding_count*()
	In a report of *weir-hunt*(1) that was loaded: its figures, or NULL for any
	other report; and the faults that it confirmed.

*weir_report_save*(), *weir_report_load*(), *weir_report_free*()
	Write any form of *weir-report*(1); read a JSON report; release one that was
	read.

*weir_printable*()
	Strings in a report are bytes as the kernel gave them. This makes a copy
	that is safe on a terminal; release it with *free*(3).

# ERRORS

A function that fails returns NULL or false and sets its *WeirError* argument,
unless that is NULL. The error has the _step_ that failed, the errno as _number_,
the _path_ concerned and a one-line _message_. Release it with
*weir_error_free*().

# EXAMPLE

```
const char *argv[] = {"make", "-j2", NULL};
WeirError *error = NULL;
WeirSpec *spec = weir_spec_new(argv);
WeirRun *run = weir_run_start(spec, &error);

if (run && weir_run_wait(run, &error)) {
    const WeirReport *report = weir_run_report(run);
    printf("%zu accesses\\n", weir_report_access_count(report));
} else {
    fprintf(stderr, "%s\\n", error->message);
    weir_error_free(error);
}
weir_run_free(run);
weir_spec_free(spec);
```

# SEE ALSO

*weir*(1), *weir-watch*(1), *weir-run*(1), *weir-policy*(1), *weir-report*(1)
