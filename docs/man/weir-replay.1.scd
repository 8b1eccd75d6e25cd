weir-replay(1)

# NAME

weir-replay - run a recorded program again, on its recorded files

# SYNOPSIS

*weir replay* [_OPTION_...] _DIR_

*weir taint* [_OPTION_...] *--replay* _DIR_

# DESCRIPTION

Runs the program that *weir-record*(1) recorded in _DIR_, with the recorded
arguments, environment, standard input, libraries and files. The originals may
be gone, and _DIR_ may have moved. It then says whether every thread took the
same branches, or where one first differed.

The files are copied into a scratch folder in *TMPDIR*, which the program sees
as _/_, and which is removed afterwards. Nothing outside it changes, no other
file can be read except in _/proc_ and _/sys_, and there is no network. The
program's output goes to weir's. It is shown the recorded user and group, and
has the rights of whoever replays.

Clocks, randomness, process ids, the contents of _/proc_ and _/sys_,
the moments at which signals arrive, and the order of threads and processes are
not replayed. A program that depends on them may take other branches.

# OPTIONS

*-o*, *--output* _FILE_, *--target* _NAME_
	Also write a report of the run, as *weir-watch*(1) does. Repeatable.

*--timeout* _SECONDS_
	Kill the program after this long, and compare as far as both runs went.

*--memory* _SIZE_
	Kill the program if its processes together use more.

*-h*, *--help*
	List the options.

# EXIT STATUS

0 if the control flow matched and the program ended as it did when recorded,
whatever its own status was; else 1. 124 after the time-out, and 137 past the
limit of memory. 125 if the recording is damaged or unfinished, or for any other
error.

# EXAMPLES

	weir replay trace-output++
weir replay --timeout 60 --memory 2G from-a-stranger++
weir taint --file input.bin --replay trace-output

# SEE ALSO

*weir*(1), *weir-record*(1), *weir-decode*(1), *weir-taint*(1)
