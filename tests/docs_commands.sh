#!/usr/bin/env bash
# Runs the sh, python and c blocks of the docs, in order.
#
#   tests/docs_commands.sh PROGRAM [PAGE...]
#
# Each page starts in a folder of its own, with the demo's files and those of docs_stand_ins.py. A
# python block sees the names of the page's earlier ones, and needs the package on its path. A c block
# is a program on the library that was built beside PROGRAM. A block on the line after
#
#   <!-- not run: REASON -->
#
# is only checked for its syntax and its options.
set -euo pipefail
program=$(realpath "${1:?usage: tests/docs_commands.sh PROGRAM [PAGE...]}")
shift
root=$(realpath "$(dirname "$0")/..")
pages=("$@")
(($#)) || pages=("$root/README.md" "$root"/docs/*.md)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export MPLBACKEND=Agg

# extract_blocks PAGE FOLDER: writes each block to LINE.run.LANGUAGE or LINE.check.LANGUAGE.
extract_blocks() {
    awk -v folder="$2" '
        /^ *```/ && inside { inside = 0; close(file); next }
        /^ *```/ {
            inside = 1
            indent = index($0, "`")
            language = substr($0, indent + 3)
            sub(/^(bash|shell)$/, "sh", language)
            file = sprintf("%s/%05d.%s.%s", folder, NR, excused ? "check" : "run", language)
        }
        inside && !/^ *```/ { print substr($0, indent) >file }
        { excused = /^ *<!-- not run: .+ -->$/ }' "$1"
}

# Prints what knows the options of the command on a line, or fails if that is not of this project.
known_options() {
    local script='((tests|build-aux|\.ci)/[a-z_/-]+(\.py|\.sh)?) '
    if [[ $1 =~ $script && -f $root/${BASH_REMATCH[1]} ]]; then
        cat "$root/${BASH_REMATCH[1]}"
        [[ ${BASH_REMATCH[1]} != */quickstart ]] || "$root/configure" --help
    elif [[ $1 =~ slabcorr\ run\  ]]; then
        for name in $("$root/build-aux/help/commands.sh" "$program" Analyses); do
            "$program" "$name" --help
        done
    elif [[ $1 =~ slabcorr\ (bench\ )?([a-z]+) ]]; then
        "$program" "${BASH_REMATCH[2]}" --help || return 2
    elif [[ $1 =~ /configure ]]; then
        "$root/configure" --help
    else
        return 1
    fi
}

check_options() {
    local line known option status
    while IFS= read -r line; do
        status=0
        known=$(known_options "$line") || status=$?
        ((status != 2)) || return 1
        ((status == 0)) || continue
        # What comes before the program belongs to its launcher.
        [[ ! $line =~ (^|\ |/)slabcorr\ ([a-z].*) ]] || line=${BASH_REMATCH[2]}
        while read -r option; do
            # Configure lists only one of --with-NAME and --without-NAME.
            [[ $option != --with* ]] || option="--with(out)?-${option#--with*-}"
            grep -qE -e "$option([^a-z-]|\$)" <<<"$known" || {
                echo "there is no $option in: $line"
                return 1
            }
        done < <(grep -oE -e '--[a-z][a-z0-9-]*' <<<"$line")
    done < <(sed -e ':join' -e '/\\$/{N;s/\\\n//;b join' -e '}' -e 's/\(^\| \)#.*//' "$1")
}

try_block() {
    case $1 in
    *.run.sh) bash -e -o pipefail "$1" ;;
    *.run.python) cat "$1" >>page.py && python3 page.py ;;
    *.run.c)
        cc -std=c99 -Wall -Wextra -Werror -I"$root/src/library" "$1" -L"${program%/*}/.libs" \
            -lslabcorr -o example && LD_LIBRARY_PATH=${program%/*}/.libs ./example
        ;;
    *.check.sh) bash -n "$1" && check_options "$1" ;;
    *.check.python) python3 -m py_compile "$1" ;;
    esac
}

mkdir -p "$scratch/start/build"
ln -s "$program" "$scratch/start/build/slabcorr"
cp -r "$root/data" "$scratch/start"
PATH=$scratch/start/build:$PATH
(cd "$scratch/start" && slabcorr demo && python3 "$root/tests/docs_stand_ins.py") \
    >"$scratch/log" 2>&1 || {
    cat "$scratch/log"
    exit 1
}

shopt -s nullglob
ran=0 checked=0 failed=0
for page in "${pages[@]}"; do
    rm -rf "$scratch/blocks" "$scratch/work"
    mkdir "$scratch/blocks"
    extract_blocks "$page" "$scratch/blocks"
    for block in "$scratch"/blocks/*; do
        [[ $block == *.sh || $block == *.python || $block == *.c ]] || continue
        [[ -d $scratch/work ]] || cp -a "$scratch/start" "$scratch/work"
        if ! (cd "$scratch/work" && try_block "$block") </dev/null >"$scratch/log" 2>&1; then
            name=${block##*/}
            echo "${page#"$root"/}:$((10#${name%%.*})): this block fails"
            tail -n 20 "$scratch/log"
            failed=$((failed + 1))
        elif [[ $block == *.run.* ]]; then
            ran=$((ran + 1))
        else
            checked=$((checked + 1))
        fi
    done
done
echo "Blocks: $ran run, $checked only checked, $failed failed"
((failed == 0 && ran + checked > 0))
