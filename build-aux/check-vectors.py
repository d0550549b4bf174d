#!/usr/bin/env python3
"""Names the loops that are marked for SIMD and that gcc leaves scalar, which it does in silence.

    build-aux/check-vectors.py FILE.c... -- COMPILER FLAG...

The flags should choose one instruction set, since the baseline lacks what some loops need.
"""

import re
import subprocess
import sys
from pathlib import Path

MARKS = ("#pragma omp simd", "#pragma GCC ivdep")


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def lines_with(report: str, file: str, words: str) -> set[int]:
    return {int(n) for n in re.findall(rf"^{re.escape(file)}:(\d+):.*{words}", report, re.M)}


def scalar_loops(file: str, compiler: list[str]) -> list[int]:
    lines = ["", *Path(file).read_text().splitlines()]
    marks = [number for number, line in enumerate(lines) if line.startswith(MARKS)]
    if not marks:
        return []
    command = [*compiler, "-fopt-info-vec-optimized-missed", "-S", "-o", "/dev/null", file]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    done = lines_with(report, file, "loop vectorized")
    failed = lines_with(report, file, "couldn't vectorize loop")
    found = []
    for mark in marks:
        end = mark + 2
        while lines[end].startswith("#") or indent(lines[end]) > indent(lines[mark + 1]):
            end += 1
        loop = set(range(mark + 1, end))
        # gcc may lay the failure of the loop around this one to the same lines.
        is_excused = lines[mark - 1].lstrip().startswith("for ") and loop & done
        if loop & failed and not is_excused:
            found.append(mark)
    return found


def main() -> int:
    split = sys.argv.index("--")
    status = 0
    for file in sys.argv[1:split]:
        for line in scalar_loops(file, sys.argv[split + 1 :]):
            print(f"{file}:{line}: this loop is not vectorised", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
