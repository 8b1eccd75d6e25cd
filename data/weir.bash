# shellcheck shell=bash
# Completion for weir(1). Needs bash-completion.

_weir_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$*" -- "$cur")
}

# Succeeds if the cursor is in the command to run, which then gets its own completion.
# $1 is the place of the first option, and $2 the number of operands before the command.
_weir_complete_command() {
    local i before=${2-0}
    # COMP_WORDS, which _command_offset counts in, has "=" and ":" as words of their own.
    for ((i = $1; i <= COMP_CWORD; i++)); do
        case ${COMP_WORDS[i]} in
        --)
            ((i < COMP_CWORD)) || return 1
            _command_offset $((i + 1))
            return 0
            ;;
        -o | --output | --target | --spare | --grace | --timeout | --exclude | \
            --read | --write | --deny | --connect | --listen | --policy | --memory | \
            --processes | --drop-env | --keep-env | --ask | --ask-connect | --ask-listen | \
            --secret | --secret-after-network | \
            --seeds | --out | --time | --jobs | --solver | --input | --solver-timeout | \
            --formula-memory | \
            -u | --uid | -g | --gid | --snapshot-rva | --wait-exec | --format | --max-file-size | \
            --pinentry | --key-fd | --replay | --file | --env)
            [[ ${COMP_WORDS[i + 1]-} == = ]] && ((i++))
            ((i++))
            ;;
        [=:]) ((i++)) ;;
        -*) ;;
        *)
            ((before-- > 0)) && continue
            _command_offset "$i"
            return 0
            ;;
        esac
    done
    return 1
}

_weir_cve() {
    local drivers='clang clang-tidy codeql cppcheck eslint flawfinder gcc ideal-analysis nodejsscan
        sarif weir-hunt'
    local options config='--config-file --non-fatal-validation-errors'
    local results="$config --bcves --sources --results --tool --import --anonymize --no_sources
        --allow-incomplete"

    if ((cword == 2)); then
        _weir_offer init install run report export list filter tools download-commits validate \
            driver --help
        return
    fi
    case ${words[2]} in
    init | tools) options=$config ;;
    install) options="$config --dir" ;;
    run)
        options="$config --bcves --sources --results --tool --jobs --retry-failed --timeout --memory
            --shard --slurm --slurm-option --slurm-tasks"
        ;;
    report) options="$results --reports --kind --output --scoring --baseline --port" ;;
    export) options="$results --export --no-export-file" ;;
    list) options="$config --bcves --sources --no_sources --allow-incomplete --full" ;;
    filter) options="$config --bcves --invert-match" ;;
    download-commits) options="$config --bcves --sources --jobs --anonymous" ;;
    validate) options=--schema ;;
    driver) options=--jobs ;;
    esac

    case $prev in
    --tool | install | driver) [[ $cur == -* ]] || { _weir_offer "$drivers" && return; } ;;
    --kind) _weir_offer summary json csv markdown html server txt && return ;;
    --scoring) _weir_offer strict upstream && return ;;
    --schema) _weir_offer BCVE Log Export Config && return ;;
    -j | --jobs | --timeout | --memory | --shard | --slurm-option | --slurm-tasks | --port) return ;;
    esac
    if [[ $cur == -* ]]; then
        _weir_offer "$options" --help
    else
        _filedir
    fi
}

_weir() {
    # shellcheck disable=SC2034 # _init_completion sets them all
    local cur prev words cword split
    _init_completion -s || return

    if ((cword == 1)); then
        _weir_offer watch run taint solve hunt record decode replay policy cve report diff \
            --help --version
        return
    fi

    local options operands=json
    local rules='--read --write --deny --allow-all --connect --listen --policy --no-defaults
        --timeout --memory --processes --drop-env --keep-env --secret --secret-after-network
        --ask --ask-connect --ask-listen --pinentry --require-signature --key-fd'
    case ${words[1]}:${words[2]} in
    watch:*)
        _weir_complete_command 2 && return
        options='--output --target --spare --grace --timeout --no-children --no-observer --exclude'
        ;;
    run:*)
        _weir_complete_command 2 && return
        options="$rules --audit --quiet --observer --output --target --grace --exclude"
        ;;
    taint:*)
        _weir_complete_command 2 && return
        options="$rules --audit --quiet --output --target --grace --exclude
            --file --stdin --network --argv --env --pointers --no-origins --exact-origins
            --engine-dir --replay"
        ;;
    solve:*)
        _weir_complete_command 2 && return
        options='--input --out --goals --time --timeout --memory --read --solver --solver-timeout
            --formula-memory --quiet --output'
        ;;
    hunt:*)
        _weir_complete_command 2 && return
        options='--seeds --out --time --first --jobs --timeout --memory --read --solver
            --no-solving --quiet --output'
        ;;
    decode:*)
        options='--blocks --count --calls --drcov --perfetto --depth --thread --image --all'
        operands=
        ;;
    record:*)
        _weir_complete_command 2 1 && return
        options='--uid --gid --concrete-argv --concrete-env --concrete-fs --snapshot-rva
            --snapshot-api --wait-exec --format --no-trace --no-state --keep-perf --time --exclude
            --drop-env --max-file-size --timeout --grace --quiet --version --output --target'
        operands=-d
        [[ $prev == --format ]] && _weir_offer griffin perf && return
        [[ $prev == @(-u|--uid|-g|--gid|--snapshot-rva|--max-file-size|--wait-exec) ]] && return
        ;;
    replay:*) options='--output --target --timeout --memory' operands= ;;
    policy:learn)
        _weir_complete_command 3 && return
        options="$rules --output --grace --no-observer"
        ;;
    policy:explain) options=$rules operands= ;;
    policy:sign | policy:verify | policy:hash-password) options='--key-fd --pinentry' ;;
    policy:*) ;;
    cve:*)
        _weir_cve
        return
        ;;
    report:*) options='--output --target --no-contents' ;;
    diff:*)
        options='--only-new --ignore --moved'
        [[ $prev == @(--ignore|--moved) ]] && _filedir && return
        ;;
    *) return ;;
    esac

    case $prev in
    -o | --output | --target | --exclude | --read | --write | --deny | --ask | --file) _filedir ;;
    --drcov | --perfetto) _filedir ;;
    --replay) _filedir -d ;;
    --depth | --thread | --image) ;;
    --policy) _filedir json ;;
    --secret) _filedir ;;
    --secret-after-network) _weir_offer close ask refuse ;;
    --seeds | --input | --out) _filedir ;;
    --time | --jobs | --solver-timeout | --formula-memory) ;;
    --solver) _weir_offer z3 cvc5 ;;
    --spare | --pinentry) mapfile -t COMPREPLY < <(compgen -c -- "$cur") ;;
    --drop-env | --keep-env | --env) mapfile -t COMPREPLY < <(compgen -e -- "$cur") ;;
    --grace | --timeout | --connect | --listen | --memory | --processes) ;;
    --ask-connect | --ask-listen | --key-fd) ;;
    *)
        if [[ ${words[1]} == policy ]] && ((cword == 2)); then
            _weir_offer learn check explain sign verify hash-password --help
        elif [[ $cur == -* ]]; then
            _weir_offer "$options" --help
        else
            _filedir "$operands"
        fi
        ;;
    esac
}

complete -F _weir weir
