/* Transforms of tiles on the device, against FFTW's of the whole array in double. */
#include "common/fft.h"
#include "device/workspace.h"
#include "support/testing.h"
#include "tiles/transform.h"

struct bench {
    struct device device;
    struct thread_pool pool;
    struct workspace workspace;
    struct transform transform;
    struct block image, field;
};

/* Random within `filled`. Around that the device gets NaN, which it must never read. */
static struct complex_double *random_field(struct random *random, struct shape shape,
                                           struct shape filled, bool is_double, void **stored)
{
    struct complex_double *values = test_memory(shape_volume(shape), sizeof *values);
    *stored = test_memory(shape_volume(shape), sizeof *values);
    for (size_t i = 0; i < shape_volume(shape); i++) {
        bool is_filled = shape_contains(filled, shape_point(shape, i));
        if (is_filled)
            values[i] = complex_make((float)random_uniform(random) - 0.5F,
                                     (float)random_uniform(random) - 0.5F);
        field_store(*stored, is_double, i, is_filled ? values[i].re : NAN, values[i].im);
    }
    return values;
}

static void correlate_on_device(const struct transform *asked, int axis_count, void *image,
                                void *field, struct correlation call)
{
    struct bench *bench = test_memory(1, sizeof *bench);
    struct device *device = &bench->device;
    size_t bytes = transform_bytes(asked, asked->shape);
    thread_pool_init(&bench->pool, 1);
    expect_success(device_open(device, device_under_test(), 1));
    workspace_start(&bench->workspace, device,
                    (struct kernel_site){.stream_count = 1, .pool = &bench->pool});
    arena_reserve_constant(&bench->workspace.arena, &bench->image, image, bytes);
    arena_reserve_constant(&bench->workspace.arena, &bench->field, field, bytes);
    struct queue queue = queue_of(&bench->workspace.site, 0);
    expect_success(
        transform_open(&bench->transform, asked->shape, axis_count, asked->is_double, queue.site));
    expect_success(workspace_allocate(&bench->workspace));
    expect_success(workspace_upload(&bench->workspace));

    call.from = call.to = (struct fields){bench->field.base, asked->shape};
    call.spectra = bench->image.base;
    transform_to_spectra(queue, &bench->transform, (struct fields){bench->image.base, asked->shape},
                         call.kept, 1);
    transform_correlate(queue, &bench->transform, &call);
    expect_success(queue.run->check("testing"));
    if (!device->is_host)
        expect_success(queue.run->fetch(queue, field, bench->field.base, bytes));
    transform_close(&bench->transform);
    workspace_close(&bench->workspace);
    device_close(device);
    thread_pool_destroy(&bench->pool);
}

static void check_shape(struct shape shape, int axis_count, bool is_double, bool slides_fields)
{
    struct random random = test_random(shape_volume(shape) + (size_t)shape.size[AXIS_X]);
    struct correlation call = {.spectrum_count = 1, .group = 1, .slides_fields = slides_fields};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int size = shape.size[axis];
        call.filled.size[axis] = random_between(&random, (size + 1) / 2, size);
        call.kept.size[axis] = random_between(&random, size - size / 8, size);
    }
    void *image = NULL, *field = NULL;
    struct complex_double *spectrum = random_field(&random, shape, call.kept, is_double, &image);
    struct complex_double *expected = random_field(&random, shape, call.filled, is_double, &field);
    correlate_on_device(&(struct transform){.shape = shape, .is_double = is_double}, axis_count,
                        image, field, call);

    expect_success(fft_transform(spectrum, shape, FFT_FORWARD));
    expect_success(fft_transform(expected, shape, FFT_FORWARD));
    for (size_t i = 0; i < shape_volume(shape); i++) {
        expected[i] = complex_multiply(expected[i], complex_make(spectrum[i].re, -spectrum[i].im));
        expected[i].im *= slides_fields ? -1 : 1;
    }
    expect_success(fft_transform(expected, shape, FFT_BACKWARD));
    double size = (double)shape_volume(shape),
           tolerance = (is_double ? 2e-15 : 6e-7) * size * sqrt(size);
    for (size_t i = 0; i < shape_volume(call.kept); i++) {
        size_t at = shape_index(shape, shape_point(call.kept, i));
        struct complex_double got = field_load(field, is_double, at);
        expect(fabs(got.re - expected[at].re) + fabs(got.im - expected[at].im) < tolerance,
               "%s in %s: value %zu is %.17g, not %.17g", format_shape(shape, 3).text,
               is_double ? "double" : "float", at, got.re, expected[at].re);
    }
}

static void every_common_length_works_along_rows_and_across_them(void **state)
{
    (void)state;
    /* The CPU has one way for all lengths, and takes shorter lines. */
    bool is_gpu = device_under_test() != DEVICE_CPU;
    int other = is_gpu ? 64 : 8;
    for (int length = 0, number = 0; length < (is_gpu ? LONGEST_LINE : 640); number++) {
        length = common_line_length(length + 1);
        for (int is_double = 0; is_double < 2; is_double++) {
            check_shape((struct shape){{1, other, length}}, 2, is_double, number % 2);
            check_shape((struct shape){{1, length, other}}, 2, is_double, !(number % 2));
        }
    }
}

static void volumes_work(void **state)
{
    (void)state;
    bool is_gpu = device_under_test() != DEVICE_CPU;
    struct shape shape = is_gpu ? (struct shape){{128, 192, 64}} : (struct shape){{16, 24, 40}};
    check_shape(shape, 3, false, true);
    check_shape(shape, 3, true, false);
}

static void tiles_cover_the_map_within_their_lines(void **state)
{
    (void)state;
    struct random random = test_random(1);
    for (int number = 0; number < 30; number++) {
        struct tiling tiling = {2 + number % 2, .map = {{1, 1, 1}}, .window = {{1, 1, 1}}};
        for (int axis = AXIS_COUNT - tiling.axis_count; axis < AXIS_COUNT; axis++) {
            tiling.map.size[axis] = random_between(&random, 1, number % 2 ? 1100 : 9000);
            tiling.window.size[axis] = random_between(&random, 1, number % 2 ? 70 : 600);
        }
        assert_true(tiling_divide(&tiling, 1 << 24, number % 3 == 0));
        struct shape lengths = tiling_lengths(&tiling, common_line_length);
        size_t places = 0;
        for (size_t tile = 0; tile < shape_volume(tiling.tiles); tile++)
            places += shape_volume(tiling_place(&tiling, tile).scores);
        assert_int_equal(places, shape_volume(tiling.map));
        assert_true(shape_volume(lengths) < 3 << 23);
        for (int axis = 0; axis < AXIS_COUNT; axis++)
            assert_true(tiling_span(&tiling).size[axis] <= lengths.size[axis]);
    }
    assert_false(
        tiling_divide(&(struct tiling){2, .map = {{1, 9, 9}}, .window = {{1, 9, LONGEST_LINE + 1}}},
                      1 << 24, false));
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_common_length_works_along_rows_and_across_them),
    cmocka_unit_test(volumes_work),
    cmocka_unit_test(tiles_cover_the_map_within_their_lines),
};
SUITE(lines, tests, true);
