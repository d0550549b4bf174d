#include "common/fourier.h"

#include <pthread.h>

static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

/* An estimating planner notes the alignment of its arrays and never touches them. */
static _Alignas(64) double stand_ins[2][8];

fftwf_plan fourier_plan_columns_to_rows(int side, int pitch, int sign)
{
    pthread_mutex_lock(&planner);
    fftwf_plan plan = fftwf_plan_many_dft(1, &side, side, (fftwf_complex *)stand_ins[0], NULL,
                                          pitch, 1, (fftwf_complex *)stand_ins[1], NULL, 1, pitch,
                                          sign, FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    pthread_mutex_unlock(&planner);
    return plan;
}

static void describe_axes(struct shape shape, struct shape input, struct shape output,
                          fftw_iodim64 axes[AXIS_COUNT])
{
    ptrdiff_t input_stride = 1;
    ptrdiff_t output_stride = 1;
    for (int axis = AXIS_X; axis >= AXIS_Z; axis--) {
        axes[axis] = (fftw_iodim64){shape.size[axis], input_stride, output_stride};
        input_stride *= input.size[axis];
        output_stride *= output.size[axis];
    }
}

static fftw_plan plan_in_place(fftw_complex *values, struct shape shape, struct shape storage,
                               int sign)
{
    fftw_iodim64 axes[AXIS_COUNT];
    describe_axes(shape, storage, storage, axes);
    pthread_mutex_lock(&planner);
    fftw_plan plan =
        fftw_plan_guru64_dft(AXIS_COUNT, axes, 0, NULL, values, values, sign, FFTW_ESTIMATE);
    pthread_mutex_unlock(&planner);
    return plan;
}

fftw_plan fourier_plan_complex(struct shape shape, struct shape storage, int sign)
{
    return plan_in_place((fftw_complex *)stand_ins[0], shape, storage, sign);
}

fftwf_plan fourier_plan_real_float(struct shape shape, int sign)
{
    struct shape half = shape_of_half_spectrum(shape);
    float *real = (float *)stand_ins[0];
    fftwf_complex *spectrum = (fftwf_complex *)stand_ins[1];
    fftwf_iodim64 axes[AXIS_COUNT];
    bool forward = sign == FFTW_FORWARD;
    describe_axes(shape, forward ? shape : half, forward ? half : shape, axes);
    pthread_mutex_lock(&planner);
    fftwf_plan plan =
        forward
            ? fftwf_plan_guru64_dft_r2c(AXIS_COUNT, axes, 0, NULL, real, spectrum, FFTW_ESTIMATE)
            : fftwf_plan_guru64_dft_c2r(AXIS_COUNT, axes, 0, NULL, spectrum, real, FFTW_ESTIMATE);
    pthread_mutex_unlock(&planner);
    return plan;
}

fftw_plan fourier_plan_real(struct shape shape, int sign)
{
    struct shape half = shape_of_half_spectrum(shape);
    double *real = stand_ins[0];
    fftw_complex *spectrum = (fftw_complex *)stand_ins[1];
    fftw_iodim64 axes[AXIS_COUNT];
    fftw_plan plan = NULL;
    pthread_mutex_lock(&planner);
    if (sign == FFTW_FORWARD) {
        describe_axes(shape, shape, half, axes);
        plan = fftw_plan_guru64_dft_r2c(AXIS_COUNT, axes, 0, NULL, real, spectrum, FFTW_ESTIMATE);
    } else {
        describe_axes(shape, half, shape, axes);
        plan = fftw_plan_guru64_dft_c2r(AXIS_COUNT, axes, 0, NULL, spectrum, real, FFTW_ESTIMATE);
    }
    pthread_mutex_unlock(&planner);
    return plan;
}

void fourier_destroy_float(fftwf_plan plan)
{
    pthread_mutex_lock(&planner);
    if (plan)
        fftwf_destroy_plan(plan);
    pthread_mutex_unlock(&planner);
}

void fourier_destroy(fftw_plan plan)
{
    pthread_mutex_lock(&planner);
    if (plan)
        fftw_destroy_plan(plan);
    pthread_mutex_unlock(&planner);
}

struct error *fourier_transform(fftw_complex *values, struct shape shape, int sign)
{
    fftw_plan plan = plan_in_place(values, shape, shape, sign);
    if (!plan)
        return error_out_of_memory();
    fftw_execute(plan);
    fourier_destroy(plan);
    return NULL;
}

static struct shape padded(struct shape shape)
{
    shape.size[AXIS_X] = (shape.size[AXIS_X] + 4) / 4 * 4 | 4;
    shape.size[AXIS_Y] |= shape.size[AXIS_Z] > 1;
    return shape;
}

struct error *rotating_fourier_plan(struct rotating_fourier *fourier, struct shape shape,
                                    int axis_count)
{
    int first = AXIS_COUNT - axis_count;
    fourier->storage = padded(shape);
    for (int pass = 0; pass < axis_count; pass++) {
        struct shape rotated = shape;
        for (int axis = first; axis < AXIS_COUNT; axis++)
            rotated.size[axis] = shape.size[axis == AXIS_X ? first : axis + 1];
        fftwf_iodim64 axes[AXIS_COUNT];
        describe_axes(shape, padded(shape), padded(rotated), axes);
        for (int axis = AXIS_X; axis > first; axis--)
            axes[axis].os = axes[axis - 1].os;
        axes[first].os = 1;
        pthread_mutex_lock(&planner);
        fourier->passes[pass] = fftwf_plan_guru64_dft(
            1, axes + first, axis_count - 1, axes + first + 1, (fftwf_complex *)stand_ins[0],
            (fftwf_complex *)stand_ins[1], FFTW_FORWARD, FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
        pthread_mutex_unlock(&planner);
        if (!fourier->passes[pass])
            return error_out_of_memory();
        fourier->capacity =
            size_max(fourier->capacity, size_round_up(shape_volume(padded(shape)), 8));
        shape = rotated;
    }
    return NULL;
}

void rotating_fourier_destroy(struct rotating_fourier *fourier)
{
    for (int pass = 0; pass < AXIS_COUNT; pass++)
        fourier_destroy_float(fourier->passes[pass]);
}

float *rotating_fourier_run(const struct rotating_fourier *fourier, float *values, float *spare)
{
    for (int pass = 0; pass < AXIS_COUNT && fourier->passes[pass]; pass++) {
        float *result = spare;
        fftwf_execute_dft(fourier->passes[pass], (fftwf_complex *)values, (fftwf_complex *)result);
        spare = values;
        values = result;
    }
    return values;
}
