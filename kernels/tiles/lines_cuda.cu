#include "tiles/lines_cuda.cuh"

#include <cstdlib>

namespace
{

// Across lines, a block reads 128 bytes in a row if that takes few threads, and else at least 32.
constexpr int WIDEST_BITS = 4, WIDE_THREADS = 256;

// Along rows, small blocks wait for memory at different times.
constexpr int ROW_THREADS = 128, WIDEST_ROW_BITS = 3;

constexpr int MAX_GRID_SIDE = 65535;

struct cuda_lines {
    int shared_bytes; // that a block may have
    alignas(complex_double) char turns[];
};

size_t point_bytes(const line_plan &plan)
{
    return plan.is_double ? sizeof(complex_double) : sizeof(complex_float);
}

// Two blocks of the most threads share a multiprocessor.
template <typename Real, int Held>
__global__ void __launch_bounds__(MAX_LINE_THREADS, 2)
    transform_lines(const __grid_constant__ line_pass pass,
                    const __grid_constant__ line_layout layout, unsigned first_group)
{
    line_thread<Real, Held> own(layout);
    using value = typename line_thread<Real, Held>::value;
    // A group's blocks are neighbours, so its spectrum comes from the cache.
    auto group_size = static_cast<unsigned>(pass.group);
    unsigned bundle = group_size > 1 ? blockIdx.x / group_size : blockIdx.x;
    unsigned member = blockIdx.x - bundle * group_size, group = first_group + blockIdx.z;
    unsigned field = group * group_size + member, line = (bundle << layout.width_bits) + own.line;
    bool is_inside = line < static_cast<unsigned>(pass.lines);

    own.load(pass.from, line_start(&pass.from, pass.shares_from ? member : field, blockIdx.y, line),
             is_inside ? pass.inputs : 0);
    if (pass.mode != LINES_BACKWARD)
        own.forward();
    if (pass.mode == LINES_FILTER && is_inside) {
        const value *factors = static_cast<const value *>(pass.spectra.base) +
                               line_start(&pass.spectra, group, blockIdx.y, line) +
                               own.place * pass.spectra.point;
        size_t stride = layout.span * pass.spectra.point;
        Real sign = pass.conjugates ? -1 : 1;
#pragma unroll
        for (int i = 0; i < Held; i++) {
            value factor = __ldg(factors + i * stride);
            Real re = own.re[i];
            own.re[i] = re * factor.x + own.im[i] * factor.y;
            own.im[i] = sign * (own.im[i] * factor.x - re * factor.y);
        }
    }
    if (pass.mode != LINES_FORWARD)
        own.backward();
    own.store(pass.to, line_start(&pass.to, field, blockIdx.y, line), is_inside ? pass.outputs : 0);
}

using line_kernel = void (*)(line_pass, line_layout, unsigned);

line_kernel kernel_of(const line_plan &plan, const line_layout &layout)
{
    if (plan.is_double)
        return transform_lines<double, 8>;
    return layout.held == 16 ? transform_lines<float, 16> : transform_lines<float, 8>;
}

void fill_turns(const line_plan &plan, int span, void *turns)
{
    for (int i = 0; i < 2 * plan.length; i++) {
        int in_rows = i - plan.length, step = in_rows < 0 ? i : in_rows / span * (in_rows % span);
        long double angle = -2 * M_PIl * step / plan.length;
        complex_double turn = {static_cast<double>(cosl(angle)), static_cast<double>(sinl(angle))};
        if (plan.is_double)
            static_cast<complex_double *>(turns)[i] = turn;
        else
            static_cast<complex_float *>(turns)[i] = {static_cast<float>(turn.re),
                                                      static_cast<float>(turn.im)};
    }
}

} // namespace

line_layout layout_of(const line_plan &plan, bool along_rows)
{
    line_layout layout = {};
    // 512 has three steps either way, and those of 8 do more for each exchange.
    layout.held = !plan.is_double && plan.length % 256 == 0 && plan.length != 512 ? 16 : 8;
    layout.span = plan.length / layout.held;
    int middle = layout.span / layout.held;
    for (layout.inner_radix = 8; middle % layout.inner_radix;)
        layout.inner_radix--;
    layout.outer_radix = middle / layout.inner_radix;
    layout.turns = plan.block.base;

    auto most_bytes = static_cast<size_t>(static_cast<const cuda_lines *>(plan.own)->shared_bytes);
    size_t line_bytes = (plan.length + layout.held) * point_bytes(plan);
    for (int bits = 1; bits <= (along_rows ? WIDEST_ROW_BITS : WIDEST_BITS - plan.is_double);
         bits++) {
        // A half of a warp must have 16 rows or lines, for the banks' sake.
        bool is_needed = along_rows ? layout.held << bits <= 16 : bits < WIDEST_BITS;
        int most_threads = is_needed ? MAX_LINE_THREADS : along_rows ? ROW_THREADS : WIDE_THREADS;
        if (layout.span << bits <= most_threads && line_bytes << bits <= most_bytes)
            layout.width_bits = bits;
    }
    layout.shared_bytes = line_bytes << layout.width_bits;
    return layout;
}

error *cuda_lines_open(line_plan *plan, const kernel_site *site)
{
    size_t table_bytes = 2 * point_bytes(*plan) * plan->length;
    auto *own = static_cast<cuda_lines *>(plan->own = malloc(sizeof(cuda_lines) + table_bytes));
    if (!own)
        return error_out_of_memory();
    error *error = shared_memory_limit(&own->shared_bytes);
    if (error)
        return error;
    line_layout layout = layout_of(*plan, false);
    if (layout.shared_bytes > static_cast<size_t>(own->shared_bytes))
        return error_refused("this GPU has too little shared memory for a transform of %d points; "
                             "use a smaller template, or --devices cpu",
                             plan->length);
    fill_turns(*plan, layout.span, own->turns);
    arena_reserve_constant(site->arena, &plan->block, own->turns, table_bytes);
    return cuda_check(cudaFuncSetAttribute(kernel_of(*plan, layout),
                                           cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           own->shared_bytes),
                      "asking for shared memory");
}

void cuda_lines_close(line_plan *plan)
{
    free(plan->own);
}

void cuda_lines_transform(queue on, const line_plan *plan, const line_pass *pass)
{
    line_layout layout = layout_of(*plan, pass->from.point == 1);
    for (size_t first = 0; first < pass->count; first += MAX_GRID_SIDE) {
        dim3 grid(pass->group * size_divide_up(pass->lines, size_t{1} << layout.width_bits),
                  pass->sheets, size_min(pass->count - first, MAX_GRID_SIDE));
        kernel_of(*plan, layout)<<<grid, block_threads(layout), layout.shared_bytes,
                                   stream_of(on.site, on.stream)>>>(*pass, layout, first);
    }
}
