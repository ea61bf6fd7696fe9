# shellcheck shell=bash
# What scripts/run, scripts/test and scripts/lint share. It never changes the working directory,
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

on_debian_12() {
    grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_CODENAME=bookworm' /etc/os-release
}

# Keeps those lines of packages_of whose package is not installed.
only_missing() {
    local installed line
    installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n')
    while read -r line; do
        [[ $'\n'$installed$'\n' == *$'\n'"installed ${line%% *}"$'\n'* ]] || printf '%s\n' "$line"
    done
}

install_packages() {
    if ! on_debian_12; then
        if [[ ! -f $build/build.ninja ]]; then
            say "This is not Debian 12, so nothing will be installed. Thaw needs these, under" \
                "whatever names your system gives them:" "" "$(packages_of "$@")" ""
        fi
        if ! command -v cmake >/dev/null; then
            say "Install them, then run this again."
            exit 1
        fi
        return
    fi

    local missing names as_root=()
    missing=$(packages_of "$@" | only_missing)
    [[ -n $missing ]] || return 0
    mapfile -t names < <(cut -d ' ' -f 1 <<<"$missing")
    say "These Debian packages will be installed, with what they depend on:" "" "$missing" ""
    if ((EUID != 0)); then
        if ! command -v sudo >/dev/null; then
            say "That takes root, and sudo is missing. Have this run as root, then try again:" \
                "  apt-get update && apt-get install --no-install-recommends ${names[*]}"
            exit 1
        fi
        as_root=(sudo)
    fi
    local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -q -y
        -o DPkg::Lock::Timeout=300)
    # One broken third-party source fails the update, yet need not fail the installation.
    "${apt[@]}" update >&2 </dev/null || say "The package lists were not all updated; going on."
    "${apt[@]}" install --no-install-recommends "${names[@]}" >&2 </dev/null
}

# One job a core, but no more than the memory holds at about 1.5 GiB a compiler.
job_count() {
    local cores kib most
    cores=$(nproc)
    kib=$(sed -n 's/^MemAvailable: *\([0-9]*\).*/\1/p' /proc/meminfo)
    most=$((${kib:-0} / 1500000))
    echo "${CMAKE_BUILD_PARALLEL_LEVEL:-$((most < 1 ? 1 : most < cores ? most : cores))}"
}

# Configures the release preset, unless that is done. THAW_WERROR=ON makes warnings errors.
configure() {
    local cache=$build/CMakeCache.txt options=()
    if [[ -n ${THAW_WERROR:-} ]] && ! grep -qsxF "THAW_WERROR:BOOL=$THAW_WERROR" "$cache"; then
        options+=("-DTHAW_WERROR=$THAW_WERROR")
    fi
    # CMake refuses a cache that was made for another place or another generator.
    if [[ ! -f $build/build.ninja ]] ||
        ! grep -qsxF "CMAKE_HOME_DIRECTORY:INTERNAL=$root" "$cache"; then
        options+=(--fresh "-DTHAW_WERROR=${THAW_WERROR:-OFF}")
    fi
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
