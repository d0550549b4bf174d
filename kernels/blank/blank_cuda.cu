// A group of threads examines one window: a warp, or a whole block for a large one.
#include "blank/blank_math.h"
#include "common/launch.cuh"

namespace
{

constexpr int WINDOW_THREADS = 128, FRAME_THREADS = 256;
constexpr size_t LARGEST_SMALL_WINDOW = 1 << 13;
constexpr unsigned LOADS_BETWEEN_LOOKS = 16;

struct blank_state {
    const blank_problem *problem;
    const kernel_site *site;
};

__device__ point point_in(shape window, unsigned index)
{
    unsigned width = window.size[AXIS_X], height = window.size[AXIS_Y], row = index / width;
    return point_make(static_cast<int>(row / height), static_cast<int>(row % height),
                      static_cast<int>(index % width));
}

template <int Group> __device__ bool has_range(window_survey *survey)
{
    survey->least = -group_max<Group>(-survey->least);
    survey->most = group_max<Group>(survey->most);
    return survey->least < survey->most;
}

// A first look at a few pixels all over the window nearly always settles it.
template <int Group>
__device__ void survey_range(const blank_problem &problem, const blank_image &image, size_t item,
                             box window, window_survey *survey)
{
    size_t pixels = shape_volume(window.shape), lane = threadIdx.x % Group;
    auto add = [&](size_t pixel) {
        survey_stored(survey, &problem, &image, item,
                      point_add(window.corner, point_in(window.shape, pixel)));
    };
    if (lane < WARP_SIZE)
        add((lane * pixels / WARP_SIZE + lane) % pixels);
    for (size_t done = 0; !has_range<Group>(survey) && done < pixels;
         done += Group * LOADS_BETWEEN_LOOKS)
        for (size_t pixel = done + lane;
             pixel < size_min(pixels, done + Group * LOADS_BETWEEN_LOOKS); pixel += Group)
            add(pixel);
}

// Values are taken from the first that is valid, so that an offset does not swamp their squares.
template <int Group>
__device__ void survey_contrast(const blank_problem &problem, const blank_arguments &call,
                                int image, size_t item, box window, window_survey *survey)
{
    size_t pixels = shape_volume(window.shape), lane = threadIdx.x % Group;
    auto place = [&](size_t pixel) {
        return point_add(window.corner, point_in(window.shape, pixel));
    };
    double level = -INFINITY;
    for (size_t done = 0; level == -INFINITY && done < pixels; done += Group)
        level = group_max<Group>(fmax(level, blank_pixel(&problem, &call.images[image], item,
                                                         place((done + lane) % pixels))));
    for (size_t pixel = lane; pixel < pixels; pixel += Group) {
        point at = place(pixel);
        double values[2] = {(blank_pixel(&problem, &call.images[image], item, at) - level) *
                            call.scale};
        values[1] =
            isnan(values[0])
                ? NAN
                : values[0] - call.images[image].background[shape_index(problem.frame.shape, at)];
        if (isnan(values[1]))
            continue;
        survey->count++;
        for (int i = 0; i < 2; i++) {
            survey->sums[i] += values[i];
            survey->squares[i] += values[i] * values[i];
        }
    }
    survey->count = group_sum<Group>(survey->count);
    for (int i = 0; i < 2; i++) {
        survey->sums[i] = group_sum<Group>(survey->sums[i]);
        survey->squares[i] = group_sum<Group>(survey->squares[i]);
    }
}

template <int Threads, int Group>
__global__ void __launch_bounds__(Threads)
    examine_windows(const __grid_constant__ blank_problem problem,
                    const __grid_constant__ blank_arguments call)
{
    size_t index = grid_thread() / Group, item = blockIdx.y;
    if (index >= shape_volume(call.nodes.shape))
        return;
    point node = point_add(call.nodes.corner, point_in(call.nodes.shape, index));
    bool is_blank = false, is_empty = false;
    for (int image = 0; !is_blank && image < call.image_count; image++) {
        box window = {blank_corner(&call, problem.frame.axis_count, image, item, node),
                      call.grid.window};
        window_survey survey = {INFINITY, -INFINITY, 0, {0, 0}, {0, 0}};
        survey_range<Group>(problem, call.images[image], item, window, &survey);
        if (call.images[image].background && survey.least < survey.most)
            survey_contrast<Group>(problem, call, image, item, window, &survey);
        is_blank = survey.least == survey.most || survey_is_unlit(&survey);
        is_empty |= survey.least > survey.most;
    }
    if (threadIdx.x % Group == 0)
        blank_report(&call, item, node, is_blank, is_empty);
    if (is_blank && call.outputs.deformed)
        for (size_t i = threadIdx.x % Group; i < shape_volume(call.grid.window); i += Group)
            blank_erase(&call, item, node, i);
}

constexpr auto examine_small = examine_windows<WINDOW_THREADS, WARP_SIZE>;
constexpr auto examine_large = examine_windows<FRAME_THREADS, FRAME_THREADS>;

error *open_blank(void *opaque, const void *problem, const kernel_site *site)
{
    *static_cast<blank_state *>(opaque) = {static_cast<const blank_problem *>(problem), site};
    return preload(examine_small, examine_large);
}

error *run_blank(void *opaque, size_t stream_index, const void *arguments)
{
    const auto &state = *static_cast<const blank_state *>(opaque);
    const auto &call = *static_cast<const blank_arguments *>(arguments);
    cudaStream_t stream = stream_of(state.site, stream_index);
    size_t nodes = shape_volume(call.nodes.shape);
    if (shape_volume(call.grid.window) > LARGEST_SMALL_WINDOW)
        examine_large<<<dim3(nodes, call.item_count), FRAME_THREADS, 0, stream>>>(*state.problem,
                                                                                  call);
    else
        examine_small<<<dim3(size_divide_up(nodes, WINDOW_THREADS / WARP_SIZE), call.item_count),
                        WINDOW_THREADS, 0, stream>>>(*state.problem, call);
    return check_launches("finding blank windows");
}

} // namespace

const kernel blank_cuda = {sizeof(blank_state), open_blank, run_blank, nullptr};
