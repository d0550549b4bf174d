/* The reader against H5Dread, on random shapes, chunks, filters, selections and teams. */
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "cli/resources.h"
#include "input/encoders.h"
#include "input/forms.h"
#include "io/chunk_map.h"
#include "io/reader.h"

struct example {
    char letters[LIMIT_DATASET_AXES + 1];
    const char *extents;
    struct form form;
    struct selection selection;
};

struct reading {
    int threads, leaders;
    size_t batch;
    size_t staging_bytes; /* 0 for no staging */
    bool mapped;          /* if the storage allows, however little a batch takes of a chunk */
};

static bool one_in(struct random *random, int count)
{
    return random_between(random, 1, count) == 1;
}

static void choose_axes(struct random *random, struct example *example, int longest)
{
    const char *orders[] = {"tyx", "tyx", "yxt", "yx", "ttyx", "tyxc", "tzyx", "yxtt", "tcytx"};
    /* With long axes, more than three would be too large. */
    int order = random_between(random, 0, longest > 50 ? 2 : ARRAY_LENGTH(orders) - 1);
    char *letters = example->letters;
    snprintf(letters, sizeof example->letters, "%s", orders[order]);
    for (int i = one_in(random, 4) ? (int)strlen(letters) - 1 : 0; i > 0; i--) {
        int other = random_between(random, 0, i);
        char letter = letters[i];
        letters[i] = letters[other];
        letters[other] = letter;
    }
    example->extents = example->form.chunks = "";
    int most = strlen(letters) > 3 ? longest / 3 : longest;
    for (int axis = 0; letters[axis]; axis++) {
        int extent = random_between(random, longest > 50 ? most / 2 : 1, most);
        int chunk = random_between(random, longest > 50 ? 16 : 1, extent);
        chunk = one_in(random, 3) ? extent : chunk;
        const char *cross = axis ? "x" : "";
        example->extents = test_text("%s%s%d", example->extents, cross, extent);
        example->form.chunks = test_text("%s%s%d", example->form.chunks, cross, chunk);
    }
}

static void choose_storage(struct random *random, struct example *example)
{
    const hid_t types[] = {H5T_STD_U8LE,  H5T_STD_I16LE,  H5T_STD_U16LE,  H5T_STD_U16BE,
                           H5T_STD_I32BE, H5T_IEEE_F32LE, H5T_IEEE_F64BE, H5T_STD_U64LE};
    struct form *form = &example->form;
    form->type = types[random_between(random, 0, ARRAY_LENGTH(types) - 1)];
    form->latest = one_in(random, 2);
    form->user_block = one_in(random, 4) ? 512 : 0;
    form->fill = random_between(random, 0, 9);
    if (one_in(random, 5)) {
        form->chunks = NULL;
        return;
    }
    int count = 1;
    while (compressor_names[count])
        count++;
    const char *compressor = compressor_names[random_between(random, 0, count - 1)];
    const char *before = one_in(random, 3) ? "shuffle" : "";
    const char *after = one_in(random, 4) ? "fletcher32" : "";
    after = one_in(random, 10) ? "gzip" : after;
    form->filters = one_in(random, 4) ? NULL : test_text("%s %s %s", before, compressor, after);
    form->skips_filters = one_in(random, 4);
    form->raw_edges = form->latest && one_in(random, 4);
    form->unlimited = one_in(random, 2) ? 0 : (unsigned)random_bits(random);
    int first_extent = (int)dataset_make(example->extents).extents[0];
    form->unwritten = one_in(random, 5) ? (size_t)random_between(random, 0, first_extent) : 0;
}

static struct range choose_range(struct random *random, size_t extent)
{
    if (one_in(random, 2))
        return (struct range){0, extent, 1};
    int begin = random_between(random, 0, (int)extent / 2);
    return (struct range){(size_t)begin, (size_t)random_between(random, begin + 1, (int)extent), 1};
}

static void choose_selection(struct random *random, struct example *example,
                             struct test_dataset stored)
{
    struct selection *selection = &example->selection;
    *selection = (struct selection){.axes = example->letters};
    selection->region.count = strchr(example->letters, 'z') ? 3 : 2;
    size_t frames = 1;
    for (int axis = 0; axis < stored.rank; axis++) {
        char letter = example->letters[axis];
        size_t extent = stored.extents[axis];
        if (letter == 't')
            frames *= extent;
        else if (letter == 'c')
            selection->channel = (struct channel_choice){true, random_bits(random) % extent};
        else
            selection->region.ranges[selection->region.count - 1 - (letter - 'x')] =
                choose_range(random, extent);
    }
    selection->frames = (struct frame_choice){true, choose_range(random, frames)};
    selection->frames.range.step = one_in(random, 2) ? 1 : (size_t)random_between(random, 2, 7);
}

/* Where a selected pixel lies among the stored ones. */
static size_t stored_index(const struct example *example, const struct test_dataset *stored,
                           size_t frame, size_t pixel)
{
    const struct selection *selection = &example->selection;
    size_t place[AXIS_COUNT] = {0}; /* x, y, z */
    for (int i = 0; i < selection->region.count; i++) {
        struct range range = selection->region.ranges[selection->region.count - 1 - i];
        size_t length = size_max(range.end - range.begin, 1);
        place[i] = range.begin + pixel % length;
        pixel /= length;
    }
    frame = selection->frames.range.begin + frame * selection->frames.range.step;
    size_t index = 0, stride = 1;
    for (int axis = stored->rank - 1; axis >= 0; axis--) {
        char letter = example->letters[axis];
        if (letter == 't') {
            index += frame % stored->extents[axis] * stride;
            frame /= stored->extents[axis];
        } else {
            index += (letter == 'c' ? selection->channel.index : place[letter - 'x']) * stride;
        }
        stride *= stored->extents[axis];
    }
    return index;
}

/* As the engine does: leaders take batches in turn, and the other threads help them. */
static void read_in_batches(const struct stack *stack, struct reading reading, uint8_t *pixels)
{
    struct thread_pool pool;
    struct reader reader;
    thread_pool_init(&pool, reading.threads);
    expect_success(reader_open(&reader, stack, &pool));
    /* A span that is said to be huge is shed after every other batch. */
    if (reading.mapped)
        reader.map = chunk_map_create(stack->source, 2 * reading.batch, SIZE_MAX / 4, SIZE_MAX);
    if (reading.staging_bytes && !reader.map)
        expect_success(reader_map_or_stage(&reader, reading.batch,
                                           reading.batch * (size_t)reading.leaders,
                                           reading.staging_bytes));
    atomic_size_t next = 0;
    struct error *failure = NULL;
#pragma omp parallel num_threads(reading.threads) default(none)                                    \
    shared(stack, reading, pixels, pool, reader, next, failure)
    {
        int leaders = int_min(reading.leaders, omp_get_num_threads());
#pragma omp single
        thread_pool_set_leaders(&pool, leaders);
        struct frame_read read = {0};
        while (thread_pool_thread() < leaders) {
            size_t first = atomic_fetch_add(&next, reading.batch);
            if (first >= stack->frame_count) {
                thread_pool_leave(&pool);
                break;
            }
            struct error *error = reader_start(&reader, &read, first,
                                               size_min(reading.batch, stack->frame_count - first),
                                               pixels + first * stack_frame_bytes(stack));
            error = error_first(error, reader_finish(&reader, &read));
#pragma omp critical
            failure = error_first(failure, error);
        }
        thread_pool_serve(&pool);
        frame_read_release(&read);
    }
    reader_close(&reader);
    thread_pool_destroy(&pool);
    expect_success(failure);
}

static void check_selection(struct random *random, const struct example *example,
                            struct test_dataset stored)
{
    struct stack stack;
    struct name_list files = {0};
    expect_success(stack_open(&stack, "in.h5:/frames", &example->selection, &files));
    struct range frames = example->selection.frames.range;
    assert_int_equal(stack.frame_count, size_divide_up(frames.end - frames.begin, frames.step));
    size_t bytes = stack.frame_count * stack_frame_bytes(&stack);
    struct reading reading = {.threads = random_between(random, 1, 4)};
    reading.leaders = random_between(random, 1, reading.threads);
    reading.batch = (size_t)random_between(random, 1, one_in(random, 2) ? 3 : 40);
    const size_t staging_bytes[] = {0, 2 * bytes, bytes * 2 / 3, bytes / 4};
    reading.staging_bytes = staging_bytes[random_between(random, 0, 3)];
    reading.mapped = one_in(random, 2);

    uint8_t *pixels = memset(test_memory(bytes, 1), 0xA5, bytes);
    read_in_batches(&stack, reading, pixels);
    size_t size = shape_volume(stack.region.shape);
    for (size_t i = 0; i < stack.frame_count * size; i++)
        expect(pixel_load(pixels, stack.type, i) ==
                   stored.values[stored_index(example, &stored, i / size, i % size)],
               "%s %s %s, chunks %s, filters %s, batch %zu, staging %zu%s: pixel %zu of frame %zu",
               example->extents, example->letters, pixel_type_name(stack.type),
               example->form.chunks ? example->form.chunks : "none",
               example->form.filters ? example->form.filters : "none", reading.batch,
               reading.staging_bytes, reading.mapped ? ", mapped" : "", i % size, i / size);
    stack_close(&stack);
    name_list_release(&files);
}

static void check_examples(uint64_t purpose, int count, int longest_axis, bool unfiltered)
{
    struct random random = test_random(purpose);
    resources_prepare_for_reading();
    for (int i = 0; i < count; i++) {
        struct example example = {0};
        choose_axes(&random, &example, longest_axis);
        choose_storage(&random, &example);
        example.form.filters = unfiltered ? NULL : example.form.filters;
        remove("in.h5");
        form_store("in.h5", "/frames", dataset_random(&random, example.extents, 255), example.form);
        struct test_dataset stored = dataset_load("in.h5", "/frames");
        for (int selection = 0; selection < 4; selection++) {
            choose_selection(&random, &example, stored);
            check_selection(&random, &example, stored);
        }
    }
}

static void small_datasets_with_any_axes(void **state)
{
    (void)state;
    check_examples(1, 500, 27, false);
}

/* Unfiltered chunks of this size are read in parts, and transposed in whole tiles. */
static void large_datasets(void **state)
{
    (void)state;
    check_examples(2, 20, 110, false);
}

static void datasets_that_can_be_mapped(void **state)
{
    (void)state;
    check_examples(3, 200, 27, true);
    check_examples(4, 20, 110, true);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(small_datasets_with_any_axes),
    cmocka_unit_test(large_datasets),
    cmocka_unit_test(datasets_that_can_be_mapped),
};

SUITE(input_random_reads, tests, false);
