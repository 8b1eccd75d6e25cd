# shellcheck shell=bash
# Completion for weir(1). Needs bash-completion.

_weir_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# Succeeds if the cursor is in the watched command, which then gets its own completion.
_weir_complete_command() {
    local i
    # COMP_WORDS, which _command_offset counts in, has "=" and ":" as words of their own.
    for ((i = 2; i <= COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --)
            ((i < COMP_CWORD)) || return 1
            _command_offset $((i + 1))
            return 0
            ;;
        -o | --output | --target | --spare | --grace | --timeout | --exclude)
            [[ ${COMP_WORDS[i + 1]-} == = ]] && ((i++))
            ((i++))
            ;;
        [=:]) ((i++)) ;;
        -*) ;;
        *)
            _command_offset "$i"
            return 0
            ;;
        esac
    done
    return 1
}

_weir() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s || return

    if ((cword == 1)); then
        _weir_offer watch report --help --version
        return
    fi

    local options='--output --target --help'
    case ${words[1]} in
    watch)
        _weir_complete_command && return
        options+=' --spare --grace --timeout --no-children --exclude'
        ;;
    report) ;;
    *) return ;;
    esac

    case $prev in
    -o | --output | --target | --exclude) _filedir ;;
    --spare) mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
    --grace | --timeout) ;;
    *)
        if [[ $cur == -* ]]; then
            _weir_offer "$options"
        else
            _filedir json
        fi
        ;;
    esac
}

complete -F _weir weir
