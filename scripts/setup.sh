# shellcheck shell=bash
# What the scripts in this folder share. It never changes the working directory,
# and writes only to standard error, so that the program's own output can be piped.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd -P)
build=$root/build

say() { printf '%s\n' "$@" >&2; }

# Prints "PACKAGE PURPOSE" for each package in the groups given.
packages_of() {
    local group package purpose
    while read -r group package purpose; do
        if [[ -n $group && " $* " == *" $group "* ]]; then
            printf '%-26s %s\n' "$package" "$purpose"
        fi
    done <"$root/scripts/packages.txt"
}

# Keeps those lines of packages_of whose package is neither installed nor provided by one that is.
only_missing() {
    local installed line
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}, ${Provides}\n' |
        sed -n 's/^installed //p' | tr ',\n' '  ')
    while read -r line; do
        [[ " $installed " == *" ${line%% *} "* ]] || printf '%s\n' "$line"
    done
}

apt_offers() { apt-get install --simulate --no-install-recommends "$@" &>/dev/null; }

# Installs the groups given. What apt does not offer is named and then left to CMake, which may
# find it elsewhere; the build folder remembers it, so that root is asked for only once.
install_packages() {
    if ! command -v apt-get >/dev/null; then
        if [[ ! -f $build/build.ninja ]]; then
            say "This system has no apt, so nothing will be installed. Thaw needs these, under" \
                "whatever names your system gives them:" "" "$(packages_of "$@")" ""
        fi
        command -v cmake >/dev/null || { say "Install them, then run this again." && exit 1; }
        return
    fi

    local missing names=() as_root=() line lacking=$build/not-offered.txt
    missing=$(packages_of "$@" | only_missing)
    if [[ -f $lacking && -f $build/build.ninja ]]; then
        missing=$(grep -vxFf "$lacking" <<<"$missing" || true)
    fi
    [[ -n $missing ]] || return 0
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            grep -qv '(optional)$' <<<"$missing" || return 0
            say "These packages are missing:" "" "$missing" "" \
                "Installing them takes root, and there is no sudo. Have this run as root:" \
                "  apt-get update && apt-get install --no-install-recommends $(
                    cut -d ' ' -f 1 <<<"$missing" | paste -sd ' ')" \
                "Or use the archive that needs no root; see docs/install.md."
            exit 1
        fi
        as_root=(sudo)
    fi
    say "These packages will be installed, with what they depend on:" "" "$missing" ""
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -y
        -o DPkg::Lock::Timeout=300)
    # One broken third-party source fails the update, yet need not fail the installation.
    "${apt[@]}" update >&2 </dev/null || say "The package lists were not all updated; going on."
    mapfile -t names < <(cut -d ' ' -f 1 <<<"$missing")
    local absent=()
    if ! apt_offers "${names[@]}"; then
        names=()
        while read -r line; do
            if apt_offers "${line%% *}"; then names+=("${line%% *}"); else absent+=("$line"); fi
        done <<<"$missing"
    fi
    "${apt[@]}" install --no-install-recommends "${names[@]}" >&2 </dev/null
    if ((${#absent[@]} > 0)); then
        say "" "This system's apt does not offer these. If the build fails for lack of one, get it" \
            "under another name or from its makers, then run this again:" "" "${absent[@]}" ""
        mkdir -p "$build"
        printf '%s\n' "${absent[@]}" >>"$lacking"
    fi
}

# One job a core, but no more than the memory holds at about 1.5 GiB a compiler.
job_count() {
    local cores kib most
    cores=$(nproc)
    kib=$(sed -n 's/^MemAvailable: *\([0-9]*\).*/\1/p' /proc/meminfo)
    most=$((${kib:-0} / 1500000))
    echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((most < 1 ? 1 : most < cores ? most : cores))}"
}

# Configures the release preset, unless that is done. THAW_WERROR=ON makes warnings errors. The
# binding needs the group "tests", so it is left out until a script sets THAW_BINDING=ON.
configure() {
    local cache=$build/CMakeCache.txt options=() name fresh=""
    # CMake refuses a cache that was made for another place or another generator.
    if [[ ! -f $build/build.ninja ]] ||
        ! grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$cache"; then
        options+=(--fresh)
        fresh=OFF
    fi
    for name in THAW_WERROR THAW_BINDING; do
        local wanted=${!name:-$fresh}
        if [[ -n $fresh ]] || { [[ -n $wanted ]] && ! grep -qxF "$name:BOOL=$wanted" "$cache"; }; then
            options+=("-D$name=$wanted")
        fi
    done
    if ((${#options[@]} > 0)); then
        cmake -S "$root" --preset release "${options[@]}" >&2
    fi
}

# Builds the targets given. The lock lets several scripts start at once, as in a sweep.
build_target() {
    mkdir -p "$build"
    (
        flock 9
        configure
        cmake --build "$build" --target "$@" --parallel "$(job_count)" >&2 </dev/null
    ) 9>"$build/.lock"
}
