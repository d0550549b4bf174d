/* Each toy gives its known result on any devices, from any source, into either sink, and across a
 * resume. */

#include <cuda_runtime_api.h>
#include <string.h>

#include "device/gpu_array.h"
#include "engine/toys.h"
#include "support/command.h"
#include "support/datasets.h"

enum { FRAMES = 9, HEIGHT = 20, WIDTH = 26, PIXELS = HEIGHT * WIDTH };
enum { IMAGE, NUMBER, FRAME_INDEX };

static const struct device_choice cpu = {.cpu = true}, one_gpu = {.gpu_count = 1},
                                  four_gpus = {.all_gpus = true};

struct toy_result {
    double *images, *numbers;
};

static double pixel_at(const double *frames, size_t frame, int y, int x)
{
    return y < 0 || y >= HEIGHT || x < 0 || x >= WIDTH
               ? 0
               : frames[frame * PIXELS + (size_t)(y * WIDTH + x)];
}

static double known_pixel(enum toy toy, const double *frames, size_t frame, int y, int x)
{
    double value = 0;
    if (toy == TOY_BOXES) {
        for (int i = 0; i < 9; i++)
            value += pixel_at(frames, frame, y - 1 + i / 3, x - 1 + i % 3);
        return value - pixel_at(frames, frame ? frame - 1 : 0, y, x);
    }
    if (toy == TOY_TWO_PASSES) {
        for (size_t i = 0; i < PIXELS; i++)
            value += frames[frame * PIXELS + i];
        return pixel_at(frames, frame, y, x) - value;
    }
    int best = 0;
    for (int k = 1; k < TOY_VARIANTS; k++)
        if (pixel_at(frames, frame, y, (x + k) % WIDTH) >=
            pixel_at(frames, frame, y, (x + best) % WIDTH))
            best = k;
    return best;
}

static struct toy_result known_result(enum toy toy, const double *frames)
{
    struct toy_result known = {test_memory(FRAMES, PIXELS * sizeof(double)),
                               test_memory(FRAMES, sizeof(double))};
    for (int i = 0; i < FRAMES * PIXELS; i++) {
        known.images[i] =
            known_pixel(toy, frames, (size_t)(i / PIXELS), i % PIXELS / WIDTH, i % WIDTH);
        known.numbers[i / PIXELS] += toy == TOY_BOXES        ? known.images[i]
                                     : toy == TOY_TWO_PASSES ? frames[i]
                                                             : 0;
    }
    return known;
}

static void expect_result(struct toy_result got, struct toy_result known)
{
    for (int i = 0; i < FRAMES * PIXELS; i++)
        expect_near(got.images[i], known.images[i], 0);
    for (int i = 0; i < FRAMES; i++)
        expect_near(got.numbers[i], known.numbers[i], 0);
}

static struct toy_result stored_result(void)
{
    return (struct toy_result){dataset_load("out.h5", "/toy/image").values,
                               dataset_load("out.h5", "/toy/number").values};
}

static struct test_dataset random_frames(void)
{
    struct random random = test_random(1);
    return dataset_random(&random, "9x20x26", 99);
}

/* If `is_strided`, time runs backwards in memory, columns come first, and each pixel has a gap. */
static struct memory_array array_of(const double *frames, bool is_strided)
{
    uint16_t *memory = test_memory(FRAMES, 2 * PIXELS * sizeof *memory);
    struct memory_array array = {
        memory, PIXEL_U16, 3, {FRAMES, HEIGHT, WIDTH}, {2 * PIXELS, 2 * WIDTH, 2}};
    if (is_strided)
        array = (struct memory_array){memory + (FRAMES - 1) * 2 * PIXELS,
                                      PIXEL_U16,
                                      3,
                                      {FRAMES, HEIGHT, WIDTH},
                                      {-4 * PIXELS, 4, 4 * HEIGHT}};
    ptrdiff_t start = (const uint16_t *)array.pixels - memory;
    for (int i = 0; i < FRAMES * PIXELS; i++)
        memory[start + (i / PIXELS * array.strides[0] + i % PIXELS / WIDTH * array.strides[1] +
                        i % WIDTH * array.strides[2]) /
                           2] = (uint16_t)frames[i];
    return array;
}

struct toy_run {
    struct toy_settings toy;
    struct run_settings settings;
    const struct memory_array *array;
    struct memory_result *result;
    struct session *session;
    size_t bytes_copied_in, resumed_tasks, unreadable_items, busy_devices;
};

static struct error *run_toy(struct toy_run *run)
{
    run->settings.input = "in.h5";
    run->settings.output = "out.h5";
    struct named_array input = {"in.h5", run->array ? *run->array : (struct memory_array){0}};
    struct job job = {&toy_analysis,
                      &run->toy,
                      &run->settings,
                      "",
                      .choices = "",
                      .cancel = run->toy.cancel,
                      .arrays = {&input, run->array != NULL},
                      .result = run->result};
    struct run_report report;
    struct error *error = engine_run(run->session, &job, &report);
    run->bytes_copied_in = run->busy_devices = 0;
    for (size_t i = 0; i < report.device_count; i++) {
        run->bytes_copied_in += report.devices[i].bytes_copied_in;
        run->busy_devices += report.devices[i].items > 0;
    }
    run->resumed_tasks = report.resumed_items;
    run->unreadable_items = report.unreadable_items;
    run_report_release(&report);
    return error;
}

static void expect_run_in_memory(struct toy_run *run, struct toy_result known)
{
    struct memory_result result = {0};
    run->result = &result;
    expect_success(run_toy(run));
    run->result = NULL;
    expect_result((struct toy_result){result.arrays[IMAGE].values, result.arrays[NUMBER].values},
                  known);
    for (size_t i = 0; i < FRAMES; i++)
        assert_int_equal(((const uint64_t *)result.arrays[FRAME_INDEX].values)[i], i);
    memory_result_release(&result);
}

static void arrays_give_the_known_result_on_any_devices(void **state)
{
    (void)state;
    const double *frames = random_frames().values;
    const struct memory_array arrays[] = {array_of(frames, false), array_of(frames, true)};
    const struct device_choice devices[] = {cpu, one_gpu, four_gpus};
    const size_t batches[] = {0, 1, 2, 3, 25};
    for (enum toy toy = TOY_BOXES; toy <= TOY_TWO_PASSES; toy++) {
        struct toy_result known = known_result(toy, frames);
        for (size_t i = 0; i < 2 * ARRAY_LENGTH(devices) * ARRAY_LENGTH(batches); i++) {
            struct toy_run run = {
                {toy},
                {.devices = devices[i % 3], .batch = batches[i % 5], .threads = 3},
                &arrays[i % 2]};
            expect_run_in_memory(&run, known);
            if (run.settings.devices.all_gpus && run.settings.batch == 1)
                assert_int_equal(run.busy_devices, 4);
        }
    }
}

static void a_run_resumes_on_other_devices_after_any_batch(void **state)
{
    (void)state;
    struct test_dataset input = random_frames();
    dataset_store("in.h5", "images", input, H5T_NATIVE_UINT16);
    struct memory_array array = array_of(input.values, true);
    const struct device_choice devices[] = {one_gpu, cpu, four_gpus};
    for (int i = 0; i < 2 * (TOY_TWO_PASSES + 1); i++) {
        atomic_int cancel = 0, left = 0;
        struct toy_run run = {{i / 2, .cancel = &cancel, .batches_left = &left},
                              {.resume = true, .threads = 1, .streams = 2},
                              i % 2 ? &array : NULL};
        size_t stops = 0, resumed = 0;
        for (bool is_over = false; !is_over; stops++) {
            cancel = 0;
            left = 1 + (int)stops % 2;
            run.settings.devices = devices[stops % 3];
            run.settings.batch = 1 + stops % 2;
            struct error *error = run_toy(&run);
            resumed += run.resumed_tasks;
            is_over = !error;
            if (error)
                expect_error_at(__FILE__, __LINE__, error, STATUS_SIGNAL_BASE + SIGTERM,
                                "--resume");
            assert_true(stops < 100);
        }
        assert_true(stops > 2 && resumed > 0);
        expect_result(stored_result(), known_result(run.toy.toy, input.values));
        remove("out.h5");
    }
}

static void an_array_that_has_changed_does_not_resume(void **state)
{
    (void)state;
    double *frames = random_frames().values;
    struct memory_array array = array_of(frames, false);
    atomic_int cancel = 0, left = 1;
    struct toy_run run = {{TOY_BOXES, .cancel = &cancel, .batches_left = &left},
                          {.resume = true, .devices = cpu, .batch = 1},
                          &array};
    expect_error_at(__FILE__, __LINE__, run_toy(&run), STATUS_SIGNAL_BASE + SIGTERM, "of 60 tasks");
    cancel = 0;
    /* A sample of eight frames would miss this one. */
    frames[7 * PIXELS]++;
    array = array_of(frames, false);
    expect_refusal(run_toy(&run), "pixels");
}

static void a_device_keeps_its_frames_for_the_next_variants(void **state)
{
    (void)state;
    const double *frames = random_frames().values;
    struct memory_array array = array_of(frames, true);
    atomic_int kept = 0;
    struct toy_run run = {{TOY_VARIANT_SEARCH, .kept_batches = &kept},
                          {.devices = one_gpu, .batch = 1, .streams = 2},
                          &array};
    expect_run_in_memory(&run, known_result(TOY_VARIANT_SEARCH, frames));
    assert_int_equal(kept, FRAMES * (TOY_VARIANTS - 2));
    assert_int_equal(run.bytes_copied_in, sizeof(uint16_t) * 2 * FRAMES * PIXELS);
}

static void the_cpu_reads_a_dense_array_where_it_lies(void **state)
{
    (void)state;
    const double *frames = random_frames().values;
    struct memory_array array = array_of(frames, false);
    const void *seen = NULL;
    struct toy_run run = {{TOY_TWO_PASSES, .first_frames = &seen}, {.devices = cpu}, &array};
    expect_run_in_memory(&run, known_result(TOY_TWO_PASSES, frames));
    assert_ptr_equal(seen, array.pixels);
}

static void an_array_on_a_gpu_is_read_there_and_copied_to_other_devices(void **state)
{
    (void)state;
    enum { HOME = 2, BYTES = 4 * FRAMES * PIXELS };
    const double *frames = random_frames().values;
    const struct device_choice choices[] = {{0}, cpu, four_gpus};
    char *memory = NULL;
    expect(cudaSetDevice(HOME) == cudaSuccess &&
               cudaMalloc((void **)&memory, BYTES) == cudaSuccess && memory,
           "no memory on the GPU");
    for (int i = 0; i < 2 * 3 * (TOY_TWO_PASSES + 1); i++) {
        struct memory_array array = array_of(frames, i % 2);
        size_t start = i % 2 ? 4 * (FRAMES - 1) * PIXELS : 0;
        array.pixels = (char *)memcpy(memory, (const char *)array.pixels - start, BYTES) + start;
        array.gpu = (struct gpu_memory){gpu_array_fetch, HOME};
        struct toy_run run = {{i / 6}, {.devices = choices[i / 2 % 3], .batch = 2}, &array};
        expect_run_in_memory(&run, known_result(run.toy.toy, frames));
        /* The second pass of the last toy is given what the first found. */
        if (i / 2 % 3 == 0)
            assert_true(run.busy_devices == 1 && run.bytes_copied_in <= FRAMES * sizeof(double));
    }
    assert_true(cudaSetDevice(HOME) == cudaSuccess && cudaFree(memory) == cudaSuccess);
}

static void boxes_and_kept_frames_get_their_own_part_of_a_dark_field(void **state)
{
    (void)state;
    struct random random = test_random(2);
    struct test_dataset input = random_frames(), dark = dataset_random(&random, "20x26", 50);
    struct toy_result known[] = {known_result(TOY_BOXES, input.values),
                                 known_result(TOY_VARIANT_SEARCH, input.values)};
    for (size_t i = 0; i < input.count; i++)
        input.values[i] += dark.values[i % PIXELS];
    dataset_store("in.h5", "images", input, H5T_NATIVE_UINT16);
    dataset_store("dark.h5", "dark", dark, H5T_NATIVE_UINT16);
    for (int i = 0; i < 4; i++) {
        struct toy_run run = {
            {i % 2}, {.dark = "dark.h5:/dark", .devices = i / 2 ? four_gpus : cpu, .batch = 2}};
        expect_run_in_memory(&run, known[i % 2]);
    }
}

static void an_unreadable_item_counts_once_however_it_is_split(void **state)
{
    (void)state;
    static const char damage[] = "..x...xx.";
    struct test_dataset input = random_frames();
    dataset_store_damaged("in.h5", input, H5T_NATIVE_UINT16, damage);
    for (size_t i = 0; i < input.count; i++)
        input.values[i] *= damage[i / PIXELS] != 'x';
    struct toy_result known = known_result(TOY_BOXES, input.values);
    for (size_t i = 0; i < input.count; i++)
        if (damage[i / PIXELS] == 'x') {
            known.images[i] = NAN;
            known.numbers[i / PIXELS] = 0;
        }
    struct toy_run run = {{TOY_BOXES},
                          {.on_bad_chunk = BAD_CHUNK_IS_SKIPPED, .devices = four_gpus, .batch = 2}};
    expect_success(run_toy(&run));
    assert_int_equal(run.unreadable_items, 3);
    expect_result(stored_result(), known);
    const double *status = dataset_load("out.h5", "/toy/status").values;
    for (size_t i = 0; i < FRAMES; i++)
        expect_near(status[i], damage[i] == 'x' ? FLAG_UNREADABLE : 0, 0);
}

static void two_tasks_may_not_write_the_same_place(void **state)
{
    (void)state;
    struct memory_array array = array_of(random_frames().values, false);
    for (enum toy toy = TOY_BOXES; toy <= TOY_VARIANT_SEARCH; toy++)
        expect_error_at(__FILE__, __LINE__,
                        run_toy(&(struct toy_run){{toy, .fills_too_much = true}, .array = &array}),
                        1, "cannot fill number");
}

static void a_session_keeps_its_memory_for_the_next_job(void **state)
{
    (void)state;
    const double *frames = random_frames().values;
    struct memory_array array = array_of(frames, true);
    struct session session = {0};
    const struct device_choice devices[] = {four_gpus, one_gpu, cpu, four_gpus};
    for (size_t i = 0; i < ARRAY_LENGTH(devices); i++) {
        struct toy_run run = {{TOY_VARIANT_SEARCH},
                              {.devices = devices[i], .threads = 4},
                              &array,
                              .session = &session};
        expect_run_in_memory(&run, known_result(run.toy.toy, frames));
        run.toy.toy = TOY_TWO_PASSES;
        expect_run_in_memory(&run, known_result(run.toy.toy, frames));
        struct session_device before = session.devices[0];
        run.settings.batch = 1;
        expect_run_in_memory(&run, known_result(run.toy.toy, frames));
        assert_true(before.arena && before.ring);
        assert_int_equal(session.devices[0].arena_bytes, before.arena_bytes);
        assert_int_equal(session.devices[0].ring_bytes, before.ring_bytes);
    }
    session_close(&session);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(arrays_give_the_known_result_on_any_devices),
    cmocka_unit_test(a_run_resumes_on_other_devices_after_any_batch),
    cmocka_unit_test(an_array_that_has_changed_does_not_resume),
    cmocka_unit_test(a_device_keeps_its_frames_for_the_next_variants),
    cmocka_unit_test(the_cpu_reads_a_dense_array_where_it_lies),
    cmocka_unit_test(an_array_on_a_gpu_is_read_there_and_copied_to_other_devices),
    cmocka_unit_test(boxes_and_kept_frames_get_their_own_part_of_a_dark_field),
    cmocka_unit_test(an_unreadable_item_counts_once_however_it_is_split),
    cmocka_unit_test(two_tasks_may_not_write_the_same_place),
    cmocka_unit_test(a_session_keeps_its_memory_for_the_next_job),
};
SUITE(toys, tests, false);
