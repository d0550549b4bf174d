#!/usr/bin/env bash
# Runs an installed program's demo in an empty folder, as a newcomer would.
#
#   tests/installed_demo.sh PROGRAM EXAMPLES-FOLDER
set -euo pipefail
usage="usage: tests/installed_demo.sh PROGRAM EXAMPLES-FOLDER"
program=$(realpath "${1:?$usage}")
examples=$(realpath "${2:?$usage}")
analyses=$("$(dirname "$0")/../build-aux/help/commands.sh" "$program" Analyses)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$program" demo
endings=(h5 ini result.h5)
# Only a build with Cairo draws.
if [[ $(ldd "$program") == *libcairo* ]]; then endings+=(png); fi

for name in ${analyses:?the program lists no analysis}; do
    for file in "$examples/$name.ini" "${endings[@]/#/slabcorr-demo/$name.}"; do
        [[ -s $file ]] || {
            echo "There is no $file" >&2
            exit 1
        }
    done
done
