weir-record(1)

# NAME

weir-record - capture a run, to analyse or replay it elsewhere

# SYNOPSIS

*weir record* [_OPTION_...] _DIRECTORY_ _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

Runs _COMMAND_ and saves its starting state, the files that it used and its
whole control flow, as an Intel PT trace. _DIRECTORY_ has the layout of ARCUS's
tracer, whose options these are. It must be new, empty, or an earlier recording
of weir's, which is replaced once the new one is complete.

weir makes the packets in software, so it needs no root and no special
processor. It does not capture from PT hardware. The recordings have not been
tried in ARCUS's own analysis.

A recording holds the environment and the contents of files, with or without
the *--concrete* options. Only its owner may read it.

The command is not confined, and gets *LD_BIND_NOW=1*. Numbers are decimal, or
hexadecimal with *0x*.

# OPTIONS

*-u*, *--uid* _N_, *-g*, *--gid* _N_
	Run as this user and group, who then own the recording. Under root the
	defaults are *SUDO_UID* and *SUDO_GID*.

*--concrete-argv*, *--concrete-env*, *--concrete-fs*
	Have the analysis take the arguments, the environment or the files as they
	were, and not as symbols of the same size.

*--snapshot-rva* _ADDRESS_
	Take the snapshot when the main program first gets here, and not at its
	entry point. _ADDRESS_ is as *nm*(1) shows it: an offset in a PIE, and
	otherwise absolute.

*--snapshot-api*
	After that, take another at the first call of each PLT stub.

*--wait-exec* _NAME_
	Record the first program or script of this name, with links resolved, that
	the command or a descendant executes, and what that starts. The rest run at
	full speed. weir waits for it even if the command ends first.

*--format* *griffin*|*perf*
	Write _trace.griffin.gz_, the default, or _trace.perf.gz_. ARCUS reads the
	second without its compiled decoder, and weir names this option when a run
	passes one of that decoder's limits.

*--no-trace*, *--no-state*
	Write no traces, or no _state.json_.

*--keep-perf*
	Only says that there is no _perf.data_.

*--time*
	Print how long the command took.

*--exclude* _PATH_
	Save no content or listing at or below _PATH_, and leave its mappings out of
	snapshots. */dev/stdin* leaves out what is read from stdin. What the program
	has copied into its memory before a snapshot is still there, and so is code
	that ran. Repeatable.

*--drop-env* _PATTERN_
	Run without the variables that match, in which *\** and *?* are wildcards.
	Repeatable.

*--max-file-size* _SIZE_
	Save no file that is larger. The default is 1G.

*--timeout* _SECONDS_
	Kill the tree after this long, and keep the recording so far.

*--grace* _SECONDS_
	How long children may outlive the command. The default is 1.

*-o*, *--output* _FILE_, *--target* _NAME_
	Also write a report of the run, as *weir-watch*(1) does. Repeatable.

*--quiet*
	Show only warnings.

*--version*, *-h*, *--help*
	Show the version, or the options.

# EXIT STATUS

The command's own, as for *weir*(1). It is 125 if the recording could not be
written in full, or if there was nothing to record.

# EXAMPLES

```
weir record trace-output /bin/ls -lht
weir record --concrete-argv --drop-env '*_TOKEN' crash ./parse input.bin
weir record --wait-exec cc1 --format perf compiling make
```

# SEE ALSO

*weir*(1), *weir-decode*(1), *weir-replay*(1)
