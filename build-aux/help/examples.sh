#!/usr/bin/env bash
# Writes a commented config for each analysis.
#
#   examples.sh PROGRAM FOLDER
set -euo pipefail
analyses=$("$(dirname "$0")/commands.sh" "$1" Analyses)
mkdir -p "$2"
for name in $analyses; do
    "$1" "$name" --print-config >"$2/$name.ini"
done
