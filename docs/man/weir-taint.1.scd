weir-taint(1)

# NAME

weir-taint - show which input bytes reach which code and which output

# SYNOPSIS

*weir taint* [_OPTION_...] [--] _COMMAND_ [_ARGUMENT_...]

*weir taint --engine-dir*

# DESCRIPTION

Runs _COMMAND_, with its threads and descendants, under weir's engine, a Valgrind
tool. The program needs no rebuilding, and gets its own arguments, environment
and descriptors. The bytes of the _sources_ that the options name are followed
through every instruction to these _sinks_: writes, sends, branches, addresses,
indirect jumps, the arguments of an exec, and opened paths.

Bytes keep their first origins from process to process: through pipes, FIFOs,
socket pairs, files that the run writes and reads back, and the arguments and
environment of an exec. The report lists each such _hop_.

Each flow has the input bytes behind it, and its function, file and line. Code
without debug information is named by module and offset. The report also has the
accesses, processes and connections of *weir-watch*(1), without Valgrind's own.

Without *-o*, a summary goes to stderr when the run ends. A command that crashes,
is killed or runs out of time still leaves its flows so far. A long run shows
lines of progress on stderr, at growing intervals. The first comes after 2 seconds
on a terminal; elsewhere after 5, or after 60 with *-o*.

# OPTIONS

Options end at *--* or at _COMMAND_.

## Sources

A program can also mark its own memory, with _<weir/taint.h>_.

*--file* _PATH_[:_START_[:_LENGTH_]]
	Taint a file, however it is opened: all of it, or _LENGTH_ bytes from offset
	_START_. The numbers are decimal, or hexadecimal with 0x. The file must exist,
	and _START_ must be inside it. Repeatable.

	A _PATH_ with \*, ? or [ that names no file is a pattern. Quote it, and it
	also covers files that the command makes. A path may have colons: the longest
	beginning that names a file is taken as the path.

*--stdin*
	Taint the command's standard input.

*--network*
	Taint all that sockets receive.

*--argv*
	Taint the command's arguments, from the first after its name.

*--env* _NAME_
	Taint the value of a variable, which must be set. Repeatable.

## What is followed

*--pointers*
	Also taint what is loaded through a tainted address, as in a table look-up.

*--no-origins*
	Say what is tainted, but not by which input bytes. This is faster.

*--exact-origins*
	Never widen origins. Without this, a run that has spent about a second on
	values that depend on dozens of separate ranges closes the gaps in such
	origins from then on, and says so. With it, time and memory can grow faster
	than the input.

## The report

*-o*, *--output* _FILE_
	Write the full report to _FILE_ instead of showing the summary. The ending
	names the form: _.json_, _.html_, _.txt_, _.dot_ or _.d_; see *weir-report*(1). A source
	is never overwritten. Repeatable.

*--quiet*
	Show no progress and no summary.

*--target*, *--exclude*, *--grace*
	As in *weir-watch*(1).

## Confining

The command is unconfined unless one of the first group is given. It then has the
defaults of *weir-run*(1), and a source is not readable for being a source.

*--read*, *--write*, *--deny*, *--allow-all*, *--connect*, *--listen*, *--secret*, *--secret-after-network*, *--ask*, *--ask-connect*, *--ask-listen*, *--policy*, *--no-defaults*, *--audit*
	As in *weir-run*(1). The engine itself needs no rights.

*--pinentry*, *--require-signature*, *--key-fd*
	As in *weir-run*(1).

*--timeout*, *--memory*, *--processes*, *--drop-env*, *--keep-env*
	As in *weir-run*(1). Given alone, they leave every path and the network open.
	Time and memory include the engine's.

## Other

*--replay* _DIR_
	Run a recording, as *weir-replay*(1) does, in place of a command. Paths are
	the ones that the recorded program used. The command *weir replay* _DIR_ means
	the same.

*--engine-dir*
	Print the engine's folder, which serves as VALGRIND_LIB, and run nothing.

*-h*, *--help*
	List the options.

# EXIT STATUS

The command's own, or 128 plus its signal; 124 to 137 as in *weir*(1). A process
in which Valgrind fails exits with 125, and the report says why.

# ENVIRONMENT

*WEIR_ENGINE_LOG*
	If 1, Valgrind's own messages go to stderr.

VALGRIND_OPTS, VALGRIND_LIB and _.valgrindrc_ have no effect.

# EXAMPLES

Which bytes of an image decide which lines of a converter:

	weir taint --file photo.png -- ./convert photo.png out.bmp

Follow four bytes through an encoder's table, and draw the result:

	weir taint --file data.bin:0x10:4 --pointers -o flow.dot -- base64 data.bin

Confine the program meanwhile:

	weir taint --file 'mail/\*.eml' --write out -- ./filter mail out

# LIMITS

Only explicit flow of data is followed, so weir explains an honest program and
can be misled by a hostile one. Paths and addresses stay confined even then, but
a program that attacks the engine can keep its reads out of the report, and its
calls on its own memory, signals and descriptors from rules on calls.

Valgrind runs one thread at a time, at most 2048 in a process (500 in a 32-bit
one), and has no AVX-512. A system call that it does not know fails with ENOSYS.
It keeps 12 descriptors, which lowers the hard limit on open files.

A program that the user may not read, one that a debugger starts, and a 32-bit
one where weir was built without Valgrind's x86 libraries run without the engine.
The report then says that it is incomplete; if that program is _COMMAND_ itself,
weir refuses to start.

# SEE ALSO

*weir*(1), *weir-watch*(1), *weir-run*(1), *weir-report*(1), *libweir*(3),
*valgrind*(1)
