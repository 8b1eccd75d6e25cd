#!/bin/sh
# embed.sh SYMBOL FOLDER FILE...: prints a C table of the files, named by their paths in FOLDER.
set -eu
symbol=$1 folder=$2
shift 2

printf '#include "report/embedded.h"\n\nconst Embedded %s[] = {\n' "$symbol"
for file; do
    printf '{"%s", ""\n' "$(realpath -s --relative-to "$folder" "$file")"
    od -An -v -to1 "$file" | sed 's/ /\\/g; s/.*/"&"/'
    printf ', %d},\n' "$(wc -c <"$file")"
done
printf '{0}};\n'
