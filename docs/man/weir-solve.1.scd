weir-solve(1)

# NAME

weir-solve - work out inputs that take the other side of each branch

# SYNOPSIS

*weir solve* *--input* _FILE_ *--out* _DIR_ [_OPTION_...] [--] _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

Runs _COMMAND_, as it was built, on one input, and keeps a formula for each value
that depends on it. For each branch that the input steers, it writes an input
that goes the other way and differs only where it must. It runs each one, and
reports whether the branch really turned.

*@@* in an argument stands for the input file; without it the input is stdin.
Every run is confined, with no network and a scratch folder of its own, and its
output is thrown away.

At SIGINT, SIGTERM or SIGHUP it stops, and reports what it has.

# OPTIONS

*--input* _FILE_
	The input to start from, of 1 byte to 16 MiB.

*--out* _DIR_
	Where the new inputs go, numbered, with the input's ending. Nothing else is
	put there, and no file is replaced.

*--goals*
	Also ask for the keywords that the input was compared with, and for the index,
	length or divisor that breaks the code.

*--time* _SECONDS_
	Stop solving after this long. The default is 60, and 0 is no limit.

*--timeout* _SECONDS_
	End one run after this long. The default is 10. The program has five seconds
	more to start up and come to its input.

*--memory* _SIZE_
	End one run above this much memory. The default is 2G.

*--read* _PATH_
	Let the program read this too, as in *weir-run*(1). Repeatable.

*--solver* _COMMAND_
	*z3*, which is the default; *cvc5*; or the command line of another solver that
	reads SMT-LIB 2 from stdin. If it is missing or keeps failing, weir says so,
	and answers what needs no solver.

*--solver-timeout* _SECONDS_
	Give up one question after this long. The default is 2.

*--formula-memory* _SIZE_
	Past this much memory for formulas, values are concrete, and the report says
	so. From 1M to 2000M; the default is 256M.

*-o*, *--output* _FILE_
	Write the full report to _FILE_ instead of showing the summary, as _.json_, _.html_ or
	_.txt_; see *weir-report*(1). Repeatable.

*--quiet*
	Show no progress and no summary.

*-h*, *--help*
	List the options.

# EXIT STATUS

*0*
	The work was done, however many inputs it gave.

*1*
	On the input itself, the program passed *--timeout* or *--memory*. The
	branches before that were solved.

*125*
	It could not start or go on: for example, the program never reads its input.

# EXAMPLES

	weir solve --input sample.bin --out others -- ./parser @@

List the inputs that turned their branch:

	weir solve --input sample.bin --out others -o others.json -- ./parser @@++
jq -r '.solving.alternatives[] | select(.result == "turned").input' others.json

# SEE ALSO

*weir*(1), *weir-hunt*(1), *weir-taint*(1), *taintgrind*(1), *z3*(1)
