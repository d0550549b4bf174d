// A way to cover an image in which each warp takes 32 columns of a few rows, and each of its
// threads walks down one column. The cover follows from the shape alone, so sums over strips do
// too.
#ifndef SLABCORR_KERNELS_STRIPS_CUH
#define SLABCORR_KERNELS_STRIPS_CUH

#include "common/launch.cuh"

constexpr int STRIP_THREADS = 128;

// With fewer `Columns`, the outer lanes of a warp overlap the strips on either side.
template <int Rows, int Columns = WARP_SIZE> struct strips {
    static constexpr int OVERLAP = (WARP_SIZE - Columns) / 2;
    __host__ __device__ static unsigned across(shape image)
    {
        return int_divide_up(image.size[AXIS_X], Columns);
    }

    __host__ __device__ static unsigned down(shape image)
    {
        return int_divide_up(image.size[AXIS_Y], Rows);
    }

    __host__ __device__ static unsigned count(shape image)
    {
        return across(image) * down(image) * image.size[AXIS_Z];
    }

    static dim3 grid(shape image, size_t layers)
    {
        return dim3(size_divide_up(count(image), STRIP_THREADS / WARP_SIZE), layers);
    }

    // This warp's. It may be past the last.
    __device__ static unsigned index()
    {
        return blockIdx.x * (STRIP_THREADS / WARP_SIZE) + threadIdx.x / WARP_SIZE;
    }

    // This thread's first pixel. It may be beside the image.
    __device__ static point top(shape image)
    {
        unsigned row = index() / across(image);
        return point_make(row / down(image), row % down(image) * Rows,
                          index() % across(image) * Columns + threadIdx.x % WARP_SIZE - OVERLAP);
    }
};

#endif
