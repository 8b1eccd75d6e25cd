weir-decode(1)

# NAME

weir-decode - show a recording's blocks, calls, coverage or timeline

# SYNOPSIS

*weir decode* [*--blocks* | *--count* | *--calls*] [*--drcov* _FILE_] [*--perfetto* _FILE_] [_OPTION_...] _DIR_|_TRACE_

# DESCRIPTION

Reads the control flow of a recording that *weir-record*(1) or ARCUS's tracer
wrote, or of one Griffin or perf trace, plain or compressed with gzip. Intel's
libipt decodes the packets, whether weir or a processor made them.

With none of the first five options, it lists each process image and its
threads. Otherwise it reads every thread of the main image.

# OPTIONS

*--blocks*
	Print the destination of each conditional branch, jump, call and return, in
	hexadecimal, one a line. This is the list that ARCUS follows.

*--count*
	Print the number of those.

*--calls*
	Print the calls as a tree, in the order in which they were made.

*--drcov* _FILE_
	Write the basic blocks that ran as a drcov file, for Lighthouse and its like.

*--perfetto* _FILE_
	Write the calls as a timeline in Chrome's trace-event JSON. One instruction
	counts as one microsecond.

*--depth* _N_
	Show only _N_ levels of calls, in the tree and the timeline.

*--thread* _N_
	Read only this thread. A recording of weir's numbers them from 1.

*--image* _NAME_
	Read this process image, such as _1.2x_, and not the main one.

*--all*
	Read every process image.

*-h*, *--help*
	List the options.

# EXIT STATUS

0 on success. 1 if the trace is damaged, cut short or unfinished: what precedes
the damage is written, and a line on stderr gives the offset and the cause. 125
for any other error.

# EXAMPLES

	weir record trace-output /bin/ls -lht++
weir decode --calls --depth 6 trace-output++
weir decode --all --drcov ls.drcov trace-output

# SEE ALSO

*weir*(1), *weir-record*(1), *weir-replay*(1)
