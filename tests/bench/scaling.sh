#!/usr/bin/env bash
# Simulated scaling: the real engine on fake GPUs of speeds 1:1:2:4, beside the ideal time.
#
#   tests/bench/scaling.sh BUILD-FOLDER        after make check
set -euo pipefail
build=$(realpath "${1:?usage: tests/bench/scaling.sh BUILD-FOLDER}")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

"$build/slabcorr" demo --devices cpu --folder . >/dev/null 2>&1
frames=200
microseconds=40000

# A small region, so that the CPU's part in the fake kernels is negligible.
measure() {
    FAKE_CUDA_MICROSECONDS=$microseconds "$build/tests/fake_cuda/slabcorr" match demo-spots.h5 \
        --template gauss:2 --roi 0:32,0:32 --batch 2 --devices "$1" --stats stats.json \
        --overwrite --quiet
    awk -F '[:,]' -v devices="$1" -v ideal="$((frames * microseconds / $2))e-6" '
        /^  "seconds"/ { seconds = $2 }
        /^  "startup_seconds"/ { seconds -= $2 }
        END { printf "%-9s %6.3f s, ideal %6.3f s, %+.1f%%\n", devices, seconds, ideal,
              100 * (seconds / ideal - 1) }' stats.json
}

measure 3 4
measure 0,3 5
measure 0,1,2,3 8
