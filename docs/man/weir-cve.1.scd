weir-cve(1)

# NAME

weir-cve - measure which analysers find real vulnerabilities

# SYNOPSIS

*weir cve init* [_DIR_]

*weir cve install* [_OPTION_...] _DRIVER_

*weir cve run* *--tool* _ID_... [_OPTION_...] _SELECTOR_...

*weir cve report*|*export*|*list*|*filter*|*download-commits* [_OPTION_...] _SELECTOR_...

*weir cve tools* [_OPTION_...]

*weir cve validate* *--schema* _NAME_ _PATH_...

*weir cve driver* _NAME_ _INPUTS.json_

# DESCRIPTION

An entry names a repository, a vulnerable commit with its weak lines, and the
commit that fixes them. A tool does well if it flags a weak line, and is quiet
there after the patch. Entries, configs, drivers and logs are those of the
OpenSSF CVE Benchmark.

A _SELECTOR_ is \*, an id, *year:*_Y_, *ext:*_E_, *CWE-*_N_,
*mitre-cwe-top:*_K_*:*_Y_, *incomplete*, or - for those on the lines of stdin.
An entry is selected if any of them matches.

# COMMANDS

*init*
	Write _config.json_, and sample entries as local git repositories. They are
	model-written, are not real CVEs, and favour weir.

*install*
	Set up the tool behind a built-in driver and add it to the config, or print
	the steps.

*run*
	Run each tool on both commits of each entry, in the sandbox of *weir-run*(1).
	What has a result is skipped, so a run that was killed resumes.

*report*
	Score the results.

*export*
	Write the entries with their runs as one file.

*list*, *filter*
	Print the selected ids. *filter* prints those that the selectors on stdin
	select too.

*tools*
	List the configured tools and the built-in drivers.

*download-commits*
	Fetch both commits of each entry.

*validate*
	Check files, or those in a folder, against a schema.

*driver*
	Run a built-in driver for the benchmark's own runner.

# OPTIONS

An option may be shortened to any start that no other shares.

*--config-file* _FILE_
	The config. Default: _./config.json_, if there is one.

*--bcves* _DIR_, *--sources* _DIR_, *--results* _DIR_, *--reports* _DIR_, *--export* _FILE_
	Where the entries, checkouts, logs, reports and export are, over the config.

*--non-fatal-validation-errors*
	Use an entry or a log that fails its schema, in place of skipping it.

*--tool* _ID_
	A tool in the config, or a built-in driver. Repeatable. For *report* and
	*export* the default is all that have runs.

*-j*, *--jobs* _N_
	How many jobs at once. Default: one for each core.

*--timeout* _SECONDS_, *--memory* _SIZE_
	For *run*: the time for each commit, and the memory of a job's whole tree.

*--retry-failed*
	For *run*: repeat what crashed, timed out or had no sources.

*--shard* _I_/_N_
	For *run*: do one of _N_ parts, counting from 1.

*--slurm*, *--slurm-option* _OPTION_, *--slurm-tasks* _N_
	For *run*: submit the jobs as an array and wait; pass an option to
	*sbatch*(1); use at most _N_ tasks (default 1000).

*--kind* summary|json|csv|markdown|html|server|txt
	For *report*. The first four go to stdout; *html* and *txt* go to the reports
	folder; *server* serves the page on 127.0.0.1.

*-o*, *--output* _FILE_
	For *report*: write it here. The ending can stand for the kind.

*--port* _N_
	The server's. Default: 8080; 0 takes any that is free.

*--scoring* strict|upstream
	For *report*. Default: *strict*, which follows the weak line through the patch
	and does not take a failed run for a quiet one.

*--baseline* _FILE_
	For *report*: exit with 1 if a verdict is worse than in this export.

*--import* _FILE_
	Read an export, in place of the entries and the results.

*--anonymize*
	Number the tools and the rules.

*--allow-incomplete*
	Also take entries that are not published, have no weakness, or still have one
	after the patch.

*--no_sources*
	Neither name nor use the checkouts.

*--no-export-file*
	For *export*: write to stdout.

*--full*
	For *list*: print each entry as JSON.

*--invert-match*
	For *filter*: print those of stdin's entries that the operands do not select.

*--anonymous*
	For *download-commits*: do not try GitHub over ssh first.

*--dir* _DIR_
	For *install*: where the tool goes, or already is.

*--schema* BCVE|Log|Export|Config
	For *validate*.

*-h*, *--help*
	List a command's options.

# EXIT STATUS

0 on success. 1 if a job has failed, a tool is not installed, a file is not
valid, sources cannot be fetched, or a verdict is worse than the baseline's. 125
for weir's own errors, usage included.

# EXAMPLES

```
weir cve init
weir cve run --tool cppcheck --tool weir-hunt '*'
weir cve report --kind html '*'
```

# SEE ALSO

*weir*(1), *weir-run*(1)
