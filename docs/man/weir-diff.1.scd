weir-diff(1)

# NAME

weir-diff - show what one run touched and another did not

# SYNOPSIS

*weir diff* [_OPTION_...] _OLD.json_ _NEW.json_

# DESCRIPTION

Compares two JSON reports, and prints the findings, programs, addresses and
paths that only one has. A line begins with "+" for what is new and "-" for what
has vanished, then has the action and the name.

Pids, times, counts, temporary names and ports that the kernel chose make no
difference, so two runs of one job are equal. If the runs had different working
directories, the checkout is taken to have moved. A finding is known by its
rule, file and function, so its line may shift.

A count goes to stderr, with a warning if the runs ended differently or a report
is incomplete.

# OPTIONS

*--only-new*
	Leave out what has vanished.

*--ignore* _PATTERN_
	Leave out each name that matches, as it is shown or as an absolute path, and
	all below it. "\*" matches any text, slashes included, and "?" one
	character. Repeatable.

*--moved* _OLD_=_NEW_
	Take the old run's path _OLD_ for the new run's _NEW_. Each starts at its own
	run's directory. Repeatable.

*-h*, *--help*
	List the options.

# EXIT STATUS

0 if there is no difference, 1 if there is, and 125 if a report cannot be read.

# EXAMPLES

```
weir watch -o old.json -- npm test
npm update && weir watch -o new.json -- npm test
weir diff --only-new --ignore node_modules old.json new.json
```

# SEE ALSO

*weir*(1), *weir-watch*(1), *weir-report*(1)
