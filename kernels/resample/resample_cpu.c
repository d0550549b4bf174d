#include "base/simd.h"
#include "common/bands.h"
#include "resample/resample.h"

SHARED_INLINE void resample_row(const struct resample_arguments *call, int axes, const float *frame,
                                struct point start, float *row)
{
    const struct resample_arguments own = *call;
#pragma GCC ivdep
    for (int x = 0; x < own.to.size[AXIS_X]; x++)
        row[x] = resample_pixel(&own, axes, frame, start.at[AXIS_Z], start.at[AXIS_Y], x);
}

SIMD_CLONES static struct error *resample_band(void *context, size_t task, int thread)
{
    (void)thread;
    const struct resample_arguments *call = context;
    size_t frame = task / band_count(call->to);
    struct band band = band_at(call->to, task % band_count(call->to));
    const float *from = call->frames + frame * shape_volume(call->from);
    for (size_t row = band.first_row; row < band.end_row; row++) {
        struct point start = shape_row_start(call->to, row);
        float *to = call->images + frame * shape_volume(call->to) + shape_index(call->to, start);
        if (call->from.size[AXIS_Z] > 1)
            resample_row(call, 3, from, start, to);
        else
            resample_row(call, 2, from, start, to);
    }
    return NULL;
}

static struct error *run_resample(void *state, size_t stream, const void *arguments)
{
    (void)stream;
    struct resample_arguments call = *(const struct resample_arguments *)arguments;
    return thread_pool_run(((const struct site_state *)state)->site->pool, resample_band, &call,
                           call.frame_count * band_count(call.to));
}

const struct kernel resample_cpu = {sizeof(struct site_state), open_site, run_resample};
