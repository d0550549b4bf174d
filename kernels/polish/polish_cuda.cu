// A warp looks at the vectors of a few windows, and then takes those that are broad in turn.
#include "common/launch.cuh"
#include "polish/polish.h"

namespace
{

constexpr int THREADS = 128;

// Of a warp. A volume has few windows, and each is long work.
template <int Axes> constexpr int WINDOWS = Axes == 3 ? 1 : 8;

struct polish_state {
    const correlate_problem *problem;
    const kernel_site *site;
};

// A lane goes down a column.
template <pixel_type Type, int Axes>
__device__ __forceinline__ void add_products(const window_images images, const overlap &part,
                                             float (&sums)[POLISH_SUMS(Axes)])
{
    const float levels[] = {polish_level(&images, &part, 0), polish_level(&images, &part, 1)};
    for (int z = 0; z < (Axes == 3 ? part.shape.size[AXIS_Z] : 1); z++)
        for (int x = threadIdx.x % WARP_SIZE; x < part.shape.size[AXIS_X]; x += WARP_SIZE) {
            size_t offset = z * part.strides[AXIS_Z] + x;
#pragma unroll 2
            for (int y = 0; y < part.shape.size[AXIS_Y]; y++, offset += part.strides[AXIS_Y]) {
                float terms[POLISH_TERMS(AXIS_COUNT)];
                polish_terms(&images, Type, Axes, &part, offset, levels, terms);
#pragma unroll
                for (int later = 0; later < POLISH_TERMS(Axes); later++)
#pragma unroll
                    for (int earlier = 0; earlier <= later; earlier++)
                        sums[PRODUCT_INDEX(later, earlier)] += terms[later] * terms[earlier];
            }
        }
}

template <int Axes>
__device__ __forceinline__ void polish_window(const correlate_arguments &own, point node,
                                              vector *vector)
{
    const window_images *images = images_of(&own, blockIdx.y);
    overlap part = overlap_of(&own, Axes, blockIdx.y, node, vector);
    float sums[POLISH_SUMS(Axes)] = {};
    if (images->type == PIXEL_U8)
        add_products<PIXEL_U8, Axes>(*images, part, sums);
    else if (images->type == PIXEL_U16)
        add_products<PIXEL_U16, Axes>(*images, part, sums);
    else
        add_products<PIXEL_F32, Axes>(*images, part, sums);
    double totals[POLISH_SUMS(Axes)];
#pragma unroll
    for (int k = 0; k < POLISH_SUMS(Axes); k++)
        totals[k] = warp_sum(sums[k]);
    if (threadIdx.x % WARP_SIZE == 0)
        polish_vector(own.grid.window, Axes, &part, totals, vector);
}

template <int Axes>
__global__ void __launch_bounds__(THREADS)
    polish_windows(const __grid_constant__ correlate_arguments own)
{
    size_t first = grid_thread() / WARP_SIZE * WINDOWS<Axes>, lane = threadIdx.x % WARP_SIZE;
    auto node = [&](size_t i) {
        return point_add(own.nodes.corner, shape_point(own.nodes.shape, first + i));
    };
    auto vector_of = [&](size_t i) {
        return own.vectors + blockIdx.y * shape_volume(own.grid.nodes) +
               shape_index(own.grid.nodes, node(i));
    };
    bool is_broad = lane < WINDOWS<Axes> && first + lane < shape_volume(own.nodes.shape) &&
                    vector_of(lane)->status == VECTOR_BROAD;
    for (unsigned left = __ballot_sync(WHOLE_WARP, is_broad); left; left &= left - 1)
        polish_window<Axes>(own, node(__ffs(left) - 1), vector_of(__ffs(left) - 1));
}

error *open_polish(void *opaque, const void *problem, const kernel_site *site)
{
    auto &state = *static_cast<polish_state *>(opaque) = {
        static_cast<const correlate_problem *>(problem), site};
    return preload(state.problem->axis_count == 3 ? polish_windows<3> : polish_windows<2>);
}

error *run_polish(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const polish_state *>(opaque);
    const auto &own = *static_cast<const correlate_arguments *>(arguments);
    bool is_volume = state.problem->axis_count == 3;
    auto polish = is_volume ? polish_windows<3> : polish_windows<2>;
    size_t windows = (is_volume ? WINDOWS<3> : WINDOWS<2>)*THREADS / WARP_SIZE;
    polish<<<dim3(size_divide_up(shape_volume(own.nodes.shape), windows), own.pair_count), THREADS,
             0, stream_of(state.site, stream_index)>>>(own);
    return check_launches("polishing broad peaks");
}

} // namespace

const kernel polish_cuda = {sizeof(polish_state), open_polish, run_polish, nullptr};
