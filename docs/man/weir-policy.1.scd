weir-policy(1)

# NAME

weir-policy - learn, check, explain or sign a policy

# SYNOPSIS

*weir policy learn* *-o* _POLICY.json_ [_OPTION_...] [--] _COMMAND_ [_ARGUMENT_...]

*weir policy check* _FILE_...

*weir policy explain* [_OPTION_...] [_POLICY.json_] _PATH_|_HOST:PORT_...

*weir policy sign*|*verify* [_OPTION_...] _FILE_ [_SIGNATURE_]

*weir policy hash-password* [_OPTION_...]

# COMMANDS

*learn*
	Run a command, and write a policy under which it can do the same again.
	Nothing is refused meanwhile, so learn only from code that you trust. The
	rules that the options give are kept in the policy, and a deny is never
	lifted. Home, and folders such as _~/.ssh_ and _~/.config_, are never opened
	as a whole; what could not be allowed is named on stderr.

*check*
	Validate policy files. A fault is named with its line and column.

*explain*
	Show the rights that a run started here would have at each path or address,
	and the rule that decides each. Without *--policy*, a first operand of several
	that ends in _.json_ is the policy file.

*sign*, *verify*
	Write or check _SIGNATURE_, by default _FILE_.sig: the HMAC-SHA-512 of the file's
	exact bytes.

*hash-password*
	Take the signing key and a password, and print the value for *password*.

# OPTIONS

*-o*, *--output* _FILE_
	For *learn*: where the policy goes. It replaces, atomically, only an empty
	file or a valid policy.

*--grace* _SECONDS_
	For *learn*: how long children may outlive the command.

*--no-observer*
	For *learn*: as in *weir-watch*(1).

*--policy* _FILE_, *--read* _PATH_, *--write* _PATH_, *--deny* _PATH_, *--allow-all*, *--no-defaults*, *--connect* _ADDRESS_, *--listen* _PORT_, *--secret* _PATH_, *--secret-after-network* _WHAT_, *--ask* _PATH_, *--ask-connect* _ADDRESS_, *--ask-listen* _PORT_, *--require-signature*, *--timeout* _SECONDS_, *--memory* _SIZE_, *--processes* _N_, *--drop-env* _PATTERN_, *--keep-env* _PATTERN_
	For *learn* and *explain*: as in *weir-run*(1).

*--key-fd* _N_, *--pinentry* _PROGRAM_
	For all but *check*: read the key from a descriptor, or ask for it through a
	pinentry, and not on the terminal.

*-h*, *--help*
	List the options.

# THE POLICY FILE

One JSON object of at most 16 MiB and 32 levels, which follows
_PREFIX_/share/weir/policy.schema.json. Comments and trailing commas are allowed,
and keys and rights may be in any letter case. Every key is optional, and a lone
value may stand for a list.

```
{
  "format": 1,
  "read": ["~/.cargo/registry"],
  "write": ["."],
  "deny": [".env"],
  "connect": ["127.0.0.1:5432"],
  "listen": [8080],
  "secret": ["~/.aws"],
  "secret_after_network": "close",
  "ask": ["~"],
  "ask_connect": ["*:443"],
  "ask_listen": ["*"],
  "pinentry": "pinentry-gnome3",
  "calls": {"groups": [{"action": "ask", "patterns": ["kill[(].*"]}]},
  "allow_all": false,
  "defaults": true,
  "limits": {"timeout": 600, "memory": "2G", "processes": 200},
  "environment": {"drop": ["AWS_*"], "keep": []},
  "scopes": [{"path": "/usr", "report": false}]
}
```

A relative path starts at the file's folder. A leading *~*, *$*_NAME_ and
*${*_NAME_*}* are replaced, and *$$* is a dollar sign. An unset or empty variable
is an error.

Flags add to files. Of the limits of two files the tighter holds, and a flag
overrides both. With *password*, each answer that allows needs the password.

## Scopes

At and below its *path*, a scope has the rights from above that *inherit* lists
(all of them, without that key), plus those of *allow*, less those of *deny*. With
*only_this_path*, nothing below the path is affected. *report* says whether allowed
accesses are reported. The user is asked for the rights that *ask* lists.

The rights are *read*, *list*, *probe* (*probe-existing* and *probe-absent*),
*execute*, *write*, *mkdir*, *link* and *report*. *all* is every one but *report*.

## Calls

Each of *groups* has an *action* (*allow*, *deny* or *ask*), *patterns* for a call's
whole line, and an *errno* for a denial, which is EPERM without it. The first
match decides, and otherwise *default*, with its own *errno*. A call must pass
the scopes too. A pattern over memory is a boundary only where the supervisor
makes the call itself; elsewhere it is advice, so guard files with scopes.

*definitions* names a definition file to make lines from, *definitions_sha256* pins
its hash, and *string_length* is how many bytes of a string a line shows.

# EXIT STATUS

*learn* exits as *weir-run*(1) does. *check* exits with 1 if a file is invalid or
unreadable, and *verify* if a signature is bad. *explain* exits with 0 whatever the
verdicts. Wrong usage gives 125.

# SEE ALSO

*weir*(1), *weir-run*(1), *gravelbox*(1), *libweir*(3)
