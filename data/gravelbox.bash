# shellcheck shell=bash
# Completion for gravelbox(1). Needs bash-completion.

_gravelbox() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split i
    _init_completion -s || return

    # The target gets its own completion. COMP_WORDS has "=" as a word of its own.
    for ((i = 1; i <= COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --)
            ((i < COMP_CWORD)) || break
            _command_offset $((i + 1))
            return
            ;;
        -[ioecp] | --stdin | --stdout | --stderr | --config | --pinentry | --key-fd)
            [[ ${COMP_WORDS[i + 1]-} == = ]] && ((i++))
            ((i++))
            ;;
        -*) ;;
        *)
            _command_offset "$i"
            return
            ;;
        esac
    done

    case $prev in
    -[ioe] | --stdin | --stdout | --stderr) _filedir ;;
    -c | --config) _filedir json ;;
    -p | --pinentry) mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
    --key-fd) ;;
    *)
        mapfile -t COMPREPLY < <(compgen -W '--help --stdin --stdout --stderr --append-stdout
            --append-stderr --no-signature --config --pinentry --key-fd' -- "$cur")
        ;;
    esac
}

complete -F _gravelbox gravelbox
