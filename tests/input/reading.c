#include "input/reading.h"

#include <stdio.h>
#include <string.h>

#include "config.h"

#include "base/file.h"
#include "formats/hdf5/input/inspect.h"
#include "io/reader.h"

static struct error *read_whole(const char *name, struct test_dataset *got)
{
    struct stack stack;
    struct input_log log = {0};
    struct error *error = stack_open(&stack, name, &(struct selection){0}, &log);
    if (!error) {
        void *pixels = test_memory(stack.frame_count, stack_frame_bytes(&stack));
        memset(pixels, 0xA5, stack.frame_count * stack_frame_bytes(&stack));
        error = stack_read_now(&stack, 0, stack.frame_count, pixels);
        *got = dataset_make(format_extents(stack.extents, stack.rank).text);
        for (size_t i = 0; i < got->count; i++)
            got->values[i] = pixel_load(pixels, stack.type, i);
    }
    stack_close(&stack);
    input_log_release(&log);
    return error;
}

struct error *try_reading(const char *name)
{
    struct test_dataset got;
    return read_whole(name, &got);
}

static void expect_path(const char *name, enum path_taken path)
{
    struct inspection inspection;
    expect_success(inspect_file(name, &inspection));
    const struct inspection_entry *entry = inspection.entries;
    while (strcmp(entry->path, inspection.default_path) != 0)
        entry++;
#ifndef HAVE_LIBDEFLATE
    for (size_t i = 0; i < entry->filters.count; i++)
        path = strcmp(entry->filters.names[i], "gzip") == 0 ? SLOW_PATH : path;
#endif
    const char *reason = entry->slow_reason;
    inspection_release(&inspection);
    expect((reason != NULL) == (path == SLOW_PATH), "%s takes the wrong path: %s", name,
           reason ? reason : "the fast one");
}

void expect_read(const char *name, struct test_dataset expected, enum path_taken path)
{
    struct test_dataset got = {0};
    expect_success(read_whole(name, &got));
    assert_string_equal(dataset_extents(got), dataset_extents(expected));
    for (size_t i = 0; i < got.count; i++)
        expect(got.values[i] == expected.values[i], "%s: value %zu is %g, not %g", name, i,
               got.values[i], expected.values[i]);
    expect_path(name, path);
}

void expect_form_read(struct test_dataset stack, struct form form, enum path_taken path)
{
    /* The name tells a failure's form. */
    const char *file = test_text("%s %s.h5", form.chunks ? form.chunks : "contiguous",
                                 form.filters ? form.filters : "unfiltered");
    form_store(file, "/frames", stack, form);
    expect_read(test_text("%s:/frames", file), stack, path);
    remove(file);
}

static const char *showing_pixels(const char *arguments)
{
    if (!file_exists("one.h5")) {
        struct test_dataset one = dataset_make("1x1");
        one.values[0] = 1;
        store_plain("one.h5", "/one", one);
    }
    return test_text("match --template one.h5:/one --method plain --write-map -q %s", arguments);
}

struct test_dataset pixels_analysed(const char *arguments)
{
    slabcorr_succeeds("%s", showing_pixels(arguments));
    return dataset_load("out.h5", "/match/map");
}

void expect_values(struct test_dataset got, struct test_dataset expected, double tolerance)
{
    assert_string_equal(dataset_extents(got), dataset_extents(expected));
    for (size_t i = 0; i < got.count; i++)
        expect(is_near(got.values[i], expected.values[i], tolerance), "value %zu is %g, not %g", i,
               got.values[i], expected.values[i]);
}

const char *expect_scores_of(struct test_dataset frames, const char *arguments)
{
    static const char scoring[] = "match --template gauss:1 --write-map -q";
    remove("twin.h5");
    dataset_store("twin.h5", "images", frames, H5T_NATIVE_FLOAT);
    slabcorr_succeeds("%s twin.h5", scoring);
    struct test_dataset expected = dataset_load("out.h5", "/match/map");
    const char *said = slabcorr_succeeds("%s %s", scoring, arguments).err;
    expect_values(dataset_load("out.h5", "/match/map"), expected, 2e-4);
    return said;
}

void expect_stop(int status, const char *arguments, const char *place, const char *cause)
{
    struct outcome outcome = slabcorr("%s -o stopped.h5 --overwrite", showing_pixels(arguments));
    expect(outcome.status == status, "%s: status %d: %s", arguments, outcome.status, outcome.err);
    expect_part(outcome.err, place);
    expect_part(outcome.err, cause);
    expect(!strstr(outcome.err, "HDF5-DIAG"), "%s showed HDF5's error stack", arguments);
    expect(!file_exists("stopped.h5"), "%s left a result", arguments);
}
