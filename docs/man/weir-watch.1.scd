weir-watch(1)

# NAME

weir-watch - run a command and report everything that it touches

# SYNOPSIS

*weir watch* [_OPTION_...] [--] _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

Runs _COMMAND_ with the caller's directory, environment and descriptors, and
observes every thread and descendant at the system call boundary. Static, Go and
32-bit programs are seen like any other. The report holds:

*Accesses*
	Each attempt to read, write, probe, enumerate or execute a path, whether or
	not the path exists. Paths are absolute, with links resolved; each link
	crossed is a read.

*Processes*
	The tree, with each process's arguments, times, peak memory, input and
	output, and how it ended.

*Connections*
	Each connect, bind, listen and addressed send, for IPv4, IPv6 and Unix
	sockets.

Without *-o*, a summary goes to stderr when the run ends. On SIGINT or SIGTERM
the report so far is still written. If weir is killed, the tree dies with it.

# OPTIONS

Options end at *--* or at _COMMAND_.

*-o*, *--output* _FILE_
	Write the full report to _FILE_ instead of showing the summary. The ending
	names the form: _.json_, _.html_, _.txt_ or _.d_; see *weir-report*(1). A file that
	cannot be written is found before the run. Repeatable.

*--target* _NAME_
	The target of the rule in a _.d_ report. Repeatable.

*--spare* _NAME_[:_TEXT_]
	Leave a child running and unobserved, along with its descendants, if its
	program is called _NAME_ and its command line contains _TEXT_. For compiler
	servers and the like. Repeatable.

*--grace* _SECONDS_
	How long children may outlive the command before they are killed and
	listed. The default is 1.

*--timeout* _SECONDS_
	Kill the tree after this long, and exit with 124.

*--no-children*
	Report the command's own process only.

*--no-observer*
	Trap every call. By default a dynamically linked process logs its own reads
	and probes, which is much faster, but which a hostile program could
	subvert. Use this for a program that you do not trust.

*--exclude* _PATH_
	Leave _PATH_, and everything below it, out of the report. Repeatable.

*-h*, *--help*
	List the options.

# EXIT STATUS

The command's own, or 128 plus its signal; 124 to 127 as in *weir*(1).

# EXAMPLES

See what a build does:

	weir watch -- make -j2

Keep the full report, and leave the system's files out of it:

	weir watch -o run.json --exclude /usr -- python3 setup.py build

Record the inputs of a step for Make or Ninja:

	weir watch -o site.d --target site.html -- ./render site.md site.html

# LIMITS

weir runs on x86-64 Linux. It observes, and does not confine: a hostile program
can change a path between the moment that weir reads it and the call.

A setuid program, or one with file capabilities, gains no privilege under weir.

Calls that weir cannot see into, such as those of io_uring, fail with ENOSYS. An
ordinary user cannot read the paths of a process that is not dumpable; its calls
go through. In both cases the report says that it is incomplete.

weir cannot run inside weir.

# SEE ALSO

*weir*(1), *weir-report*(1), *libweir*(3)
