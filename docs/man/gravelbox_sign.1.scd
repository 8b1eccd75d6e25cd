gravelbox_sign(1)

# NAME

gravelbox_sign - sign a config for gravelbox

# SYNOPSIS

*gravelbox_sign* _CONFIG_ _SIGNATURE_

# DESCRIPTION

Asks once for a key, through the *pinentry* in PATH, and writes the HMAC-SHA-512 of the
exact bytes of _CONFIG_ to _SIGNATURE_, as 64 raw bytes. The config is not parsed, and
the signature is replaced atomically.

*weir policy sign* makes the same signature with a key from the terminal or a
descriptor, and *weir policy hash-password* makes the value of the config's *password*.

# EXIT STATUS

0 once the signature is written; 1 after any failure, or if the prompt is cancelled.

# SEE ALSO

*gravelbox*(1), *weir-policy*(1)
