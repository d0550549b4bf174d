// How a block comes by the pixels of its subset: in pieces, whose samples are from one tile.
#ifndef SLABCORR_KERNELS_SUBSET_PIXELS_CUH
#define SLABCORR_KERNELS_SUBSET_PIXELS_CUH

#include "common/pair_tile.cuh"
#include "subsets/judging.h"

// A warp for each layer of a judged cell. With so few, many subsets are under way at once, and one
// thread's steps hold up little.
template <int Axes> constexpr int SUBSET_THREADS = (Axes == 3 ? CELL_HEIGHT : 1) * WARP_SIZE;
template <int Axes> constexpr int SUBSET_TILE_FLOATS = Axes == 3 ? 10 << 10 : 1600;

template <int Axes> using subset_tile = pair_tile<Axes, SUBSET_THREADS<Axes>>;

// The arrays begin with the frames' first axis.
struct subset_pixel {
    const float *first;
    float value;  // there
    float second; // NaN if the pixel does not count
    float slopes[AXIS_COUNT], powers[MAX_POWERS];
};

// As shape_point, for a shape of fewer than 2^15 points.
template <int Axes> class small_shape
{
  public:
    __device__ explicit small_shape(shape own) : width(own.size[AXIS_X]), height(own.size[AXIS_Y])
    {
    }

    __device__ point operator[](unsigned index) const
    {
        unsigned x = width.split(index), y = Axes == 3 ? height.split(index) : index;
        return point_make(Axes == 3 ? index : 0, y, x);
    }

  private:
    small_divisor width, height;
};

// With the map as it is in one round.
template <int Axes, int Powers> class subset_pixels
{
  public:
    ptrdiff_t strides[Axes]; // of the first image

    __device__ __forceinline__ subset_pixels(const subsets_arguments &own, point node,
                                             const subset &fit)
        : own(own), corner(window_corner(&own.start.grid, node)),
          has_scattered_holes(fit.has_scattered_holes)
    {
        shape region = own.region.shape;
        first = own.firsts + blockIdx.y * shape_volume(region) +
                shape_index(region, point_subtract(corner, own.region.corner));
        strides[0] = static_cast<ptrdiff_t>(region.size[AXIS_Y]) * region.size[AXIS_X];
        strides[Axes - 2] = region.size[AXIS_X];
        strides[Axes - 1] = 1;
#pragma unroll
        for (int i = 0; i < Axes * Powers; i++)
            map[i / Powers][i % Powers] = fit.map[i / Powers][i % Powers];
    }

    // The largest whose tile is sure to fit. Rows stay long, for the banks' sake.
    __device__ __forceinline__ shape piece_shape() const
    {
        shape piece = own.start.grid.window;
        int &depth = piece.size[AXIS_Z], &height = piece.size[AXIS_Y], &width = piece.size[AXIS_X];
        while (max(depth, max(height, width)) > 1 &&
               !(tile_floats(piece) <= SUBSET_TILE_FLOATS<Axes>))
            if (width > 4 * max(depth, height) || max(depth, height) == 1)
                width -= width / 2;
            else if (depth > height)
                depth -= depth / 2;
            else
                height -= height / 2;
        return piece;
    }

    // Likewise, of a row of whole cells. A strong turn leaves room for fewer than a warp has lanes.
    __device__ __forceinline__ shape row_shape() const
    {
        shape row = {{Axes == 3 ? CELL_HEIGHT : 1, CELL_HEIGHT, WARP_SIZE}};
        while (row.size[AXIS_X] > CELL_WIDTH && !(tile_floats(row) <= SUBSET_TILE_FLOATS<Axes>))
            row.size[AXIS_X] /= 2;
        return row;
    }

    // Its bounds are those of the piece's corners, and how far the map may bulge between them.
    __device__ __forceinline__ subset_tile<Axes> load(box piece, float *room) const
    {
        point within = piece.corner;
#pragma unroll
        for (int i = 0; i < Axes; i++)
            within.at[FIRST + i] += threadIdx.x >> i & 1 ? piece.shape.size[FIRST + i] - 1 : 0;
        float powers[MAX_POWERS], displacement[AXIS_COUNT];
        displace(within, powers, displacement);
        place_bounds bounds;
#pragma unroll
        for (int i = 0, axis = FIRST; i < Axes; i++, axis++) {
            float margin = bulge(i, piece.shape);
            bounds.add(axis, corner.at[axis] + within.at[axis], displacement[axis] - margin);
            bounds.add(axis, corner.at[axis] + within.at[axis], displacement[axis] + margin);
            bounds.low[axis] = -group_max<1 << Axes>(-bounds.low[axis]);
            bounds.high[axis] = group_max<1 << Axes>(bounds.high[axis]);
        }
        return {own.source, 1, blockIdx.y, bounds, room, SUBSET_TILE_FLOATS<Axes>};
    }

    // `sample` takes a pixel of the frame and its displacement. The first image is on its way
    // meanwhile.
    template <typename Sampler>
    __device__ __forceinline__ subset_pixel read(point within, Sampler sample) const
    {
        subset_pixel pixel;
        pixel.first = first + static_cast<unsigned>(
                                  Axes == 3 ? shape_index(own.region.shape, within)
                                            : within.at[AXIS_Y] * own.region.shape.size[AXIS_X] +
                                                  within.at[AXIS_X]);
        float lines[Axes][2 * SUBSET_MARGIN + 1], displacement[AXIS_COUNT];
        // Otherwise each neighbour's address is worked out afresh from the frame's.
        asm("" : "+l"(pixel.first));
        __builtin_assume(__isGlobal(pixel.first));
        pixel.value = *pixel.first;
#pragma unroll
        for (int i = 0; i < Axes; i++)
#pragma unroll
            for (int step = -SUBSET_MARGIN; step <= SUBSET_MARGIN; step++)
                lines[i][SUBSET_MARGIN + step] = pixel.first[step * strides[i]];
        displace(within, pixel.powers, displacement);
        float second = sample(point_add(corner, within), displacement);
        float check = pixel.value;
#pragma unroll
        for (int i = 0; i < Axes; i++)
            check += pixel.slopes[i] = subset_slope(lines[i] + SUBSET_MARGIN, 1);
        if (__builtin_expect(isnan(check) && has_scattered_holes, false)) {
            check = pixel.value;
#pragma unroll
            for (int i = 0; i < Axes; i++) {
                if (isnan(pixel.slopes[i]))
                    pixel.slopes[i] = subset_narrow_slope(lines[i] + SUBSET_MARGIN, 1);
                check += pixel.slopes[i];
            }
        }
        pixel.second = isnan(check) ? NAN : second;
        return pixel;
    }

  private:
    static constexpr int FIRST = AXIS_COUNT - Axes;

    __device__ __forceinline__ void displace(point within, float (&powers)[MAX_POWERS],
                                             float (&displacement)[AXIS_COUNT]) const
    {
        float offsets[AXIS_COUNT];
#pragma unroll
        for (int i = 0; i < Axes; i++)
            offsets[i] = static_cast<float>(within.at[FIRST + i]) -
                         static_cast<float>(own.start.grid.window.size[FIRST + i] - 1) / 2;
        subset_powers({Axes, Powers}, offsets, powers);
#pragma unroll
        for (int i = 0; i < Axes; i++)
            displacement[FIRST + i] = sum_of_powers({Axes, Powers}, map[i], powers);
    }

    __device__ __forceinline__ float bend(int i, int j, int k) const
    {
        if constexpr (Powers == AFFINE_POWERS(Axes))
            return 0;
        else
            return fabsf(map[i][1 + Axes + PRODUCT_INDEX(max(j, k), min(j, k))]);
    }

    // Of one component, over what is linear between the corners of a piece.
    __device__ __forceinline__ float bulge(int i, shape piece) const
    {
        constexpr float ROUNDING = 1e-4F;
        float most = ROUNDING;
#pragma unroll
        for (int j = 0; j < Axes; j++) {
            float half = static_cast<float>(piece.size[FIRST + j] - 1) / 2;
            most += bend(i, j, j) * half * half;
        }
        return most;
    }

    // The most, wherever in the window the piece is.
    __device__ __forceinline__ float tile_floats(shape piece) const
    {
        float volume = 1;
#pragma unroll
        for (int i = 0; i < Axes; i++) {
            float side = SAMPLE_TAPS + 1.25F + 2 * bulge(i, piece);
#pragma unroll
            for (int j = 0; j < Axes; j++) {
                float slope = fabsf(map[i][1 + j] + (i == j));
#pragma unroll
                for (int k = 0; k < Axes; k++)
                    slope +=
                        bend(i, j, k) * static_cast<float>(own.start.grid.window.size[FIRST + k]);
                side += slope * static_cast<float>(piece.size[FIRST + j] - 1);
            }
            volume *= floorf(side);
        }
        return volume;
    }

    const subsets_arguments &own;
    point corner;
    bool has_scattered_holes;
    const float *first;
    float map[Axes][Powers];
};

// The part of the window that a piece with this corner has.
__device__ __forceinline__ box piece_at(shape window, shape piece, point corner)
{
#pragma unroll
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        piece.size[axis] = min(piece.size[axis], window.size[axis] - corner.at[axis]);
    return {corner, piece};
}

// Moves the corner on, row by row. After the last piece it is outside the window.
__device__ __forceinline__ void next_piece(shape window, shape piece, point &corner)
{
#pragma unroll
    for (int axis = AXIS_X; axis >= AXIS_Z; axis--) {
        corner.at[axis] += piece.size[axis];
        if (corner.at[axis] < window.size[axis] || axis == AXIS_Z)
            return;
        corner.at[axis] = 0;
    }
}

#endif
