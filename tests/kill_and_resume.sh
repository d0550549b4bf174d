#!/usr/bin/env bash
# Kills runs at random moments, resumes them, and compares the results with an unbroken run's.
#
#   [SEED=N] tests/kill_and_resume.sh PROGRAM [KILLS]
#
# Only kills that land on a live run count. Needs h5diff and h5ls.
# After a failure the files are kept.
set -euo pipefail
program=$(realpath "$(command -v "${1:?usage: tests/kill_and_resume.sh PROGRAM [KILLS]}")")
kills=${2:-200}
seed=${SEED:-1}
RANDOM=$seed

# An analysis and its options.
analyses=(
    "match --template gauss:12 --peaks 25 --edges partial"
    "match --template gauss:3 --rotations 1 --whiten --write-map --frames 0:3"
    "align --write-images"
    "align --reference previous --interpolation fourier"
    "align --model nonrigid --frames 0:30"
    "correlogram --range 0:65536 --bins 64 --kind full --features"
    "flow --window 32,32 --background min --statistics --frames 0:100"
    "flow --window 32 --step 32 --method dic --pairs first --frames 0:16"
    "flow --window 32,16 --ensemble"
    "dynamics --two-time 4 --memory 24M"
    "dynamics --method ddm --lags linear:all --memory 32M"
)
outputs=(file group)
signals=(KILL TERM INT)

folder=$(mktemp -d)
cd "$folder"
child=
sent=0 landed=0 resumed=0 compared=0

finish() {
    local status=$?
    # A child that is killed before it has become the program runs this too.
    ((BASHPID == $$)) || return 0
    [[ -z $child ]] || kill -KILL "$child" 2>/dev/null || true
    if ((status == 0)); then rm -rf "$folder"; else echo "The files are in $folder" >&2; fi
}
trap finish EXIT

fail() {
    echo "kill_and_resume: after kill $sent with SEED=$seed: $*" >&2
    cat log >&2
    exit 1
}

milliseconds() {
    echo $((${EPOCHREALTIME/[.,]/} / 1000))
}

# h5diff exits 0 for datasets that it cannot compare, but then it says so.
expect_same() {
    local said
    said=$(h5diff "$@" 2>&1) || fail "h5diff $*: $said"
    [[ -z $said ]] || fail "h5diff $*: $said"
}

# Dataset by dataset, since the group's attributes tell how each run was made.
expect_right_result() {
    local dataset
    for dataset in "${datasets[@]}"; do
        expect_same "whole-$output.h5" "$file" "$group/$dataset"
    done
    compared=$((compared + 1))
}

has_result() {
    [[ $output == file && -e $file ]] || h5ls "$file$group" >/dev/null 2>&1
}

expect_intact_input() {
    if [[ $output == file ]]; then
        cmp -s demo-spots.h5 in.h5 || fail "the input has changed"
    else
        # The child that links the result outlives a kill, and has the lock until it is done.
        flock in.h5 true
        h5ls -r in.h5 >listing 2>&1 || fail "the input cannot be listed: $(<listing)"
        expect_same demo-spots.h5 in.h5 "$stack"
    fi
}

sleep_at_most() {
    local delay=$(((RANDOM * 32768 + RANDOM) % $1))
    sleep "$((delay / 1000)).$(printf %03d $((delay % 1000)))"
}

# Sets `status`. Without job control, a background command would ignore SIGINT.
run_and_kill() {
    local signal=${signals[RANDOM % 3]} batch=$((1 + RANDOM % 8))
    set -m
    "$program" "${command[@]}" --batch "$batch" >log 2>&1 &
    child=$!
    set +m
    sleep_at_most "$duration"
    # A short run takes no checkpoint, unless it is held until one is due. The kill then comes
    # before, during or just after it.
    if [[ $signal == KILL ]] && ((RANDOM % 2)) && kill -STOP "$child" 2>/dev/null; then
        sleep 1
        kill -CONT "$child" 2>/dev/null || true
        sleep_at_most 50
    fi
    kill "-$signal" "$child" 2>/dev/null || true
    status=0
    wait "$child" 2>/dev/null || status=$?
    child=
    sent=$((sent + 1))
    ((status == 0 || status == 128 + $(kill -l "$signal"))) || fail "status $status after $signal"
    # The machine's speed changes. This keeps most kills on a live run, and some at its very end.
    if ((status == 0)); then
        duration=$((duration * 3 / 4 + 1))
    else
        duration=$((duration + duration / 25 + 1))
        landed=$((landed + 1))
    fi
}

# One run from nothing to its result, killed up to three times.
try_one_run() {
    local tries=$((1 + RANDOM % 3)) status=1
    rm -f out.h5 stats.json
    cp demo-spots.h5 in.h5
    while ((tries-- > 0 && status != 0 && landed < kills)); do
        run_and_kill
        expect_intact_input
        if ((status == 0)) || has_result; then expect_right_result; fi
    done
    "$program" "${command[@]}" --stats stats.json >log 2>&1 || fail "the run does not resume"
    ((status == 0)) || grep -q "^  \"items\": $items," stats.json || resumed=$((resumed + 1))
    expect_intact_input
    expect_right_result
    ! compgen -G '*.partial*' >/dev/null || fail "a partial file is left"
}

"$program" demo --folder . --devices cpu >log 2>&1 || fail "the demo fails"
stack=$(h5ls -r demo-spots.h5 | awk '$2 == "Dataset" { print $1; exit }')

for index in "${!analyses[@]}"; do
    read -ra words <<<"${analyses[index]}"
    name=${words[0]}
    analysis=("$name" in.h5 "${words[@]:1}" --devices cpu --threads 1 --quiet)
    cp demo-spots.h5 in.h5
    began=$(milliseconds)
    "$program" "${analysis[@]}" -o whole-file.h5 --overwrite --stats stats.json >log 2>&1 ||
        fail "the unbroken run fails"
    duration=$(($(milliseconds) - began + 1))
    # In a group, a result has none of the attributes that belong to a NeXus entry.
    "$program" "${analysis[@]}" -o whole-group.h5:/results --overwrite >log 2>&1 ||
        fail "the unbroken run into a group fails"
    items=$(awk '/"items"/ { print $2 + 0; exit }' stats.json)
    mapfile -t datasets < <(h5ls "whole-file.h5/$name" | awk '{ print $1 }')
    ((${#datasets[@]} > 0)) || fail "the unbroken run has no datasets"

    for ((round = 0; landed < kills * (index + 1) / ${#analyses[@]}; round++)); do
        output=${outputs[round % 2]}
        if [[ $output == file ]]; then
            file=out.h5 group=/$name command=("${analysis[@]}" --resume -o out.h5)
        else
            file=in.h5 group=/results/$name command=("${analysis[@]}" --resume -o in.h5:/results)
        fi
        try_one_run
    done
done
echo "$sent kills, of which $landed landed on a live run; $resumed runs went on from saved work;" \
    "$compared results compared, none wrong (SEED=$seed)"
