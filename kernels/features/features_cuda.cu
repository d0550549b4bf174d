// A few pairs at a time, to bound the scratch. Every kernel strides over its work from a small
// grid, since most pairs need no search and return at once.
#include "common/launch.cuh"
#include "features/features_math.h"

namespace
{

constexpr int THREADS = SEEDS, BLOCKS = 256;
constexpr size_t GROUP_PIXELS = 8 * THUMBNAIL_PIXELS;

// A block lists the features among so many pixels, and then its threads take one each.
constexpr int LISTED_PIXELS = 4096;

// The first, the second, and room to blur each in.
constexpr int THUMBNAILS = 4;

// What the kernels of one group of pairs share.
struct features_group {
    features_problem problem;
    features_arguments own;
    thumbnail small;
    size_t first_pair;
    const spiral *offsets;
    search *searches;
    float *thumbnails;

    __device__ size_t pair() const { return first_pair + blockIdx.y; }
    __device__ search *scratch() const { return searches + blockIdx.y; }
    __device__ int pixels() const { return static_cast<int>(shape_volume(small.shape)); }
    __device__ float *image(int number) const
    {
        return thumbnails + (size_t{blockIdx.y} * THUMBNAILS + number) * pixels();
    }
};

struct features_state {
    const features_problem *problem;
    const kernel_site *site;
    size_t group;
    spiral host_offsets;
    block offsets, searches, thumbnails;
};

__global__ void __launch_bounds__(THREADS)
    choose_seeds(const __grid_constant__ features_group group)
{
    int doubts =
        gate_admits(group.own.gate, group.pair())
            ? choose_seed(&group.problem, &group.own, group.pair(), threadIdx.x, group.scratch())
            : 0;
    doubts = group_sum<THREADS>(doubts);
    if (threadIdx.x == 0)
        group.scratch()->is_wanted = wants_search(&group.problem, doubts);
}

// Along z it bins, and along the others it blurs.
__global__ void __launch_bounds__(THREADS)
    make_thumbnails(const __grid_constant__ features_group group, int axis)
{
    if (!group.scratch()->is_wanted)
        return;
    for (int i = grid_thread(); i < 2 * group.pixels(); i += grid_threads()) {
        int image = i / group.pixels(), index = i % group.pixels();
        point at = shape_point(group.small.shape, index);
        group.image(image + 2 * (axis == AXIS_X))[index] =
            axis == AXIS_Z ? bin_pixel(&group.own, group.problem.frame.type, group.small, image,
                                       group.pair(), at)
                           : blur_pixel(group.image(image + 2 * (axis == AXIS_Y)),
                                        group.small.shape, axis, at.at[AXIS_Y], at.at[AXIS_X]);
    }
}

__global__ void __launch_bounds__(THREADS)
    describe_seeds(const __grid_constant__ features_group group)
{
    if (group.scratch()->is_wanted)
        describe_seed(&group.problem, group.small, group.image(0), group.offsets, threadIdx.x,
                      blockIdx.x, group.scratch());
}

__device__ __forceinline__ void match_feature(const features_group &group, int index)
{
    feature unused;
    union {
        descriptor bytes;
        int words[DESCRIPTOR_SAMPLES / 4];
    } own;
    if (!describe(group.image(1), group.small.shape, group.offsets, index, PLAIN_VIEW, &unused,
                  &own.bytes))
        return;
    search *scratch = group.scratch();
    for (int seed = 0; seed < SEEDS; seed++) {
        int best = 0;
        for (int view = 0; view < VIEWS && scratch->nodes[seed] >= 0; view++) {
            const auto *other = reinterpret_cast<const int4 *>(&scratch->descriptors[seed][view]);
            int product = 0;
#pragma unroll
            for (int i = 0; i < DESCRIPTOR_SAMPLES / 16; i++) {
                int4 four = __ldg(other + i);
                product = __dp4a(four.x, own.words[4 * i], product);
                product = __dp4a(four.y, own.words[4 * i + 1], product);
                product = __dp4a(four.z, own.words[4 * i + 2], product);
                product = __dp4a(four.w, own.words[4 * i + 3], product);
            }
            best = max(best, product * VIEWS + view);
        }
        if (int64_t key = match_key(best, index))
            reduce_greatest(&scratch->matches[seed], key);
    }
}

__global__ void __launch_bounds__(THREADS)
    match_features(const __grid_constant__ features_group group)
{
    __shared__ int listed[LISTED_PIXELS], count;
    if (!group.scratch()->is_wanted)
        return;
    int width = group.small.shape.size[AXIS_X];
    for (int first = blockIdx.x * LISTED_PIXELS; first < group.pixels();
         first += gridDim.x * LISTED_PIXELS) {
        if (threadIdx.x == 0)
            count = 0;
        __syncthreads();
        for (int i = first + threadIdx.x; i < first + LISTED_PIXELS; i += THREADS)
            if (is_feature(group.image(1), group.small.shape, i / width, i % width))
                listed[atomicAdd(&count, 1)] = i;
        __syncthreads();
        for (int i = threadIdx.x; i < count; i += THREADS)
            match_feature(group, listed[i]);
        __syncthreads();
    }
}

__global__ void __launch_bounds__(THREADS)
    propose_seeds(const __grid_constant__ features_group group)
{
    if (group.scratch()->is_wanted)
        propose_seed(&group.problem, &group.own, group.small, group.image(0), group.image(1),
                     group.offsets, group.pair(), threadIdx.x, group.scratch());
}

error *open_features(void *opaque, const void *problem, const kernel_site *site)
{
    auto *state = static_cast<features_state *>(opaque);
    state->problem = static_cast<const features_problem *>(problem);
    state->site = site;
    size_t pixels = shape_volume(thumbnail_of(state->problem).shape);
    state->group =
        size_clamp(GROUP_PIXELS / (pixels + sizeof(search) / sizeof(float)), 1, site->capacity);
    spiral_make(&state->host_offsets);
    arena_reserve_constant(site->arena, &state->offsets, &state->host_offsets, sizeof(spiral));
    arena_reserve(site->arena, &state->searches, site->stream_count, state->group * sizeof(search));
    arena_reserve(site->arena, &state->thumbnails, site->stream_count,
                  state->group * THUMBNAILS * pixels * sizeof(float));
    return preload(choose_seeds, make_thumbnails, describe_seeds, match_features, propose_seeds);
}

error *run_features(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const features_state *>(opaque);
    cudaStream_t stream = stream_of(state.site, stream_index);
    features_group group = {*state.problem,
                            *static_cast<const features_arguments *>(arguments),
                            thumbnail_of(state.problem),
                            0,
                            buffer<spiral>(state.offsets),
                            buffer<search>(state.searches, stream_index),
                            buffer<float>(state.thumbnails, stream_index)};
    size_t lists = size_divide_up(shape_volume(group.small.shape), LISTED_PIXELS);
    for (; group.first_pair < group.own.pair_count; group.first_pair += state.group) {
        size_t pairs = size_min(state.group, group.own.pair_count - group.first_pair);
        choose_seeds<<<dim3(1, pairs), THREADS, 0, stream>>>(group);
        for (int axis : {AXIS_Z, AXIS_X, AXIS_Y})
            make_thumbnails<<<dim3(size_min(4 * lists, BLOCKS), pairs), THREADS, 0, stream>>>(group,
                                                                                              axis);
        describe_seeds<<<dim3(VIEWS, pairs), THREADS, 0, stream>>>(group);
        match_features<<<dim3(size_min(lists, BLOCKS), pairs), THREADS, 0, stream>>>(group);
        propose_seeds<<<dim3(1, pairs), THREADS, 0, stream>>>(group);
    }
    return check_launches("matching features");
}

} // namespace

const kernel features_cuda = {sizeof(features_state), open_features, run_features, nullptr};
