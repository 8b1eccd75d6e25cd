# shellcheck shell=bash
# Sourced by ./dev, at the top of the checkout: installs packages and builds. Stdout stays clean.

# Debian's modules belong to Debian's interpreter, which need not be the first on PATH.
export PYTHON=${WEIR_PYTHON:-/usr/bin/python3}

say() {
    printf 'dev: %s\n' "$*" >&2
}

die() {
    say "$@"
    exit 125
}

# quietly COMMAND...: shows the output only if the command fails.
quietly() {
    local output
    if ! output=$("$@" 2>&1 </dev/null); then
        printf '%s\n' "$output" >&2
        die "'$*' failed"
    fi
}

# is_present KIND NAME: looks for the thing itself, so that a copy from elsewhere is not replaced.
is_present() {
    case $1 in
    program) PATH=$PATH:/usr/sbin:/sbin command -v "$2" ;;
    library) pkg-config --exists "$2" ;;
    file) test -e "$2" ;;
    module) "$PYTHON" -c "import importlib.util as u; exit(not u.find_spec('$2'))" ;;
    header) cc -E -include "$2" -x c /dev/null ;;
    header32) cc -m32 -E -include "$2" -x c /dev/null ;;
    esac >/dev/null 2>&1 </dev/null
}

# missing_packages GROUP...
missing_packages() {
    local package kind name groups wanted
    while read -r package kind name groups; do
        [[ $package == [a-z]* ]] || continue
        for wanted in "$@"; do
            if [[ " $groups " == *" $wanted "* ]]; then
                is_present "$kind" "$name" || echo "$package"
                break
            fi
        done
    done <scripts/packages.txt
}

can_install() {
    grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release &&
        { ((EUID == 0)) || is_present program sudo; }
}

# disable_services PACKAGE...: the tests start their own, and Debian has just started these.
disable_services() {
    local package root=(env "PATH=$PATH:/usr/sbin")
    ((EUID == 0)) || root=(sudo)

    for package; do
        if grep -q "^$package .* service" scripts/packages.txt; then
            quietly "${root[@]}" update-rc.d "$package" disable
            "${root[@]}" invoke-rc.d "$package" stop >/dev/null 2>&1 </dev/null || true
        fi
    done
}

install_packages() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
    local install=(install -y --no-install-recommends --no-upgrade "$@")
    ((EUID == 0)) || apt=(sudo "${apt[@]}")

    say "installing $*"
    # The first attempt fails where the package lists are absent or stale.
    if ! "${apt[@]}" "${install[@]}" >/dev/null 2>&1 </dev/null; then
        quietly "${apt[@]}" update
        quietly "${apt[@]}" "${install[@]}"
    fi
    disable_services "$@"
}

# require GROUP...: installs what is missing, or else names it.
require() (
    [[ -n $(missing_packages "$@") ]] || return 0

    exec 9<scripts/packages.txt
    flock 9
    mapfile -t missing < <(missing_packages "$@")
    if ((${#missing[@]} == 0)); then
        return 0
    elif can_install; then
        install_packages "${missing[@]}"
    else
        say "please install these Debian packages, or their equivalents: ${missing[*]}"
        [[ -z $(missing_packages build) ]] || die "weir cannot be built until then"
    fi
)

# locked DIRECTORY COMMAND...: one build at a time in each directory.
locked() (
    mkdir -p "$1"
    exec 9<"$1"
    flock 9
    "${@:2}"
)

set_up_if_stale() {
    # Meson records absolute paths, so a checkout that has moved must be set up again.
    local stamp=$1/dev-setup wanted="$PWD $*" again=()
    if [[ -f $1/build.ninja ]]; then
        [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
        again=(--wipe)
    fi
    say "setting up $1/"
    quietly meson setup "${again[@]}" "$@"
    printf '%s\n' "$wanted" >"$stamp"
}

# configure DIRECTORY [MESON OPTION...]
configure() {
    locked "$1" set_up_if_stale "$@"
    locked "$1" quietly ninja -C "$1" build.ninja
}

# build_in DIRECTORY [MESON OPTION...]
build_in() {
    locked "$1" set_up_if_stale "$@"
    locked "$1" quietly ninja -C "$1"
}
