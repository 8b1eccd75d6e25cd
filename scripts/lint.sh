#!/bin/bash
# Runs every linter on the files given, or on the whole project. Started by ./dev lint.
set -uo pipefail

if (($# > 0)); then
    files=("$@")
else
    mapfile -d '' files < <(git ls-files -z --cached --others --exclude-standard)
    ((${#files[@]} > 0)) || exit 125
fi
failed=()

# matching PATTERN: the files whose paths match, each followed by a NUL.
matching() {
    local file
    for file in "${files[@]}"; do
        if [[ -f $file && $file =~ $1 ]]; then
            printf '%s\0' "$file"
        fi
    done
}

# check NAME PATTERN [XARGS OPTION...] COMMAND...
check() {
    echo "== $1"
    matching "$2" | xargs -0 --no-run-if-empty "${@:3}" || failed+=("$1")
}

check clang-format '\.[ch]$' clang-format --dry-run --Werror
# The compiler's own warnings are the build's business, hence -w. The library's examples are
# not in the build, and borrow the flags of a file that is.
check clang-tidy '\.c$' -n 1 -P "$(nproc)" \
    clang-tidy -p build --quiet --extra-arg=-w --extra-arg=-fno-caret-diagnostics \
    --extra-arg=-I"$PWD/include"
check shellcheck '^dev$|^\.ci/run$|\.(ba)?sh$' shellcheck --external-sources
check flake8 '\.py$' "$PYTHON" -m flake8
check mypy '^(bench|scripts)/.*\.py$' "$PYTHON" -m mypy

if ((${#failed[@]} > 0)); then
    echo "Findings from: ${failed[*]}"
    exit 1
fi
echo "No findings"
