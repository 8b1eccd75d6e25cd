weir-hunt(1)

# NAME

weir-hunt - search for inputs that make a program fault, and name the line

# SYNOPSIS

*weir hunt* *--seeds* _DIR_ *--out* _DIR_ [_OPTION_...] [--] _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

Runs _COMMAND_, as it was built, on inputs that it works out from the seeds by
solving and by mutation. *@@* in an argument stands for the input file; without
it the input is stdin. Every run is confined, with no network and a scratch
folder of its own.

A fault is reported once it has happened twice. Each finding has its rule and
CWE, its source line and stack, where its heap block was allocated and freed, the
input bytes that cause it, the last check that they passed, and a shrunk input
that reproduces it.

The hunt ends on time, or at SIGINT, SIGTERM or SIGHUP, with its report written.

# OPTIONS

*--seeds* _DIR_
	A folder of harmless inputs, or one such file. Each may be 1 MiB long.

*--out* _DIR_
	Where the results go: _findings/_, _queue/_, _hangs/_ and _report.json_. A
	folder from an earlier hunt is resumed. Inside the output folder of
	*afl-fuzz*(8), the two exchange inputs.

*--time* _SECONDS_
	Stop after this long. The default is 60, and 0 is no limit.

*--first*
	Stop at the first finding.

*--jobs* _N_
	Use this many cores. The default is all.

*--timeout* _SECONDS_
	End one run after this long. The default is 2.

*--memory* _SIZE_
	End one run above this much memory. The default is 1G.

*--read* _PATH_
	Let the program read this too, as in *weir-run*(1). Repeatable.

*--solver* _COMMAND_
	*z3*, which is the default; *cvc5*; or the command line of another SMT-LIB 2
	solver. If it is missing or keeps failing, the hunt says so and goes on.

*--no-solving*
	Use no formulas and no solver.

*-o*, *--output* _FILE_
	Write the full report to _FILE_ instead of showing the summary. The ending
	names the form: _.json_, _.html_, _.txt_ or _.sarif_; see *weir-report*(1).
	Repeatable.

*--quiet*
	Show no progress and no summary.

*-h*, *--help*
	List the options.

# EXIT STATUS

*0*
	Nothing was found.

*1*
	There is a finding.

*125*
	The hunt could not start or go on: for example, there is no seed, or the
	program hangs on every one or never reads its input.

# EXAMPLES

Hunt for a minute:

	weir hunt --seeds samples --out found -- ./parser @@

See whether a finding has been fixed:

	weir hunt --first --time 5 --seeds found/findings --out again -- ./parser @@

# SEE ALSO

*weir*(1), *weir-solve*(1), *weir-taint*(1), *weir-report*(1)
