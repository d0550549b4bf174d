#!/usr/bin/env bash
# Prints the names under one heading of the program's overview.
#
#   commands.sh PROGRAM Analyses|"Other commands"
set -euo pipefail
"$1" --help | awk -v heading="$2" '
    /^[^ ]/ { listing = $0 == heading; next }
    listing && NF { print $1; found = 1 }
    END { exit !found }'
