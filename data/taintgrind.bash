# shellcheck shell=bash
# Completion for taintgrind(1). Needs bash-completion.

_taintgrind() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split i
    _init_completion -s || return

    # The target gets its own completion. COMP_WORDS has "=" as a word of its own.
    for ((i = 1; i <= COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        =) ((i++)) ;;
        -*) ;;
        *)
            _command_offset "$i"
            return
            ;;
        esac
    done

    case $prev in
    --file-filter | --log-file) _filedir ;;
    --layout) mapfile -t COMPREPLY < <(compgen -W 'classic modern' -- "$cur") ;;
    --taint-start | --taint-len) ;;
    *)
        if $split; then
            mapfile -t COMPREPLY < <(compgen -W 'yes no' -- "$cur")
        else
            mapfile -t COMPREPLY < <(compgen -S = -W '--file-filter --taint-start --taint-len
                --taint-stdin --taint-network --taint-all --tainted-ins-only --critical-ins-only
                --head --compact --layout --smt2 --formula-memory
                --log-file --trace-children' -- "$cur")
            compopt -o nospace 2>/dev/null
        fi
        ;;
    esac
}

complete -F _taintgrind taintgrind
