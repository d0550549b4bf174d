#include "correlate/correlate.h"
#include "deform/deform.h"
#include "support/pairs.h"
#include "support/pixels.h"

enum { PAIRS = 2 };

/* Each is a little more than a patch and a block along every axis. */
static const struct shape image_shape = {{1, 35, 67}}, volume_shape = {{9, 10, 33}};

static size_t sample_count(const struct deform_arguments *own)
{
    return PAIRS * (size_t)own->image_count * shape_volume(own->region.shape);
}

static struct trial trial_of(const struct deform_arguments *own)
{
    struct trial trial = {STAGE_DEFORM, &own->source.levels.frame, PAIRS, own, sizeof *own};
    trial_output(&trial, &own->images, sample_count(own) * sizeof(float));
    trial_input_source(&trial, &own->source);
    trial_input_field(&trial, &own->field);
    trial_input_field(&trial, &own->measured);
    return trial;
}

static const float *deform(const struct deform_arguments *own)
{
    struct trial trial = trial_of(own);
    const struct deform_arguments *tuned = trial_run(&trial);
    return tuned->images;
}

/* Returns the share of the samples that are numbers. */
static double check_deform(const struct deform_arguments *own, double tolerance)
{
    struct trial trial = trial_of(own);
    const struct deform_arguments *reference = trial_call(&trial);
    deform_reference(reference);
    const float *got = deform(own), *expected = reference->images;
    size_t count = sample_count(own), numbers = 0, disputed = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(got[i]) != !isnan(expected[i]))
            disputed++;
        else
            expect_near(got[i], expected[i], tolerance);
        numbers += !isnan(got[i]);
    }
    /* Rounding may put a sample's weight on either side of the least. */
    assert_in_range(disputed, 0, !own->only_copies);
    return (double)numbers / (double)count;
}

static struct field random_field(struct random *random, struct shape frame, int step, double size)
{
    bool is_volume = frame.size[AXIS_Z] > 1;
    struct field field = {grid_over(frame, (struct shape){{is_volume ? 4 : 1, 4, 4}},
                                    (struct shape){{step, step, step}})};
    field.stride = shape_volume(field.grid.nodes);
    struct vector *vectors = test_memory(PAIRS * field.stride, sizeof *vectors);
    for (size_t i = 0; i < PAIRS * field.stride; i++)
        for (int axis = !is_volume; axis < AXIS_COUNT; axis++)
            vectors[i].displacement[axis] = (float)(size * (2 * random_uniform(random) - 1));
    field.vectors = vectors;
    return field;
}

static struct deform_arguments noise_to_deform(struct random *random, struct shape shape,
                                               enum pixel_type type)
{
    size_t count = PAIRS * shape_volume(shape);
    double *firsts = random_values(random, count, 200),
           *seconds = random_values(random, count, 200);
    for (size_t i = 0; !pixel_is_integer(type) && i < count; i += 401) {
        firsts[i] = NAN;
        seconds[count - 1 - i] = INFINITY;
    }
    return (struct deform_arguments){pairs_of(shape, type, PAIRS, firsts, seconds),
                                     {.shape = shape},
                                     2,
                                     false,
                                     random_field(random, shape, 5, 2),
                                     {-0.5F, 0.5F},
                                     PAIRS};
}

static void add_mask_and_background(struct random *random, struct pair_source *source)
{
    size_t pixels = shape_volume(source->levels.frame.shape);
    uint8_t *mask = test_memory(pixels, 1);
    float *background = test_memory(pixels, sizeof *background);
    for (size_t i = 0; i < pixels; i++) {
        mask[i] = i % 97 < 3 ? 255 : 0;
        background[i] = i % 501 ? (float)random_uniform(random) : NAN;
    }
    source->masks[0] = source->masks[1] = mask;
    source->backgrounds[0] = source->backgrounds[1] = background;
}

static void every_format_agrees_with_the_reference(void **state)
{
    (void)state;
    const int steps[] = {1, 5, 16, 100};
    for (int number = 0; number < 16; number++) {
        struct random random = test_random((uint64_t)number);
        struct shape shape = number / 4 % 2 ? volume_shape : image_shape;
        struct deform_arguments own = noise_to_deform(&random, shape, working_type(number));
        own.field = random_field(&random, shape, steps[(number + number / 4) % 4], 2);
        if (number >= 8)
            add_mask_and_background(&random, &own.source);
        if (number % 3 == 0) {
            own.source.strides[0] = own.field.stride = 0;
            own.source.masks[1] = NULL;
            own.shares[0] = 0;
            own.shares[1] = 1;
        }
        assert_true(check_deform(&own, 5e-5) > 0.4);
        own.field.vectors = NULL;
        own.region.corner = point_make(number / 4 % 2, -2, number % 2 ? -3 : 3);
        own.image_count = 1 + number % 2;
        own.only_copies = number % 3;
        assert_true(check_deform(&own, own.only_copies ? 0 : 1e-5) > 0.3);
    }
}

static void torn_fields_and_far_samples_agree_with_the_reference(void **state)
{
    (void)state;
    for (int number = 0; number < 2; number++) {
        struct random random = test_random(20 + (uint64_t)number);
        struct shape shape = number ? volume_shape : image_shape;
        struct deform_arguments own = noise_to_deform(&random, shape, PIXEL_F32);
        own.field = random_field(&random, shape, 1, 1);
        struct vector *torn = (struct vector *)own.field.vectors + own.field.stride / 2 + 9;
        torn->displacement[AXIS_Y] = torn->displacement[AXIS_X] = 3000;
        assert_true(check_deform(&own, 1e-3) > 0.4);
        const double sizes[] = {1e12, 3e38};
        for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
            own.field = random_field(&random, shape, 5, sizes[i]);
            assert_true(check_deform(&own, 0) == 0);
        }
    }
}

static void a_tile_has_the_bits_of_the_whole(void **state)
{
    (void)state;
    for (int number = 0; number < 2; number++) {
        struct random random = test_random(30 + (uint64_t)number);
        struct shape shape = number ? volume_shape : image_shape;
        struct deform_arguments own = noise_to_deform(&random, shape, PIXEL_F32);
        const float *whole = deform(&own);
        own.region = (struct box){point_make(3 * number, 3, 5), {{1 + 4 * number, 7, 27}}};
        const float *tile = deform(&own);
        for (size_t image = 0; image < (size_t)2 * PAIRS; image++)
            for (size_t i = 0; i < shape_volume(own.region.shape); i++, tile++) {
                struct point at = point_add(own.region.corner, shape_point(own.region.shape, i));
                expect_near(*tile, whole[image * shape_volume(shape) + shape_index(shape, at)], 0);
            }
    }
}

/* Or else a saturated area would give vectors from the weights' rounding. */
static void a_blank_image_stays_blank(void **state)
{
    (void)state;
    for (int number = 0; number < 2; number++) {
        struct random random = test_random(40 + (uint64_t)number);
        struct shape shape = {{number ? 16 : 1, 16, 40}};
        double *values = test_memory(PAIRS * shape_volume(shape), sizeof *values);
        for (size_t i = 0; i < PAIRS * shape_volume(shape); i++)
            values[i] = 255;
        struct deform_arguments own = {pairs_of(shape, PIXEL_U8, PAIRS, values, values),
                                       {point_make(4 * number, 4, 4), {{number ? 8 : 1, 8, 32}}},
                                       1,
                                       false,
                                       random_field(&random, shape, 5, 1),
                                       {1},
                                       PAIRS};
        const float *got = deform(&own);
        double count = (double)shape_volume(own.region.shape), sum = 0, squares = 0;
        for (size_t i = 0; i < shape_volume(own.region.shape); i++) {
            sum += got[i];
            squares += (double)got[i] * got[i];
        }
        expect_near(sqrt(fmax(squares * count / (sum * sum) - 1, 0)), 0, MIN_CONTRAST / 2);
    }
}

static void only_windows_that_have_not_converged_get_their_pixels(void **state)
{
    (void)state;
    for (int number = 0; number < 2; number++) {
        struct random random = test_random(50 + (uint64_t)number);
        struct shape shape = number ? volume_shape : image_shape;
        struct deform_arguments own = noise_to_deform(&random, shape, PIXEL_U8);
        const float *whole = deform(&own);
        own.measured = random_field(&random, shape, 1, 0);
        const struct window_grid *grid = &own.measured.grid;
        /* Its last pixel is the first of a block along x. */
        struct point node = point_make(5 * number, 5, 29);
        struct vector *vectors = (struct vector *)own.measured.vectors;
        for (size_t i = 0; i < PAIRS * own.measured.stride; i++)
            vectors[i].status =
                i == own.measured.stride + shape_index(grid->nodes, node) ? 0 : VECTOR_CONVERGED;
        const float *got = deform(&own);
        assert_int_equal(float_bits(got[0]), TRIAL_GARBAGE * 0x01010101U);
        for (size_t image = 2; image < 4; image++)
            for (size_t i = 0; i < shape_volume(grid->window); i++) {
                size_t at = image * shape_volume(shape) +
                            shape_index(shape, point_add(node, shape_point(grid->window, i)));
                expect_near(got[at], whole[at], 0);
            }
    }
}

static void sampling_shifts_waves_by_the_right_amount(void **state)
{
    (void)state;
    for (int step = 0; step <= 64; step++) {
        float place = (float)step / 64, weights[SAMPLE_TAPS];
        sample_weights(place, weights);
        for (int part = 0; part <= 40; part++) {
            double frequency = M_PI * 2 / 3 * part / 40, re = 0, im = 0;
            for (int tap = 0; tap < SAMPLE_TAPS; tap++) {
                re += weights[tap] * cos(frequency * (tap - SAMPLE_LEAD - (double)place));
                im += weights[tap] * sin(frequency * (tap - SAMPLE_LEAD - (double)place));
            }
            expect_near(atan2(im, re), 0, 0.003 * frequency);
            expect_near(re, exp(-frequency * frequency / 8), part ? 0.06 : 3e-6);
        }
    }
}

static void sampling_is_continuous_across_pixels(void **state)
{
    (void)state;
    float at_start[SAMPLE_TAPS + 1] = {0}, at_end[SAMPLE_TAPS + 1] = {0};
    sample_weights(0, at_start + 1);
    sample_weights(1, at_end);
    for (int tap = 0; tap <= SAMPLE_TAPS; tap++)
        expect_near(at_end[tap], at_start[tap], 5e-6);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_format_agrees_with_the_reference),
    cmocka_unit_test(torn_fields_and_far_samples_agree_with_the_reference),
    cmocka_unit_test(a_tile_has_the_bits_of_the_whole),
    cmocka_unit_test(a_blank_image_stays_blank),
    cmocka_unit_test(only_windows_that_have_not_converged_get_their_pixels),
    cmocka_unit_test(sampling_shifts_waves_by_the_right_amount),
    cmocka_unit_test(sampling_is_continuous_across_pixels),
};
SUITE(deform, tests, true);
