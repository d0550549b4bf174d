#!/usr/bin/env bash
# slabcorr's rates on the workloads of peers.py, and on each with frames, and then templates or
# windows, about a tenth narrower and lower.
# Workloads that FOLDER lacks are made there. DEVICES is auto by default; SCALE shortens the stacks.
#
#   rates.sh PROGRAM FOLDER [DEVICES]
set -euo pipefail
if (($# < 2)); then
    sed -n '2,6s/^# \?//p' "$0" >&2
    exit 2
fi
program=$1 folder=$2 devices=${3:-auto}

# measure WORKLOAD LABEL ANALYSIS OPTION...
measure() {
    local file=$folder/$1.none.h5 rates
    if [[ ! -f $file ]]; then
        "$(dirname "$0")/peers.py" make "$folder" "$1" --scale "${SCALE:-1}"
        sync "$file" # or the result would queue behind it for the disk
    fi
    rates=$("$program" bench "$3" "$file:/images" "${@:4}" --devices "$devices" --quiet \
        --output "$folder/rates.h5" --overwrite)
    rm -f "$folder/rates.h5"
    [[ $rates =~ \"resident\":\ ([^,]+),\ \"streamed\":\ ([^}]+) ]]
    printf '| %s | %s | %s | %s |\n' "$1" "$2" "${BASH_REMATCH[1]}" "${BASH_REMATCH[2]}"
}

# both_sizes WORKLOAD REGION ANALYSIS OPTION...
both_sizes() {
    measure "$1" whole "${@:3}"
    measure "$1" "$2" "${@:3}" --roi "$2"
}

echo '| Workload | Case | Resident | Streamed |'
echo '|---|---|---|---|'
both_sizes match-small 0:230,0:230 match --template "$folder/match-small.none.h5:/template" \
    --peaks 32 --threshold -1
measure match-small 'template 15' match --template disk:5 --peaks 32 --threshold -1
both_sizes match-large 0:1843,0:1843 match --template "$folder/match-large.none.h5:/template" \
    --peaks 100 --threshold -1
measure match-large 'template 57' match --template disk:19 --peaks 100 --threshold -1
both_sizes align 0:461,0:461 align --reference "$folder/align.none.h5:/reference"
measure align defaults align
both_sizes flow 0:1843,0:1843 flow --pairs ab --window 32
measure flow 'window 29' flow --pairs ab --window 29
measure flow defaults flow --pairs ab
measure flow dic flow --pairs ab --method dic
both_sizes flow-3d 0:346,0:346,0:346 flow --pairs ab --window 32 --axes tzyx
measure flow-3d 'window 29' flow --pairs ab --window 29 --axes tzyx
both_sizes correlogram 0:461,0:461 correlogram --space rgb --bins 4x4x4 --distances 1,3,5,7
