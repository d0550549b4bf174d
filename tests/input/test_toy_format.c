/* A format that is not HDF5 gets every path of the reader from its one row. This one is a file of
 * raw chunks with no header, whose axes are stored in any order, and some are left to `read`. */
#include <assert.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "cli/resources.h"
#include "input/examples.h"
#include "io/source.h"
#include "support/command.h"

struct toy {
    struct source source;
    struct source_part part;
    struct test_dataset stored;
    size_t chunk_pixels;
    size_t hidden_every; /* one chunk in this many is not located; or 0 */
    int descriptor;
    atomic_long places_out;
};

static size_t chunk_number(const struct source_part *part, const size_t *place)
{
    size_t number = 0;
    for (int axis = 0; axis < part->rank; axis++)
        number = number * size_divide_up(part->extents[axis], part->chunk[axis]) +
                 place[axis] / part->chunk[axis];
    return number;
}

static bool is_hidden(const struct toy *toy, size_t chunk)
{
    return toy->hidden_every && chunk % toy->hidden_every == 1;
}

static struct error *locate(struct source *source, size_t part, struct chunk_place *places,
                            size_t count)
{
    struct toy *toy = (struct toy *)source;
    size_t bytes = toy->chunk_pixels * sizeof(uint16_t);
    for (size_t i = 0; i < count; i++) {
        size_t number = chunk_number(source->parts[part], places[i].corner);
        places[i].descriptor = toy->descriptor;
        places[i].address = number * bytes;
        places[i].bytes = is_hidden(toy, number) ? 0 : bytes;
    }
    toy->places_out += (long)count;
    return NULL;
}

static void put_back(struct source *source, size_t part, const struct chunk_place *places,
                     size_t count)
{
    (void)part, (void)places;
    ((struct toy *)source)->places_out -= (long)count;
}

static struct error *read_box(struct source *source, size_t part, const struct part_box *box,
                              void *pixels)
{
    const struct toy *toy = (const struct toy *)source;
    if (!is_hidden(toy, chunk_number(source->parts[part], box->first)))
        return error_failed("a chunk that was located is read through the format");
    size_t count = 1;
    for (int axis = 0; axis < source->rank; axis++)
        count *= box->count[axis];
    for (size_t i = 0; i < count; i++) {
        size_t index = 0, stride = 1, rest = i;
        for (int axis = source->rank - 1; axis >= 0; axis--) {
            index += (box->first[axis] + rest % box->count[axis] * box->step[axis]) * stride;
            rest /= box->count[axis];
            stride *= source->extents[axis];
        }
        ((uint16_t *)pixels)[i] = (uint16_t)toy->stored.values[index];
    }
    return NULL;
}

static const struct source_format toy_format = {
    .close = source_release, .locate = locate, .put_back = put_back, .read = read_box};

static void choose_storage(struct random *random, struct example *example, struct toy *toy)
{
    struct source_part *part = &toy->part;
    struct test_dataset chunk = dataset_make(example->chunks);
    *part =
        (struct source_part){chunk.rank, .type = PIXEL_U16, .access = ACCESS_FILE, .chunked = true};
    for (int axis = 0; axis < part->rank; axis++) {
        part->extents[axis] = toy->stored.extents[axis];
        part->chunk[axis] = chunk.extents[axis];
        int other = random_between(random, 0, axis);
        part->order[axis] = part->order[other];
        part->order[other] = axis;
    }
    toy->chunk_pixels = chunk.count;
    toy->hidden_every = one_in(random, 2) ? 0 : (size_t)random_between(random, 2, 9);
    example->storage = test_text("chunks %s, order", example->chunks);
    for (int i = 0; i < part->rank; i++)
        example->storage = test_text("%s %d", example->storage, part->order[i]);
}

static void store(const struct toy *toy)
{
    const struct source_part *part = &toy->part;
    size_t chunks = 1;
    assert(part->rank > 0);
    for (int axis = 0; axis < part->rank; axis++)
        chunks *= size_divide_up(part->extents[axis], part->chunk[axis]);
    uint16_t *pixels = test_memory(chunks * toy->chunk_pixels, sizeof *pixels);
    for (size_t i = 0; i < toy->stored.count; i++) {
        size_t place[LIMIT_DATASET_AXES] = {0}, rest = i, within = 0;
        for (int axis = part->rank - 1; axis >= 0; rest /= part->extents[axis--])
            place[axis] = rest % part->extents[axis];
        for (const int *axis = part->order; axis < part->order + part->rank; axis++)
            within = within * part->chunk[*axis] + place[*axis] % part->chunk[*axis];
        size_t number = chunk_number(part, place);
        if (!is_hidden(toy, number))
            pixels[number * toy->chunk_pixels + within] = (uint16_t)toy->stored.values[i];
    }
    write_file("toy", pixels, chunks * toy->chunk_pixels * sizeof *pixels);
}

static void chunks_in_any_order_of_axes(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct path_counts counts = {0};
    resources_prepare_for_reading();
    for (int i = 0; i < 310; i++) {
        struct example example = {0};
        choose_axes(&random, &example, i < 300 ? 21 : 90);
        struct toy toy = {.stored = dataset_random(&random, example.extents, UINT16_MAX)};
        choose_storage(&random, &example, &toy);
        store(&toy);
        toy.descriptor = open("toy", O_RDONLY | O_CLOEXEC);
        for (int selection = 0; selection < 3; selection++) {
            struct stack stack;
            toy.source = (struct source){&toy_format, strdup("toy")};
            expect_success(source_set_only_part(&toy.source, &toy.part));
            choose_selection(&random, &example, toy.stored);
            expect_success(stack_open_source(&stack, &toy.source, &example.selection));
            check_reads(&random, &example, toy.stored, &stack, &counts);
            stack_close(&stack);
            assert_int_equal(toy.places_out, 0);
        }
        close(toy.descriptor);
    }
    expect_every_path(&counts);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(chunks_in_any_order_of_axes),
};

SUITE(input_toy_format, tests, false);
