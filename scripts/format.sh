#!/usr/bin/env bash
# Formats all C and Python in place.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

ruff=$(tools_directory)/linters/bin/ruff

c_files | xargs clang-format-14 -i
"$ruff" check --quiet --select I --fix
"$ruff" format --quiet
