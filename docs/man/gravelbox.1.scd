gravelbox(1)

# NAME

gravelbox - allow, deny or ask about each system call of a program

# SYNOPSIS

*gravelbox* [_OPTION_...] [--] _TARGET_ [_ARGUMENT_...]

# DESCRIPTION

*gravelbox* takes the command lines and files of GravelBox, and runs the target in
weir's sandbox. Each system call becomes a line of text, such as
*openat(-100, "notes.txt", 524288, 0)*. The first pattern of the config that matches
the whole line decides whether the call is allowed, denied or asked about. A denied
call fails with EPERM. Threads and children share the rules, and the run lasts until
the last of them has ended.

The config is verified with its signing key before it is acted on. The key is asked
for through *pinentry*, and never through the program that the config names.

A pattern sees how a path is spelled, and not which file it names. To keep a program
from a file or a host, use the scopes of *weir-run*(1). A setuid target, or one with
file capabilities, gains nothing from that, and *gravelbox* says so.

# OPTIONS

Options end at the target. A long option may be cut to any unique prefix, and none may
be repeated. A _FILE_ of - leaves that stream alone.

*-i*, *--stdin* _FILE_
	Give the target this file as its input.

*-o*, *--stdout* _FILE_, *-e*, *--stderr* _FILE_
	Write the target's output, or its errors, to this file, which is emptied first.

*-O*, *--append-stdout*, *-E*, *--append-stderr*
	Append to that file instead.

*-c*, *--config* _FILE_
	The config; by default _gravelbox_config.json_ in the working directory.

*-n*, *--no-signature*
	Ask for no key, check no signature, and ask for no password.

*-p*, *--pinentry* _PROGRAM_
	Ask through this program, for the key too.

*--key-fd* _N_
	Read the signing key from this descriptor, which the target does not get.

*-h*, *--help*
	List the options, on stderr.

# THE CONFIG

One JSON object. Comments, trailing commas, CRLF and a byte order mark are accepted,
and unknown keys are ignored. A relative path starts at the working directory or, if
nothing is there, at the config's folder.

```
{
  "signature": "gravelbox_config.sig",
  "default-action": "allow",
  "action-groups": [
    {"action": "deny", "patterns": ["connect[(].*"]},
    {"action": "ask", "patterns": ["unlink(at)?[(].*"]}
  ]
}
```

*action-groups*, *action-group*
	Groups in the order in which they are tried. Each has an *action* (*allow*, *deny*
	or *ask*), *patterns* in PCRE2 syntax, and optionally an *errno*. Required.

*default-action*, *default-errno*
	What a call gets if no pattern matches. The action is required.

*signature*
	The file from *gravelbox_sign*(1). Required without *-n*.

*password*
	From *weir policy hash-password*. Unless it is empty, each Allow needs the password.

*pinentry*
	The program that asks about calls. Without one, they are asked about on the
	terminal.

*syscall-definition*, *syscall-definition-sha256*
	A file that names the calls and types their arguments, and the hash that it must
	have. Without a file, weir's table is used, which also spells out socket addresses
	and the arguments of an exec.

*max-string-length*
	How many bytes of a string a line shows. Without it, or if it is 0, that is 32 with a
	definition file and 4096 with none.

# EXIT STATUS

The target's own, or 128 plus the signal that ended it. 1 for a wrong option, a bad
config, definition or signature file, a cancelled key prompt, or a target or file that
cannot be opened.

# FILES

_PREFIX_/share/weir/gravelbox_config.json
	An example, with its signature and _syscalldef.json_ beside it. Its signing key is
	"key" and its password is "password".

# SEE ALSO

*gravelbox_sign*(1), *weir*(1), *weir-run*(1), *weir-policy*(1)
