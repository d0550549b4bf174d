#include "input/examples.h"

#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "io/chunk_map.h"
#include "io/reader.h"

struct reading {
    int threads, leaders;
    size_t batch;
    struct box box;
    size_t staging_bytes; /* 0 for no staging */
    bool mapped;          /* if the storage allows, however little a batch takes of a chunk */
};

bool one_in(struct random *random, int count)
{
    return random_between(random, 1, count) == 1;
}

void choose_axes(struct random *random, struct example *example, int longest)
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
    example->extents = example->chunks = "";
    int most = strlen(letters) > 3 ? longest / 3 : longest;
    for (int axis = 0; letters[axis]; axis++) {
        int extent = random_between(random, longest > 50 ? most / 2 : 1, most);
        int chunk = random_between(random, longest > 50 ? 16 : 1, extent);
        chunk = one_in(random, 3) ? extent : chunk;
        const char *cross = axis ? "x" : "";
        example->extents = test_text("%s%s%d", example->extents, cross, extent);
        example->chunks = test_text("%s%s%d", example->chunks, cross, chunk);
    }
}

static struct range choose_range(struct random *random, size_t extent)
{
    if (one_in(random, 2))
        return (struct range){0, extent, 1};
    int begin = random_between(random, 0, (int)extent / 2);
    return (struct range){(size_t)begin, (size_t)random_between(random, begin + 1, (int)extent), 1};
}

void choose_selection(struct random *random, struct example *example, struct test_dataset stored)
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

struct box choose_box(struct random *random, const struct stack *stack)
{
    struct box box = stack_all_pixels(stack);
    for (int axis = one_in(random, 2) ? AXIS_COUNT : 0; axis < AXIS_COUNT; axis++) {
        struct range range = choose_range(random, (size_t)box.shape.size[axis]);
        box.corner.at[axis] = (int)range.begin;
        box.shape.size[axis] = (int)(range.end - range.begin);
    }
    return box;
}

size_t stored_index(const struct example *example, const struct test_dataset *stored,
                    struct box box, size_t frame, size_t pixel)
{
    const struct selection *selection = &example->selection;
    size_t place[AXIS_COUNT] = {0}; /* x, y, z */
    for (int i = 0; i < selection->region.count; i++) {
        struct range range = selection->region.ranges[selection->region.count - 1 - i];
        size_t length = (size_t)box.shape.size[AXIS_X - i];
        place[i] = range.begin + (size_t)box.corner.at[AXIS_X - i] + pixel % length;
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
static enum read_path read_in_batches(const struct stack *stack, struct reading reading,
                                      uint8_t *pixels)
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
    atomic_bool staged = false;
    struct error *failure = NULL;
#pragma omp parallel num_threads(reading.threads) default(none)                                    \
    shared(stack, reading, pixels, pool, reader, next, staged, failure)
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
            struct error *error = reader_start_box(
                &reader, &read, first, size_min(reading.batch, stack->frame_count - first),
                reading.box, pixels + first * stack_box_bytes(stack, reading.box));
            if (read.is_staged)
                staged = true;
            error = error_first(error, reader_finish(&reader, &read));
#pragma omp critical
            failure = error_first(failure, error);
        }
        thread_pool_serve(&pool);
        frame_read_release(&read);
    }
    enum read_path path = reader.map ? READ_MAPPED : staged ? READ_STAGED : READ_DIRECT;
    reader_close(&reader);
    thread_pool_destroy(&pool);
    expect_success(failure);
    return path;
}

static uint8_t *unread_pixels(const struct stack *stack, size_t count, struct box box)
{
    size_t bytes = count * stack_box_bytes(stack, box);
    return memset(test_memory(bytes, 1), 0xA5, bytes);
}

static void expect_pixels(const struct example *example, struct test_dataset stored,
                          const struct stack *stack, struct range frames, struct box box,
                          const void *pixels, const char *how)
{
    size_t size = shape_volume(box.shape);
    for (size_t i = 0; i < (frames.end - frames.begin) * size; i++) {
        size_t frame = frames.begin + i / size;
        expect(pixel_load(pixels, stack->type, i) ==
                   stored.values[stored_index(example, &stored, box, frame, i % size)],
               "%s %s %s, %s, %s: pixel %zu of %zu in frame %zu", example->extents,
               example->letters, pixel_type_name(stack->type), example->storage, how, i % size,
               size, frame);
    }
}

void check_reads(struct random *random, const struct example *example, struct test_dataset stored,
                 const struct stack *stack, struct path_counts *counts)
{
    struct range frames = example->selection.frames.range;
    assert_int_equal(stack->frame_count, size_divide_up(frames.end - frames.begin, frames.step));
    size_t bytes = stack->frame_count * stack_frame_bytes(stack);
    struct reading reading = {.threads = random_between(random, 1, 4)};
    reading.leaders = random_between(random, 1, reading.threads);
    reading.batch = (size_t)random_between(random, 1, one_in(random, 2) ? 3 : 40);
    const size_t staging_bytes[] = {0, 2 * bytes, bytes * 2 / 3, bytes / 4};
    reading.staging_bytes = staging_bytes[random_between(random, 0, 3)];
    reading.mapped = one_in(random, 2);
    reading.box = choose_box(random, stack);

    uint8_t *pixels = unread_pixels(stack, stack->frame_count, reading.box);
    enum read_path path = read_in_batches(stack, reading, pixels);
    (shape_equal(reading.box.shape, stack->region.shape) ? counts->regions : counts->boxes)[path]++;
    expect_pixels(example, stored, stack, (struct range){0, stack->frame_count}, reading.box,
                  pixels,
                  test_text("batch %zu, staging %zu%s", reading.batch, reading.staging_bytes,
                            path == READ_MAPPED ? ", mapped" : ""));

    frames = choose_range(random, stack->frame_count);
    struct box box = choose_box(random, stack);
    pixels = unread_pixels(stack, frames.end - frames.begin, box);
    expect_success(stack_read_box_now(stack, frames.begin, frames.end - frames.begin, box, pixels));
    expect_pixels(example, stored, stack, frames, box, pixels, "on one thread");
}

void expect_every_path(const struct path_counts *counts)
{
    for (int path = 0; path < READ_PATH_COUNT; path++)
        expect(counts->regions[path] > 0 && counts->boxes[path] > 0,
               "path %d read %d regions and %d boxes", path, counts->regions[path],
               counts->boxes[path]);
}
