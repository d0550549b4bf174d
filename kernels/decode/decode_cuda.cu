// A warp decodes a block in shared memory. Every lane parses every sequence, so they agree on each
// branch without talking, and share out the copies.
#include "common/launch.cuh"
#include "decode/decode_math.h"

namespace
{

static_assert(sizeof(uint4) == ENCODED_ALIGNMENT);

// A match this long is worth a look at whether it repeats only zeros.
constexpr uint32_t LONG_MATCH_BYTES = 2 * WARP_SIZE;

struct decode_state {
    size_t element_bytes;
    const kernel_site *site;
};

__host__ __device__ inline uint32_t vectors_for(uint32_t bytes)
{
    return (bytes + ENCODED_ALIGNMENT - 1) / ENCODED_ALIGNMENT;
}

// Most copies take one step, so unrolling would only add branches.
__device__ __forceinline__ void copy_bytes(uint8_t *to, const uint8_t *from, uint32_t bytes)
{
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < bytes; i += WARP_SIZE)
        to[i] = from[i];
}

__device__ __forceinline__ bool all_are_zero(const uint8_t *from, uint32_t bytes)
{
    uint32_t bits = 0;
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < bytes; i += WARP_SIZE)
        bits |= from[i];
    return __all_sync(WHOLE_WARP, bits == 0);
}

// A match that overlaps itself repeats the bytes before it, so no lane waits for another's.
__device__ __forceinline__ void copy_match(uint8_t *to, uint32_t distance, uint32_t bytes)
{
    const uint8_t *period = to - distance;
    if (distance >= bytes) {
        copy_bytes(to, period, bytes);
        return;
    }
    if (bytes >= LONG_MATCH_BYTES && all_are_zero(period, distance))
        return;
    uint32_t phase = threadIdx.x % distance, step = WARP_SIZE % distance;
#pragma unroll 1
    for (uint32_t i = threadIdx.x; i < bytes; i += WARP_SIZE) {
        to[i] = period[phase];
        phase += step;
        phase -= phase >= distance ? distance : 0;
    }
}

// The planes must start as zeros: the runs of them that make up a sparse frame are not written.
__device__ __forceinline__ bool expand_in_warp(const uint8_t *stored, encoded_block encoded,
                                               uint8_t *planes)
{
    sequence_cursor cursor = {stored, encoded.stored_bytes, encoded.decoded_bytes, 0, 0};
    for (;;) {
        sequence next;
        sequence_kind kind = sequence_next(&cursor, &next);
        if (kind == SEQUENCE_FAULTY)
            return false;
        copy_bytes(planes + next.literals_to, stored + next.literals_from, next.literal_bytes);
        // It covers the last match too, which these literals neither read nor overwrite.
        __syncwarp();
        if (kind == SEQUENCE_LAST)
            return true;
        copy_match(planes + next.match_to, next.distance, next.match_bytes);
    }
}

template <typename Element> struct alignas(sizeof(Element) == 1 ? 8 : 16) octet {
    Element values[8];
};

template <typename Element>
__device__ __forceinline__ octet<Element> gather_octet(const uint8_t *column, uint32_t plane_bytes)
{
    octet<Element> gathered = {};
#pragma unroll
    for (uint32_t byte = 0; byte < sizeof(Element); byte++) {
        uint64_t bytes = gather_planes(column + 8 * byte * plane_bytes, plane_bytes);
#pragma unroll
        for (int i = 0; i < 8; i++)
            gathered.values[i] |= static_cast<Element>((bytes >> 8 * i & 0xFF) << 8 * byte);
    }
    return gathered;
}

// Written as words, since the compiler would store an array of small elements one by one.
template <typename Element>
__device__ __forceinline__ void store_aligned(Element *to, const octet<Element> &from)
{
    constexpr int PER_WORD = 4 / sizeof(Element);
    uint32_t words[8 / PER_WORD] = {};
#pragma unroll
    for (int i = 0; i < 8; i++)
        words[i / PER_WORD] |= uint32_t{from.values[i]} << i % PER_WORD * 8 * sizeof(Element);
    if constexpr (sizeof(Element) == 1) {
        *reinterpret_cast<uint2 *>(to) = make_uint2(words[0], words[1]);
    } else {
#pragma unroll
        for (int i = 0; i < 8 / PER_WORD; i += 4)
            reinterpret_cast<uint4 *>(to)[i / 4] =
                make_uint4(words[i], words[i + 1], words[i + 2], words[i + 3]);
    }
}

template <typename Element>
__device__ __forceinline__ void write_pixels(const uint8_t *planes, uint32_t plane_bytes,
                                             Element *pixels)
{
    bool aligned = reinterpret_cast<uintptr_t>(pixels) % alignof(octet<Element>) == 0;
    for (uint32_t column = threadIdx.x; column < plane_bytes; column += WARP_SIZE) {
        octet<Element> gathered = gather_octet<Element>(planes + column, plane_bytes);
        if (aligned) {
            store_aligned(pixels + 8 * column, gathered);
        } else {
#pragma unroll
            for (int i = 0; i < 8; i++)
                pixels[8 * column + i] = gathered.values[i];
        }
    }
}

template <typename Element>
__global__ void __launch_bounds__(WARP_SIZE)
    decode_blocks(const encoded_block *table, const uint8_t *stored, uint8_t *pixels,
                  uint8_t *faults)
{
    extern __shared__ uint4 room[];
    encoded_block encoded = table[blockIdx.x];
    uint32_t plane_bytes = encoded.decoded_bytes / sizeof(octet<Element>);
    bool sound = true;
    if (plane_bytes == 0) {
        copy_bytes(pixels + encoded.to, stored + encoded.from, encoded.decoded_bytes);
    } else {
        uint32_t plane_vectors = vectors_for(encoded.decoded_bytes);
        uint32_t lead = encoded.from % ENCODED_ALIGNMENT;
        const auto *vectors = reinterpret_cast<const uint4 *>(stored + (encoded.from - lead));
        uint4 *staged = room + plane_vectors;
        for (uint32_t i = threadIdx.x; i < vectors_for(lead + encoded.stored_bytes); i += WARP_SIZE)
            staged[i] = vectors[i];
        for (uint32_t i = threadIdx.x; i < plane_vectors; i += WARP_SIZE)
            room[i] = make_uint4(0, 0, 0, 0);
        __syncwarp();

        auto *planes = reinterpret_cast<uint8_t *>(room);
        sound = expand_in_warp(reinterpret_cast<const uint8_t *>(staged) + lead, encoded, planes);
        if (sound)
            write_pixels(planes, plane_bytes, reinterpret_cast<Element *>(pixels + encoded.to));
    }
    if (threadIdx.x == 0)
        faults[blockIdx.x] = !sound;
}

template <typename Element>
void launch(const decode_state *state, size_t stream_index, const decode_arguments *call)
{
    // Sparse blocks are short, and the less room each takes, the more warps hide the latency.
    size_t vectors = vectors_for(static_cast<uint32_t>(call->max_decoded_bytes)) +
                     vectors_for(static_cast<uint32_t>(call->max_stored_bytes)) + 1;
    decode_blocks<Element><<<call->block_count, WARP_SIZE, vectors * sizeof(uint4),
                             stream_of(state->site, stream_index)>>>(call->table, call->stored,
                                                                     call->pixels, call->faults);
}

error *open_decode(void *opaque, const void *problem, const kernel_site *site)
{
    *static_cast<decode_state *>(opaque) = {
        static_cast<const decode_problem *>(problem)->element_bytes, site};
    return preload(decode_blocks<uint8_t>, decode_blocks<uint16_t>, decode_blocks<uint32_t>);
}

error *run_decode(void *opaque, size_t stream_index, const void *arguments)
{
    const auto *state = static_cast<const decode_state *>(opaque);
    const auto *call = static_cast<const decode_arguments *>(arguments);
    if (state->element_bytes == 1)
        launch<uint8_t>(state, stream_index, call);
    else if (state->element_bytes == 2)
        launch<uint16_t>(state, stream_index, call);
    else
        launch<uint32_t>(state, stream_index, call);
    return check_launches("decoding chunks");
}

} // namespace

const kernel decode_cuda = {sizeof(decode_state), open_decode, run_decode, nullptr};
