weir-run(1)

# NAME

weir-run - confine a command, and say why something was refused

# SYNOPSIS

*weir run* [_OPTION_...] [--] _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

Runs _COMMAND_, and all that it starts, with the rights under *DEFAULTS* and
those that the options add. It needs no root and no user namespaces.

The most specific path wins, and order never matters. At one and the same path a
deny wins. A path may be a file, and need not exist.

A refused path or address gives EACCES. A link or rename that would give a file
more rights gives EXDEV or EACCES. After the run each refusal is listed once on
stderr, with the rule that decided and the flag that would allow it.

The parents of a denied or read-only path cannot be renamed, removed or replaced
by a link. The report, the policy files and weir's programs cannot be changed.
If weir is killed, the tree dies with it.

# OPTIONS

Options end at *--* or at _COMMAND_. Those that take a path, an address or a
pattern are repeatable.

*--read* _PATH_
	Allow reading, listing and executing at and below _PATH_. Inside a writable
	folder, this makes _PATH_ read-only.

*--write* _PATH_
	Allow that, and making, changing and removing.

*--deny* _PATH_
	Refuse everything at and below _PATH_, probing and the defaults included.

*--allow-all*
	Open all files and the whole network. *--deny* still narrows it.

*--connect* _HOST_:_PORT_ | _SOCKET_
	Allow TCP and UDP to an address, or the use of a Unix socket. _HOST_ is an
	address such as 127.0.0.1 or [::1], a range such as 10.0.0.0/8, a name, or
	\*. _PORT_ is a number, _FIRST_-_LAST_, or \*. _SOCKET_ is /path, ./path, a
	folder of sockets, or @abstract.

	weir resolves a name at the start and serves it through /etc/hosts. Only a
	rule for any host opens DNS. Unix sockets that the tree bound need no rule;
	its own TCP listeners do.

*--listen* [_ADDRESS_:]_PORT_
	Allow binding and listening. Binding to port 0 is free, and listening on the
	port that the kernel then chose needs *--listen 0*.

*--secret* _PATH_
	Allow reading at and below _PATH_, but close the network at the first read.
	See *SECRETS*.

*--secret-after-network* *close*|*ask*|*refuse*
	What comes of that read once the network has been used. The default is
	*close*. With *refuse* the read fails, and the network stays open.

*--ask* _PATH_
	Ask before anything at or below _PATH_ is read, listed, executed or written.
	At one and the same path, an allow or a deny wins. See *QUESTIONS*.

*--ask-connect* _ADDRESS_, *--ask-listen* _PORT_
	As *--connect* and *--listen*, but ask first.

*--pinentry* _PROGRAM_
	Ask through this program, and not on the terminal. It runs outside the
	sandbox.

*--policy* _FILE_
	Add the rules of a policy file; see *weir-policy*(1). If _FILE_.sig exists,
	the file is verified first.

*--require-signature*
	Refuse a policy file that is not signed.

*--key-fd* _N_
	Read the signing key from this descriptor, and do not prompt for it.

*--no-defaults*
	Start from no rights at all, and make no private TMPDIR.

*--drop-env* _PATTERN_
	Remove the environment variables whose names match. \* and ? are wildcards.

*--keep-env* _PATTERN_
	Keep only the variables that match, and PATH, HOME, TERM, LANG and LC\_\*.

*--timeout* _SECONDS_
	End the tree after this long, and exit with 124.

*--memory* _SIZE_
	End the tree when its resident memory passes _SIZE_, such as 512M, and exit
	with 137. It is sampled every 20 ms, and shared pages count once.

*--processes* _N_
	End the tree when it has more than _N_ processes at once, and exit with 137.

*--audit*
	Report what would be refused, and refuse nothing.

*--observer*
	Where Landlock alone decides reads and probes, let each process log its
	own, as *weir-watch*(1) does. That is nearly as fast as *--quiet*, and
	enforces the same. A hostile program could keep those calls, and their
	refusals, out of the report.

*--quiet*
	Enforce the same policy, but trap only what Landlock cannot decide, and show
	no summary.

*-o*, *--output* _FILE_
	Write the full report to _FILE_ instead of showing the summary; see
	*weir-report*(1).

*--target* _NAME_
	The target of the rule in a _.d_ report.

*--exclude* _PATH_
	Leave _PATH_, and everything below it, out of the report. This allows
	nothing.

*--grace* _SECONDS_
	How long children may outlive the command before they are killed and
	listed. The default is 1.

*-h*, *--help*
	List the options.

# SECRETS

Before the first open of a secret returns, every TCP and UDP socket of the tree is
cut, and every Unix socket that leads outside. Writing to one gives *EPIPE*, and
making a new connection *EACCES*. A link or a rename does not shed the mark. If a
socket cannot be cut, the read is refused.

weir does not start if stdout or stderr is a socket, or if the command would
inherit one that is not TCP, UDP or Unix.

What stays open: stdout and other inherited pipes, files written for later, and
timing. Data that was sent by reference before the cut, as with *sendfile*(2), can
be changed until the peer has taken it.

# QUESTIONS

A question names the program, the action, and the resolved path, the address or
the command line. On the terminal the whole tree is stopped meanwhile, and what
was typed ahead is discarded. Answer with a line:

- *y* allows once, *r* for this run, and *a* always;
- *n* denies once, and *d* for this run;
- *fr*, *fa* and *fd* are *r*, *a* and *d* for the whole folder that is named;
- *v* shows a shortened question in full.

"Always" is added to the first policy file, which keeps its comments and, if it
was signed, is signed again. Where that cannot be done, weir says so and the
answer holds for this run.

With no terminal, in the background, or with a pinentry that fails, the answer
is deny and weir says why. Every question and answer is in the report.

# DEFAULTS

A command may:

- read and execute /usr, /bin, /sbin, /lib, /lib32, /lib64, /libx32, /etc, /opt,
  /snap, /nix/store, /proc, /sys, its own program file, and the working
  directory unless that is home or above it;
- read the user's git config, ignore and attributes files;
- use /dev/null, zero, full, random, urandom and tty, its terminal, its standard
  streams, and new terminals from *openpty*(3);
- write a private TMPDIR, which is removed afterwards;
- probe (stat, access, readlink) every path that is not under a deny.

It gets nothing else of home, no /tmp, /dev/shm or /dev/pts, no network, and no
Unix socket outside the tree. It cannot signal or adjust other processes, or
reach their memory, environment or descriptors. Root keeps only CAP_SETUID and
CAP_SETGID.

No option allows TIOCSTI, TIOCLINUX, new user namespaces, setns, mounts, chroot,
open_by_handle_at, keyrings, a second seccomp listener, Landlock rules of the
command's own, or sockets other than Unix, TCP, UDP and route netlink.

# ENVIRONMENT

*WEIR_LANDLOCK_ABI*
	Use no more of Landlock than this version has, for testing. The supervisor
	makes up the difference. Below 2, weir refuses to start.

*WEIR_PINENTRY_TIMEOUT*
	Seconds to wait for a pinentry, if fewer than the usual 10 for a command and
	300 for a dialogue.

# EXIT STATUS

The command's own, or 128 plus its signal; 137 past *--memory* or *--processes*;
124 to 127 as in *weir*(1).

# EXAMPLES

Run a project's tests, away from its secrets, with one database:

	weir run --write . --deny .env --connect 127.0.0.1:5432 -- npm test

See what a policy would refuse:

	weir run --audit --write build -- make

# LIMITS

These stay visible: the existence and metadata of paths that are not denied, the
names in a readable folder, other processes' command lines, System V queues and
semaphores, and all of /etc, which for root includes /etc/shadow.

Inherited descriptors keep their access. Hard links and bind mounts made
earlier, and other spellings on a case-folding file system, are other names for
a file. A program that may be read can be run through the ELF loader. The
terminal can still signal its foreground process group.

A race with chdir, O_PATH, statfs, inotify or the oldest 32-bit stat calls can
reveal that a denied path exists, or its metadata, but never its content.

With a deny inside something readable, a debugger's target cannot execute a
program, and other processes' memory is closed even within the tree. An ordinary
user's process that is not dumpable is refused whatever Landlock cannot decide.

The supervisor makes the network calls, so a Unix peer sees its pid, and one
send carries at most 64 MiB. That needs *pidfd_getfd*(2), which Docker's default
profile forbids; those calls then fail, and the report says why.

# SEE ALSO

*weir*(1), *weir-policy*(1), *weir-watch*(1), *weir-report*(1), *libweir*(3),
*landlock*(7)
