# shellcheck shell=bash
# What the scripts share. They run from the top of the repository.

# Where tools that Debian lacks are kept. Root's servers run as another user, who must be able to read them.
# tests/harness/installations.py follows the same rule.
tools_directory() {
    if [[ -n ${RELOG_TOOLS:-} ]]; then
        echo "$RELOG_TOOLS"
    elif ((EUID == 0)); then
        echo /var/cache/relog-tools
    else
        echo "$HOME/.cache/relog-tools"
    fi
}

c_files() {
    find src tests -name '*.[ch]' | sort
}
