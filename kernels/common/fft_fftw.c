#include <fftw3.h>
#include <pthread.h>
#include <stdlib.h>

#include "common/fft.h"

enum fft_kind { COMPLEX_TO_COMPLEX, REAL_TO_COMPLEX, COMPLEX_TO_REAL };

/* It has one of the two plans. */
struct fft_plan {
    enum fft_kind kind;
    fftw_plan of_doubles;
    fftwf_plan of_floats;
};

/* FFTW's planner is not thread-safe. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

/* An estimating planner notes the alignment of its arrays and never touches them. */
static _Alignas(64) double stand_ins[2][8];

static void destroy_plans(struct fft_plan plan)
{
    pthread_mutex_lock(&planner);
    if (plan.of_doubles)
        fftw_destroy_plan(plan.of_doubles);
    if (plan.of_floats)
        fftwf_destroy_plan(plan.of_floats);
    pthread_mutex_unlock(&planner);
}

static struct fft_plan *keep(struct fft_plan plan)
{
    struct fft_plan *kept = plan.of_doubles || plan.of_floats ? malloc(sizeof *kept) : NULL;
    if (kept)
        *kept = plan;
    else
        destroy_plans(plan);
    return kept;
}

void fft_destroy(struct fft_plan *plan)
{
    if (plan)
        destroy_plans(*plan);
    free(plan);
}

void fft_run(const struct fft_plan *plan, void *from, void *to)
{
    if (plan->of_floats && plan->kind == COMPLEX_TO_COMPLEX)
        fftwf_execute_dft(plan->of_floats, from, to);
    else if (plan->of_floats && plan->kind == REAL_TO_COMPLEX)
        fftwf_execute_dft_r2c(plan->of_floats, from, to);
    else if (plan->of_floats)
        fftwf_execute_dft_c2r(plan->of_floats, from, to);
    else if (plan->kind == COMPLEX_TO_COMPLEX)
        fftw_execute_dft(plan->of_doubles, from, to);
    else if (plan->kind == REAL_TO_COMPLEX)
        fftw_execute_dft_r2c(plan->of_doubles, from, to);
    else
        fftw_execute_dft_c2r(plan->of_doubles, from, to);
}

struct fft_plan *fft_plan_columns_to_rows(int side, int pitch, enum fft_direction direction)
{
    pthread_mutex_lock(&planner);
    fftwf_plan plan = fftwf_plan_many_dft(1, &side, side, (fftwf_complex *)stand_ins[0], NULL,
                                          pitch, 1, (fftwf_complex *)stand_ins[1], NULL, 1, pitch,
                                          direction, FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    pthread_mutex_unlock(&planner);
    return keep((struct fft_plan){COMPLEX_TO_COMPLEX, .of_floats = plan});
}

struct fft_plan *fft_plan_lines(int length, int count, int pitch, bool is_double,
                                enum fft_direction direction)
{
    const unsigned flags = FFTW_ESTIMATE | FFTW_DESTROY_INPUT;
    void *from = stand_ins[0], *to = stand_ins[1];
    struct fft_plan plan = {COMPLEX_TO_COMPLEX};
    pthread_mutex_lock(&planner);
    if (is_double)
        plan.of_doubles = fftw_plan_many_dft(1, &length, count, from, NULL, 1, pitch, to, NULL, 1,
                                             pitch, direction, flags);
    else
        plan.of_floats = fftwf_plan_many_dft(1, &length, count, from, NULL, 1, pitch, to, NULL, 1,
                                             pitch, direction, flags);
    pthread_mutex_unlock(&planner);
    return keep(plan);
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

static struct fft_plan plan_in_place(fftw_complex *values, struct shape shape, struct shape storage,
                                     enum fft_direction direction)
{
    fftw_iodim64 axes[AXIS_COUNT];
    describe_axes(shape, storage, storage, axes);
    pthread_mutex_lock(&planner);
    fftw_plan plan =
        fftw_plan_guru64_dft(AXIS_COUNT, axes, 0, NULL, values, values, direction, FFTW_ESTIMATE);
    pthread_mutex_unlock(&planner);
    return (struct fft_plan){COMPLEX_TO_COMPLEX, plan};
}

struct fft_plan *fft_plan_complex(struct shape shape, struct shape storage,
                                  enum fft_direction direction)
{
    return keep(plan_in_place((fftw_complex *)stand_ins[0], shape, storage, direction));
}

struct fft_plan *fft_plan_real_float(struct shape shape, enum fft_direction direction)
{
    struct shape half = shape_of_half_spectrum(shape);
    float *real = (float *)stand_ins[0];
    fftwf_complex *spectrum = (fftwf_complex *)stand_ins[1];
    fftwf_iodim64 axes[AXIS_COUNT];
    bool forward = direction == FFT_FORWARD;
    describe_axes(shape, forward ? shape : half, forward ? half : shape, axes);
    pthread_mutex_lock(&planner);
    fftwf_plan plan =
        forward
            ? fftwf_plan_guru64_dft_r2c(AXIS_COUNT, axes, 0, NULL, real, spectrum, FFTW_ESTIMATE)
            : fftwf_plan_guru64_dft_c2r(AXIS_COUNT, axes, 0, NULL, spectrum, real, FFTW_ESTIMATE);
    pthread_mutex_unlock(&planner);
    return keep((struct fft_plan){forward ? REAL_TO_COMPLEX : COMPLEX_TO_REAL, .of_floats = plan});
}

struct fft_plan *fft_plan_real(struct shape shape, enum fft_direction direction)
{
    struct shape half = shape_of_half_spectrum(shape);
    double *real = stand_ins[0];
    fftw_complex *spectrum = (fftw_complex *)stand_ins[1];
    fftw_iodim64 axes[AXIS_COUNT];
    fftw_plan plan = NULL;
    pthread_mutex_lock(&planner);
    if (direction == FFT_FORWARD) {
        describe_axes(shape, shape, half, axes);
        plan = fftw_plan_guru64_dft_r2c(AXIS_COUNT, axes, 0, NULL, real, spectrum, FFTW_ESTIMATE);
    } else {
        describe_axes(shape, half, shape, axes);
        plan = fftw_plan_guru64_dft_c2r(AXIS_COUNT, axes, 0, NULL, spectrum, real, FFTW_ESTIMATE);
    }
    pthread_mutex_unlock(&planner);
    return keep(
        (struct fft_plan){direction == FFT_FORWARD ? REAL_TO_COMPLEX : COMPLEX_TO_REAL, plan});
}

struct error *fft_transform(void *values, struct shape shape, enum fft_direction direction)
{
    struct fft_plan plan = plan_in_place(values, shape, shape, direction);
    if (!plan.of_doubles)
        return error_out_of_memory();
    fft_run(&plan, values, values);
    destroy_plans(plan);
    return NULL;
}

static struct shape padded(struct shape shape)
{
    shape.size[AXIS_X] = (shape.size[AXIS_X] + 4) / 4 * 4 | 4;
    shape.size[AXIS_Y] |= shape.size[AXIS_Z] > 1;
    return shape;
}

struct error *rotating_fft_plan(struct rotating_fft *fft, struct shape shape, int axis_count)
{
    int first = AXIS_COUNT - axis_count;
    fft->storage = padded(shape);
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
        fftwf_plan plan = fftwf_plan_guru64_dft(
            1, axes + first, axis_count - 1, axes + first + 1, (fftwf_complex *)stand_ins[0],
            (fftwf_complex *)stand_ins[1], FFTW_FORWARD, FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
        pthread_mutex_unlock(&planner);
        fft->passes[pass] = keep((struct fft_plan){COMPLEX_TO_COMPLEX, .of_floats = plan});
        if (!fft->passes[pass])
            return error_out_of_memory();
        fft->capacity = size_max(fft->capacity, size_round_up(shape_volume(padded(shape)), 8));
        shape = rotated;
    }
    return NULL;
}

void rotating_fft_destroy(struct rotating_fft *fft)
{
    for (int pass = 0; pass < AXIS_COUNT; pass++)
        fft_destroy(fft->passes[pass]);
}

float *rotating_fft_run(const struct rotating_fft *fft, float *values, float *spare)
{
    for (int pass = 0; pass < AXIS_COUNT && fft->passes[pass]; pass++) {
        float *result = spare;
        fft_run(fft->passes[pass], values, result);
        spare = values;
        values = result;
    }
    return values;
}
