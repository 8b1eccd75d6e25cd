taintgrind(1)

# NAME

taintgrind - print each statement of a program that handles tainted data

# SYNOPSIS

*taintgrind* [_OPTION_]... _COMMAND_ [_ARGUMENT_]...

VALGRIND_LIB=$(*weir taint --engine-dir*) *valgrind --tool=taintgrind* ...

# DESCRIPTION

Runs _COMMAND_ under Valgrind with weir's taint engine, and writes Taintgrind's
trace to Valgrind's log. A line has five fields:

	LOCATION | STATEMENT | VALUE | TAINT MASK | FLOW

Build with *-g* for source lines and the names of variables. The command is not
confined. *weir-taint*(1) tells which input bytes reach which code and output.

# OPTIONS

Those of *valgrind*(1), such as *--log-file* and *--trace-children*, and:

*--file-filter*=_PATH_
	Taint files whose resolved path starts with _PATH_. A leading ~ stands for
	$HOME. \*_END_ matches the end of a path, and \* is *--taint-all*=yes.
	Repeatable.

*--taint-start*=_HEX_, *--taint-len*=_HEX_
	The bytes to taint in each such file, and in stdin. By default 0 and 800000,
	which is the first 8 MiB.

*--taint-stdin*=yes, *--taint-network*=yes
	Taint standard input; taint what sockets receive.

*--taint-all*=yes
	Taint all of stdin, of sockets, and of every file outside the system's
	program, library and /etc directories.

*--tainted-ins-only*=no
	Print clean statements too: from the first tainted one if there is a file
	filter, else from the start.

*--critical-ins-only*=yes
	Print only tainted loads, stores, conditional jumps and indirect jumps.

*--head*=yes
	Keep taint only through moves, AND, OR, logical shifts and unary operators.

*--compact*=yes
	Cut the location down to its address.

*--layout*=classic|modern
	Five fields, or the layout that Taintgrind has had since 2018.

*--smt2*=no|yes
	In place of the trace, write SMT-LIB 2 with a query at each tainted branch,
	jump and address. Remove Valgrind's lines with *grep -v ==*, and give the rest
	to *z3*(1). *--trace-file* is refused.

*--formula-memory*=_MIB_
	Past this much memory for formulas, values are concrete. The default is 256.

*--read-var-info*=no
	Do not read the names of variables, so that a large program starts sooner.

# CLIENT REQUESTS

With <weir/taintgrind.h>, a program can call *TNT_TAINT*(_address_, _size_),
*TNT_TAINT_NAMED*(_address_, _size_, _name_), *TNT_UNTAINT*(_address_, _size_),
*TNT_IS_TAINTED*(_result_, _address_, _size_) and *TNT_STACKTRACE*(), under these
names or the older *TNT_MAKE_MEM_* ones. Every statement between
*TNT_START_PRINT*() and *TNT_STOP_PRINT*() is printed, tainted or not.

# ENVIRONMENT

*NO_COLOR*
	Use no colour, even on a terminal.

# EXIT STATUS

The command's. 1 for a bad option, and 125 if the engine or Valgrind is missing.

# EXAMPLES

	taintgrind --file-filter="$PWD/in.txt" --taint-len=1 gzip -k in.txt++
taintgrind --taint-stdin=yes --critical-ins-only=yes --log-file=trace ./parse

# SEE ALSO

*weir*(1), *weir-taint*(1), *valgrind*(1)
