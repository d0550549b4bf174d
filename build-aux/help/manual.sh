#!/usr/bin/env bash
# Prints the man page.
#
#   manual.sh PROGRAM
set -euo pipefail
program=$1
here=$(dirname "$0")
analyses=$("$here/commands.sh" "$program" Analyses)
others=$("$here/commands.sh" "$program" "Other commands")

# describe COMMAND PART
describe() {
    "$program" "$1" --help | awk -v part="$2" -f "$here/manual.awk"
}

cat <<ROFF
.TH SLABCORR 1 "" "$("$program" --version)" "User Commands"
.nh
.ad l
.SH NAME
slabcorr \\- cross-correlate image stacks on GPUs or the CPU
.SH SYNOPSIS
.B slabcorr
.I COMMAND
.RI [ ARGUMENTS ]
.SH DESCRIPTION
$("$program" --help | sed -n 3p)
.B slabcorr demo
runs every analysis on generated data, and leaves configs and results to learn from.
.SH ANALYSES
ROFF
for name in $analyses; do
    describe "$name" own
done
echo ".SH OPTIONS OF EVERY ANALYSIS"
describe "${analyses%%$'\n'*}" shared
echo ".SH OTHER COMMANDS"
for name in $others; do
    describe "$name" all
done
echo ".SH EXIT STATUS"
"$program" --help | sed -n 's/^Exit status: //p'

cat <<'ROFF'
.SH SEE ALSO
The manual starts at
.I share/doc/slabcorr/README.md
under the prefix that slabcorr was installed to.
Beside it,
.I examples
has a config for each analysis.
ROFF
