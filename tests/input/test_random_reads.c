/* The reader against H5Dread, on random shapes, chunks, filters, selections, boxes and teams. */
#include <stdio.h>

#include "cli/resources.h"
#include "input/encoders.h"
#include "input/examples.h"
#include "input/forms.h"

static void choose_form(struct random *random, const struct example *example, struct form *form)
{
    const hid_t types[] = {H5T_STD_U8LE,  H5T_STD_I16LE,  H5T_STD_U16LE,  H5T_STD_U16BE,
                           H5T_STD_I32BE, H5T_IEEE_F32LE, H5T_IEEE_F64BE, H5T_STD_U64LE};
    form->chunks = example->chunks;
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

static struct path_counts check_examples(uint64_t purpose, int count, int longest_axis,
                                         bool unfiltered)
{
    struct random random = test_random(purpose);
    struct path_counts counts = {0};
    resources_prepare_for_reading();
    for (int i = 0; i < count; i++) {
        struct example example = {0};
        struct form form = {0};
        choose_axes(&random, &example, longest_axis);
        choose_form(&random, &example, &form);
        form.filters = unfiltered ? NULL : form.filters;
        example.storage = test_text("chunks %s, filters %s", form.chunks ? form.chunks : "none",
                                    form.filters ? form.filters : "none");
        remove("in.h5");
        form_store("in.h5", "/frames", dataset_random(&random, example.extents, 255), form);
        struct test_dataset stored = dataset_load("in.h5", "/frames");
        for (int selection = 0; selection < 4; selection++) {
            struct stack stack;
            struct input_log log = {0};
            choose_selection(&random, &example, stored);
            expect_success(stack_open(&stack, "in.h5:/frames", &example.selection, &log));
            check_reads(&random, &example, stored, &stack, &counts);
            stack_close(&stack);
            input_log_release(&log);
        }
    }
    return counts;
}

static void small_datasets_with_any_axes(void **state)
{
    (void)state;
    struct path_counts counts = check_examples(1, 500, 27, false);
    expect_every_path(&counts);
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
