/* Arrays in memory, with any strides and alignment. */
#include <string.h>

#include "input/examples.h"
#include "io/reader.h"

struct strided {
    struct memory_array array;
    struct test_dataset stored; /* in row-major order */
    const uint8_t **addresses;  /* of each of those */
};

static struct error *open_array(struct stack *stack, const struct memory_array *array,
                                const struct selection *selection)
{
    struct input_log log = {{&(struct named_array){"frames", *array}, 1}};
    return stack_open(stack, "frames", selection, &log);
}

/* Returns the bytes that the array reaches over, of which `before` precede its first element. */
static size_t choose_strides(struct random *random, struct memory_array *array, size_t *before)
{
    int order[LIMIT_DATASET_AXES] = {0};
    bool is_permuted = one_in(random, 2), is_dense = one_in(random, 2);
    for (int i = 0; i < array->rank; i++) {
        int other = is_permuted ? random_between(random, 0, i) : i;
        order[i] = order[other];
        order[other] = i;
    }
    size_t element = pixel_size(array->type), next = element, bytes = element;
    size_t gap = one_in(random, 3) ? 1 : element;
    *before = 0;
    for (int i = array->rank - 1; i >= 0; i--) {
        int axis = order[i];
        bool is_broadcast = !is_dense && one_in(random, 6);
        bool is_reversed = !is_dense && one_in(random, 3);
        next += !is_dense && one_in(random, 3) ? gap * (size_t)random_between(random, 1, 3) : 0;
        size_t stride = is_broadcast ? 0 : next;
        size_t reach = (array->extents[axis] - 1) * stride;
        array->strides[axis] = is_reversed ? -(ptrdiff_t)stride : (ptrdiff_t)stride;
        if (array->extents[axis] == 1 && one_in(random, 2))
            array->strides[axis] = PTRDIFF_MIN;
        *before += is_reversed ? reach : 0;
        bytes += reach;
        /* A sliding window's axes overlap. */
        next += !is_dense && one_in(random, 8) ? 0 : reach;
    }
    return bytes;
}

static const uint8_t *address_of(const struct memory_array *array, size_t index)
{
    ptrdiff_t offset = 0;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        offset += (ptrdiff_t)(index % array->extents[axis]) * array->strides[axis];
        index /= array->extents[axis];
    }
    return (const uint8_t *)array->pixels + offset;
}

static struct strided choose_array(struct random *random, struct example *example)
{
    struct strided made = {.stored = dataset_make(example->extents)};
    struct memory_array *array = &made.array;
    array->type = (enum pixel_type)random_between(random, 0, PIXEL_TYPE_COUNT - 1);
    array->rank = made.stored.rank;
    for (int axis = 0; axis < array->rank; axis++)
        array->extents[axis] = made.stored.extents[axis];
    size_t before = 0, bytes = choose_strides(random, array, &before);
    size_t skew = one_in(random, 4) ? (size_t)random_between(random, 1, 7) : 0;
    uint8_t *memory = (uint8_t *)test_memory(skew + bytes, 1) + skew;
    /* Without that bit of the exponent, no float is NaN. */
    for (size_t i = 0; i < bytes; i++)
        memory[i] = random_bits(random) & 0xBF;
    array->pixels = memory + before;

    size_t size = pixel_size(array->type);
    uint8_t *dense = test_memory(made.stored.count, size);
    made.addresses = test_memory(made.stored.count, sizeof *made.addresses);
    for (size_t i = 0; i < made.stored.count; i++) {
        made.addresses[i] = address_of(array, i);
        memcpy(dense + i * size, made.addresses[i], size);
        made.stored.values[i] = pixel_load(dense, array->type, i);
    }
    example->storage = test_text("skew %zu, strides", skew);
    for (int axis = 0; axis < array->rank; axis++)
        example->storage = test_text("%s %td", example->storage, array->strides[axis]);
    return made;
}

/* There must be a view just where the pixels need no copy. Returns whether there is. */
static bool check_view(struct random *random, const struct example *example,
                       const struct strided *made, const struct stack *stack)
{
    struct box box = choose_box(random, stack);
    int frames = (int)stack->frame_count, first = random_between(random, 0, frames - 1);
    int count = one_in(random, 2) ? 1 : random_between(random, 1, frames - first);
    size_t size = shape_volume(box.shape), element = pixel_size(stack->type);
    const uint8_t *start =
        made->addresses[stored_index(example, &made->stored, box, (size_t)first, 0)];
    bool is_ready = (uintptr_t)start % element == 0;
    for (size_t i = 0; is_ready && i < (size_t)count * size; i++) {
        size_t index =
            stored_index(example, &made->stored, box, (size_t)first + i / size, i % size);
        is_ready = made->addresses[index] == start + i * element;
    }

    struct thread_pool pool;
    struct reader reader;
    thread_pool_init(&pool, 1);
    expect_success(reader_open(&reader, stack, &pool));
    const void *view = reader_view(&reader, (size_t)first, (size_t)count, box);
    reader_close(&reader);
    thread_pool_destroy(&pool);
    expect(view == (is_ready ? start : NULL), "%s %s, %s: %s view of %d frames from %d",
           example->extents, example->letters, example->storage, view ? "a wrong" : "no", count,
           first);
    return view;
}

/* Returns how many views there were. */
static int check_examples(uint64_t purpose, int count, int longest_axis)
{
    struct random random = test_random(purpose);
    struct path_counts counts = {0};
    int views = 0;
    for (int i = 0; i < count; i++) {
        struct example example = {0};
        choose_axes(&random, &example, longest_axis);
        struct strided made = choose_array(&random, &example);
        for (int selection = 0; selection < 3; selection++) {
            struct stack stack;
            choose_selection(&random, &example, made.stored);
            expect_success(open_array(&stack, &made.array, &example.selection));
            check_reads(&random, &example, made.stored, &stack, &counts);
            for (int view = 0; view < 4; view++)
                views += check_view(&random, &example, &made, &stack);
            stack_close(&stack);
        }
    }
    return views;
}

static void small_arrays_with_any_axes(void **state)
{
    (void)state;
    assert_true(check_examples(1, 600, 21) > 0);
}

/* These are copied in several blocks and tasks. */
static void large_arrays(void **state)
{
    (void)state;
    check_examples(2, 20, 90);
}

static struct error *try_opening(struct memory_array array)
{
    struct stack stack;
    struct error *error = open_array(&stack, &array, &(struct selection){0});
    stack_close(&stack);
    return error;
}

static void what_is_no_stack_is_refused_by_name(void **state)
{
    (void)state;
    expect_refusal(try_opening((struct memory_array){.rank = 0}), "frames: it is a single value");
    expect_refusal(try_opening((struct memory_array){.rank = LIMIT_DATASET_AXES + 1}),
                   "axes; the limit is");
    expect_refusal(try_opening((struct memory_array){.rank = 3, .extents = {0, 4, 4}}),
                   "frames (0x4x4 uint8)");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(small_arrays_with_any_axes),
    cmocka_unit_test(large_arrays),
    cmocka_unit_test(what_is_no_stack_is_refused_by_name),
};

SUITE(input_arrays, tests, false);
