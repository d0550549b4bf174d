#!/usr/bin/env bash
# Prints one of the product's own source files with a fault planted in it, to prove that the fake
# runtime catches that fault.
#
#   plant.sh FAULT
set -euo pipefail
cd "$(dirname "$0")/../../src"

# plant FILE OLD NEW [OLD NEW]...
plant() {
    local file=$1 source
    source=$(<"$file")
    shift
    while (($#)); do
        if [[ $source != *"$1"* ]]; then
            echo "plant.sh: $file no longer has '$1'" >&2
            exit 1
        fi
        source=${source/"$1"/"$2"}
        shift 2
    done
    printf '%s\n' "$source"
}

case $1 in
no-set-device)
    plant device/cuda.c 'cudaSetDevice(device->ordinal)' 'cudaSuccess'
    ;;
early-pinning)
    plant engine/run/team.c 'all_are_open = decide(run, agree_on_start)' 'all_are_open = true'
    ;;
late-allocation)
    plant engine/run/launch.c '*error = copy_in(executor, launch);' \
        '*error = copy_in(executor, launch); device->ops->allocate(device, 1, &(void *){0});'
    ;;
default-stream)
    plant device/cuda.c 'cudaMemcpyHostToDevice, device->streams[stream]' \
        'cudaMemcpyHostToDevice, NULL'
    ;;
missing-wait)
    plant engine/run/worker.c 'device->ops->wait(device, launch.stream)' 'NULL'
    ;;
early-reuse)
    # Each write ends at once, or the next would be posted over it and hang the pool instead.
    plant engine/run/worker.c 'ring->started - ring->retired ==' 'ring->started - ring->launched ==' \
        'unwritten < ring->worker->stream_count' 'true' \
        'ring->run->sink, &launch);' \
        'ring->run->sink, &launch); thread_pool_join(&ring->run->pool, &slot->write.job);'
    ;;
*)
    echo "plant.sh: no fault is called '$1'" >&2
    exit 2
    ;;
esac
