#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "regression/splitting.h"
#include "support/datasets.h"

#if defined(TARGET_CLONES) && !defined(WITHOUT_CLONES)
enum { HAS_CLONES = true };

typedef const char *name_function(void);

static const char *widest(void)
{
    return "widest";
}
static const char *avx2(void)
{
    return "avx2";
}
static const char *baseline(void)
{
    return "baseline";
}

/* As GCC chooses among a function's clones. */
static name_function *choose(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512f") ? widest
           : __builtin_cpu_supports("avx2")  ? avx2
                                             : baseline;
}

static const char *chosen(void) __attribute__((ifunc("choose")));
#else
enum { HAS_CLONES = false };

static const char *chosen(void)
{
    return "baseline";
}
#endif

static void the_clone_that_runs_is_the_one_named(void **state)
{
    (void)state;
    if (!limited_clone() || shell("grep -qw avx2 /proc/cpuinfo").status)
        skip();
    assert_string_equal(chosen(), limited_clone());
}

static void every_clone_gives_the_same_bits(void **state)
{
    (void)state;
    if (!HAS_CLONES || limited_clone())
        skip();
    struct random random = test_random(1);
    struct test_dataset images = dataset_random(&random, "6x70x90", 200);
    size_t pixels = images.count / 6;
    for (size_t i = pixels; i + 1 < images.count; i++)
        images.values[i] = floor(0.6 * images.values[i - pixels] +
                                 0.3 * images.values[i - pixels + 1] + 0.1 * images.values[i]);
    dataset_store("in.h5", "images", images, H5T_NATIVE_UINT8);
    static const char *const jobs[] = {
        "match in.h5 --template disk:3 --write-map",
        "align in.h5 --write-images",
        "flow in.h5 --window 32,16",
        "flow in.h5 --method dic --window 21",
        "correlogram in.h5 --bins 16",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++) {
        expect_outcome(slabcorr("%s --devices cpu -o out.h5 --overwrite", jobs[i]), 0, "");
        expect_same_run(test_text("%s/slabcorr-avx2", getenv("SLABCORR_CLONES")), jobs[i],
                        "--devices cpu");
        expect_same_run(test_text("%s/slabcorr-baseline", getenv("SLABCORR_CLONES")), jobs[i],
                        "--devices cpu");
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_clone_that_runs_is_the_one_named),
    cmocka_unit_test(every_clone_gives_the_same_bits),
};
SUITE(clones, tests, false);
