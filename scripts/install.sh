#!/usr/bin/env bash
# Installs what is missing for the named groups, on Debian 12, as root or through sudo.
# Usage: scripts/install.sh build|harness|test|lint...
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

declare -A PACKAGES=(
    [build]="gcc libc6-dev make cmake pkgconf libpq-dev libsqlite3-dev libyaml-dev libjson-c-dev liblz4-dev
             libxxhash-dev libcrypt-dev libcurl4-openssl-dev libmicrohttpd-dev libssl-dev"
    [harness]="postgresql-15 openssl python3 python3-psycopg2 python3-yaml"
    [test]="libcmocka-dev python3-jsonschema python3-pytest python3-pytest-xdist mount util-linux"
    [lint]="libcmocka-dev clang-format-14 clang-tidy-14 shellcheck python3-venv"
)
OTHER_POSTGRES_VERSIONS=(13 18)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

apt_get() {
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 "$@"
}

install_packages() {
    local package missing=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian, so nothing is installed. You need the equivalents of: $*" >&2
        return
    fi
    for package in "$@"; do
        if [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) != installed* ]]; then
            missing+=("$package")
        fi
    done
    if ((${#missing[@]} > 0)); then
        echo "Installing ${missing[*]}" >&2
        apt_get update
        apt_get install -y --no-install-recommends "${missing[@]}" >/dev/null
    fi
}

# Optional: without them, the tests on those versions are skipped.
install_other_postgres_versions() {
    local version prefix
    command -v micromamba >/dev/null || return 0
    for version in "${OTHER_POSTGRES_VERSIONS[@]}"; do
        prefix=$(tools_directory)/postgresql-$version
        [[ -x $prefix/bin/postgres ]] && continue
        echo "Installing PostgreSQL $version in $prefix" >&2
        if ! (umask 022 && micromamba create -q -y -p "$prefix" -c conda-forge "postgresql=$version"); then
            echo "PostgreSQL $version could not be installed" >&2
            rm -rf "$prefix"
        fi
    done
}

install_python_linters() {
    local environment
    environment=$(tools_directory)/linters
    cmp -s scripts/linters.txt "$environment/installed.txt" && return
    echo "Installing ruff and mypy in $environment" >&2
    (umask 022 && /usr/bin/python3 -m venv --clear "$environment")
    "$environment/bin/pip" install --quiet --disable-pip-version-check -r scripts/linters.txt
    cp scripts/linters.txt "$environment/installed.txt"
}

wanted=()
for group in "$@"; do
    if [[ ! -v PACKAGES[$group] ]]; then
        echo "Unknown group $group. The groups are: ${!PACKAGES[*]}" >&2
        exit 2
    fi
    read -ra packages <<<"${PACKAGES[$group]//$'\n'/ }"
    wanted+=("${packages[@]}")
done
install_packages "${wanted[@]}"

for group in "$@"; do
    case $group in
    test) install_other_postgres_versions ;;
    lint) install_python_linters ;;
    esac
done
