#!/usr/bin/env bash
# Builds and runs a program on the installed library, by pkg-config, and checks the library's names.
#
#   tests/library/installed.sh DESTDIR LIBDIR
set -euo pipefail
folder=$1$2
export PKG_CONFIG_SYSROOT_DIR=$1 PKG_CONFIG_PATH=$folder/pkgconfig
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

printf '%s\n' '#include <slabcorr.h>' '#include <stdio.h>' \
    'int main(void) { return puts(slabcorr_version()) < 0; }' >user.c
read -ra compiler <<<"${CC:-cc}"
read -ra flags < <(pkg-config --cflags --libs slabcorr)
"${compiler[@]}" -std=c99 -Wall -Wextra -pedantic -Werror user.c "${flags[@]}" -o user
[[ $(LD_LIBRARY_PATH=$folder ./user) == "$(pkg-config --modversion slabcorr)" ]]
readelf -d user | grep -F '[libslabcorr.so.0]'

echo "-- What the header declares (<) against what the library exports (>)"
diff <(grep -oE 'slabcorr_[a-z_]+\(' "$1$(PKG_CONFIG_SYSROOT_DIR='' pkg-config --variable=includedir slabcorr)/slabcorr.h" |
    tr -d '(' | grep -vxE 'slabcorr_(progress|warning)' | sort) \
    <(nm -D --defined-only -j "$folder/libslabcorr.so" | sort)
