weir(1)

# NAME

weir - run a program, see what it touches, and stop what it should not

# SYNOPSIS

*weir watch* [_OPTION_...] [--] _COMMAND_ [_ARGUMENT_...]

*weir run* [_OPTION_...] [--] _COMMAND_ [_ARGUMENT_...]

*weir taint* [_OPTION_...] [--] _COMMAND_ [_ARGUMENT_...]

*weir solve* *--input* _FILE_ *--out* _DIR_ [_OPTION_...] [--] _COMMAND_ [_ARGUMENT_...]

*weir hunt* *--seeds* _DIR_ *--out* _DIR_ [_OPTION_...] [--] _COMMAND_ [_ARGUMENT_...]

*weir policy* learn|check|explain|sign|verify|hash-password ...

*weir cve* init|install|run|report|export|list|filter|tools|... ...

*weir report* _RUN.json_ [_OPTION_...]

*weir diff* [_OPTION_...] _OLD.json_ _NEW.json_

# DESCRIPTION

weir runs a command unchanged and without root. It reports the files that the
command and its descendants read, wrote, looked for and listed, the processes
that they started, and the addresses that they connected to. It can also confine
them to a policy, ask the user about the rest, and follow where their input goes.

# COMMANDS

*watch*
	Run a command and report everything that it touches. See *weir-watch*(1).

*run*
	Confine a command, and say why something was refused. See *weir-run*(1).

*taint*
	Show which input bytes reach which code and which output. See
	*weir-taint*(1).

*solve*
	Work out inputs that take the other side of each branch. See
	*weir-solve*(1).

*hunt*
	Search for inputs that make a program fault, and name the line. See
	*weir-hunt*(1).

*decode*
	Show a recording's blocks, calls, coverage or timeline. See *weir-decode*(1).

*replay*
	Run a recorded program again, on its recorded files. See *weir-replay*(1).

*policy*
	Learn, check, explain or sign a policy. See *weir-policy*(1).

*cve*
	Measure which analysers find real vulnerabilities. See *weir-cve*(1).

*report*
	Show a saved report, or convert it to another form. See *weir-report*(1).

*diff*
	Show what one run touched and another did not. See *weir-diff*(1).

# OPTIONS

*-h*, *--help*
	List the commands. After a command's name, list that command's options.

*--version*
	Show the version.

# EXIT STATUS

A command that runs a program exits with that program's status, or with 128 plus
the signal that ended it. These are weir's own:

*124*
	The time-out was reached.

*125*
	weir failed, or was used wrongly.

*126*
	The program could not be executed.

*127*
	The program was not found.

*137*
	The tree went over its limit of memory or of processes.

# ENVIRONMENT

*NO_COLOR*
	If set and not empty, the summary has no colour even on a terminal.

# FILES

_LIBDIR_/weir-supervisor
	The helper program that observes a run. A copy beside *weir* itself is
	preferred.

_LIBDIR_/weir-engine/
	The Valgrind tool that *taint* runs a command under.

_PREFIX_/share/weir/report.schema.json, _PREFIX_/share/weir/policy.schema.json
	The JSON Schemas of a report and of a policy file.

_PREFIX_/share/doc/weir/README.md
	The start of the manual, with a guide for each kind of work.

# SEE ALSO

*weir-watch*(1), *weir-run*(1), *weir-policy*(1), *weir-taint*(1), *weir-solve*(1),
*weir-hunt*(1), *weir-record*(1), *weir-decode*(1), *weir-replay*(1), *weir-report*(1),
*weir-diff*(1), *weir-cve*(1), *libweir*(3), *gravelbox*(1), *taintgrind*(1), *strace*(1)
