/* Stacks whose chunks span many frames: mappings, and reads on threads of their own. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/resources.h"
#include "input/forms.h"
#include "io/chunk_map.h"
#include "io/reader.h"

enum { BATCH = 32 };

struct input {
    struct stack stack;
    struct input_log log;
    struct thread_pool pool;
    struct reader reader;
    uint8_t *pixels;
};

static void store(const char *extents, struct form form)
{
    struct random random = test_random(1);
    remove("in.h5");
    form_store("in.h5", "/frames", dataset_random(&random, extents, 255), form);
}

static void open_input(struct input *input, const char *axes, size_t batch, size_t most_bytes)
{
    *input = (struct input){0};
    expect_success(
        stack_open(&input->stack, "in.h5", &(struct selection){.axes = axes}, &input->log));
    thread_pool_init(&input->pool, 1);
    expect_success(reader_open(&input->reader, &input->stack, &input->pool));
    expect_success(reader_map_or_stage(&input->reader, batch, batch, most_bytes));
    input->pixels = test_memory(input->stack.frame_count, stack_frame_bytes(&input->stack));
}

static void close_input(struct input *input)
{
    reader_close(&input->reader);
    thread_pool_destroy(&input->pool);
    stack_close(&input->stack);
    input_log_release(&input->log);
}

static struct error *read_frames(struct input *input, size_t first, size_t count)
{
    struct frame_read read = {0};
    struct error *error = reader_start(&input->reader, &read, first, count, input->pixels);
    error = error_first(error, reader_finish(&input->reader, &read));
    frame_read_release(&read);
    return error;
}

static void a_mapping_is_used_where_it_gains(void **state)
{
    (void)state;
    resources_prepare_for_reading();
    const struct {
        const char *axes, *chunks, *filters;
        size_t batch, most_bytes;
        bool mapped;
    } cases[] = {
        {"tyx", "64x8x8", NULL, BATCH, MEBIBYTE, true},
        {"yxt", "8x8x64", NULL, BATCH, MEBIBYTE, true},
        {"yxt", NULL, NULL, BATCH, MEBIBYTE, true},
        {"tyx", "64x8x8", "gzip", BATCH, MEBIBYTE, false},
        {"tyx", "64x8x8", NULL, 2, MEBIBYTE, false},
        {"yxt", NULL, NULL, 8, MEBIBYTE, false},
        {"tyx", "64x8x8", NULL, 8, MEBIBYTE / 4, false},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        store("64x64x64", (struct form){0, cases[i].chunks, cases[i].filters});
        struct input input;
        open_input(&input, cases[i].axes, cases[i].batch, cases[i].most_bytes);
        bool mapped = input.reader.map, ordered = reader_wants_order(&input.reader);
        close_input(&input);
        expect(mapped == cases[i].mapped && ordered, "case %zu is read the wrong way", i);
    }
}

/* A cut of one byte leaves the last page readable; a longer one makes pages fault. */
static void a_file_truncated_under_its_mapping(void **state)
{
    (void)state;
    resources_prepare_for_reading();
    for (int i = 0; i < 8; i++) {
        store("64x64x64", (struct form){.chunks = i & 1 ? "8x8x64" : NULL});
        struct input input;
        open_input(&input, "yxt", BATCH, MEBIBYTE);
        assert_non_null(input.reader.map);
        if (i & 2)
            expect_success(read_frames(&input, 0, BATCH));
        size_t size = input.reader.map->file.size;
        assert_int_equal(truncate("in.h5", (off_t)(i & 4 ? size * 3 / 4 : size - 1)), 0);
        for (int attempt = 0; attempt < 2; attempt++)
            expect_failure(read_frames(&input, BATCH, BATCH), "truncated");
        close_input(&input);
    }
}

static void nothing_is_mapped_unless_the_program_allows_it(void **state)
{
    (void)state;
    file_map_allow(false);
    store("64x64x64", (struct form){0});
    struct input input;
    open_input(&input, "yxt", BATCH, MEBIBYTE);
    bool staged = input.reader.staging && !input.reader.map;
    close_input(&input);
    assert_true(staged);
}

static volatile sig_atomic_t bus_errors;

static void count_bus_error(int number)
{
    (void)number;
    bus_errors++;
}

static void another_bus_error_reaches_the_earlier_handler(void **state)
{
    (void)state;
    signal(SIGBUS, count_bus_error);
    resources_prepare_for_reading();
    raise(SIGBUS);
    assert_int_equal(bus_errors, 1);
}

static size_t resident_bytes(const struct file_map *map)
{
    FILE *maps = fopen("/proc/self/smaps", "r");
    expect(maps, "cannot read the memory map");
    const char *start = test_text("%zx-", (size_t)map->bytes);
    char line[512] = "";
    bool is_own = false, found = false;
    while (!found && fgets(line, sizeof line, maps)) {
        is_own |= strncmp(line, start, strlen(start)) == 0;
        found = is_own && strncmp(line, "Rss:", 4) == 0;
    }
    fclose(maps);
    expect(found, "the mapping is not listed");
    return strtoul(line + 4, NULL, 10) * KIBIBYTE;
}

static void mapped_pages_do_not_pile_up(void **state)
{
    (void)state;
    resources_prepare_for_reading();
    store("1536x64x64", (struct form){H5T_IEEE_F64LE, "64x8x8"});
    struct input input;
    open_input(&input, "tyx", BATCH, 64 * MEBIBYTE);
    assert_non_null(input.reader.map);
    size_t peak = 0;
    for (size_t first = 0; first < input.stack.frame_count; first += BATCH) {
        expect_success(read_frames(&input, first, BATCH));
        peak = size_max(peak, resident_bytes(&input.reader.map->file));
    }
    close_input(&input);
    assert_in_range(peak, MEBIBYTE, 24 * MEBIBYTE);
}

static void threads_of_its_own_read_the_same(void **state)
{
    (void)state;
    store("64x128x128", (struct form){H5T_IEEE_F32LE, "64x16x16", "fletcher32"});
    struct input input;
    open_input(&input, "tyx", BATCH, 0);
    size_t bytes = 3 * stack_frame_bytes(&input.stack);
    expect_success(stack_read_now(&input.stack, 5, 3, input.pixels));
    for (int threads = 1; threads <= 5; threads += 2) {
        void *pixels = memset(test_memory(bytes, 1), 0xA5, bytes);
        expect_success(stack_read_on_threads(&input.stack, 5, 3, pixels, threads));
        assert_memory_equal(pixels, input.pixels, bytes);
    }
    assert_int_equal(truncate("in.h5", 2 * MEBIBYTE), 0);
    expect_failure(stack_read_on_threads(&input.stack, 5, 3, input.pixels, 4), "truncated");
    close_input(&input);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_mapping_is_used_where_it_gains),
    cmocka_unit_test(a_file_truncated_under_its_mapping),
    cmocka_unit_test(nothing_is_mapped_unless_the_program_allows_it),
    cmocka_unit_test(another_bus_error_reaches_the_earlier_handler),
    cmocka_unit_test(mapped_pages_do_not_pile_up),
    cmocka_unit_test(threads_of_its_own_read_the_same),
};

SUITE(input_along_time, tests, false);
