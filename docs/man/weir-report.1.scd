weir-report(1)

# NAME

weir-report - show a saved report, or convert it to another form

# SYNOPSIS

*weir report* _RUN.json_ [*-o* _FILE_]... [*--target* _NAME_]... [*--no-contents*]

# DESCRIPTION

Reads a JSON report that *weir-watch*(1), *weir-run*(1), *weir-taint*(1) or
*libweir*(3) wrote. Without *-o*, prints its summary on stdout.

# OPTIONS

*-o*, *--output* _FILE_
	Write the report to _FILE_, in the form that its ending names. Repeatable.

*--target* _NAME_
	The target of the rule in a _.d_ report. Repeatable. By default it is the
	written file that is named like the report (_a.o_ for _a.o.d_ or _a.d_), else
	every written file, else the report's name without _.d_.

*--no-contents*
	Keep the bytes of input and output, and the lines of source code, out of a
	_.html_ report. Names, command lines and offsets stay.

*-h*, *--help*
	List the options.

# FORMS

_.json_
	Everything, as one object that follows
	_PREFIX_/share/weir/report.schema.json. The only form that can be read back.

_.html_
	One page that loads nothing: a timeline of processes, a tree of files,
	connections, refusals, findings, and the input's bytes beside the lines and
	the output that they reach. It holds those bytes and lines, which are read
	from their files when the page is written.

_.txt_
	For people: the refusals, lines such as "Allowed -> [Read] PATH", and the
	process tree.

_.sarif_
	The findings of *weir-hunt*(1) as SARIF 2.1.0, for code scanning.

_.d_
	A depfile for Make and Ninja, which lists the run's inputs.

_.dot_
	A Graphviz drawing of where input went: sources, lines and outputs.

A file is replaced atomically. _RUN.json_ is never replaced, and nor is a file
that the reported command used, unless it holds an earlier report.

# LIMITS

_RUN.json_ may be 4096 MiB long. One value in it may be 64 MiB long and 32 levels
deep. Fields that this version does not know are left out, and named on stderr.

# EXIT STATUS

0 on success, whatever the status of the run that the report describes. A report
that is damaged or from a newer weir, or an output that cannot be written, gives
one line on stderr and status 125.

# EXAMPLES

	weir watch -o run.json -- make++
weir report run.json++
weir report run.json -o run.html

# SEE ALSO

*weir*(1), *weir-watch*(1), *weir-run*(1), *weir-diff*(1)
