/* However a search is shared, stopped or squeezed, its result is the same. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "device/device.h"
#include "regression/background.h"
#include "regression/particles.h"
#include "regression/splitting.h"

#define OPTIONS "--bank in.h5:/bank --rotations in.h5:/angles --write-map --false-alarms 9"
#define FAKE "\"$SLABCORR_FAKES/slabcorr\""

/* Longer than a line can be, so that the map has several parts. */
static void store_strip(size_t frames)
{
    struct particle_scene scene = particle_scene_make(2, 1, 0);
    struct random random = test_random(1);
    struct test_dataset strip = dataset_random(&random, test_text("%zux20x4300", frames), 1);
    for (size_t i = 0; i < strip.count; i++)
        strip.values[i] += scene.images.values[(i / 4300 % 20 + 2) * 64 + i % 4300 % 64];
    scene.images = strip;
    particle_scene_store(scene);
}

static double items_done(void)
{
    return json_number(read_file("stats.json", NULL), "items", 0);
}

static void devices_threads_and_batches_change_no_bit(void **state)
{
    (void)state;
    bool is_cpu = device_under_test() == DEVICE_CPU;
    const char *job = test_text("%s " OPTIONS " --whiten --stats stats.json", particle_job(2));
    store_strip(2);
    slabcorr_succeeds("%s", job);
    expect_near(items_done(), 30, 0);
    expect_same_run("slabcorr", job,
                    is_cpu ? "--devices cpu --threads 3 --batch 3" : "--devices 0,0,0 --batch 3");
    expect_near(items_done(), 30, 0);
    if (is_cpu && getenv("SLABCORR_FAKES"))
        expect_same_run(FAKE, job, "--devices 0,2,3,cpu --batch 2");
#ifdef HAVE_MPI
    expect_same_run(MPIRUN " -n 3 \"$SLABCORR\"", job,
                    is_cpu ? "--devices cpu --threads 1" : "--devices 0");
    expect_near(items_done(), 30, 0);
#endif
}

static void a_frame_gives_the_same_among_few_and_among_many(void **state)
{
    (void)state;
    static const char *const names[] = {"map",      "map_rotation", "score",     "significance",
                                        "position", "amplitude",    "histogram", "cut"};
    struct particle_scene scene = particle_scene_make(2, 64, 0.5);
    scene.images.values[scene.images.count - 700] = NAN;
    memset(scene.images.values + 62 * 24 * 64, 0, 24 * 64 * sizeof(double));
    particle_scene_store(scene);
    for (int whitens = 0; whitens < 2; whitens++) {
        const char *job = test_text("%s " OPTIONS " --whiten=%d", particle_job(2), whitens);
        succeeded(slabcorr("%s -o many.h5 --overwrite", job));
        slabcorr_succeeds("%s --frames 61:", job);
        for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
            struct test_dataset few = dataset_load("out.h5", test_text("/match/%s", names[i]));
            struct test_dataset many = dataset_load("many.h5", test_text("/match/%s", names[i]));
            /* A GPU chooses the winners of many frames itself, and its last digit may differ. */
            for (size_t k = 0; k < few.count; k++)
                expect_near(many.values[many.count - few.count + k], few.values[k],
                            2e-7 * fabs(few.values[k]));
        }
        assert_memory_equal(match_values("status"), ((double[]){0, 2, 0}), 3 * sizeof(double));
        expect_near(match_values("count")[1], 0, 0);
    }
}

static void an_unreadable_frame_has_no_winners(void **state)
{
    (void)state;
    for (size_t frames = 3; frames <= 66; frames += 63) {
        struct particle_scene scene = particle_scene_make(2, frames, 0.1);
        particle_scene_store(scene);
        remove("damaged.h5");
        dataset_store_damaged("damaged.h5", scene.images, H5T_NATIVE_FLOAT,
                              test_text(".x%0*d", (int)frames - 2, 0));
        struct outcome run =
            slabcorr_succeeds("match damaged.h5 --template in.h5:/template --rotations "
                              "in.h5:/angles --peaks 1 --write-map --on-bad-chunk skip");
        expect_part(run.err, "Unreadable frames, skipped and flagged in status: 1.");
        assert_memory_equal(match_values("template"), ((double[]){0, -1, 0}), 3 * sizeof(double));
        assert_memory_equal(match_values("status"), ((double[]){0, 1, 0}), 3 * sizeof(double));
        expect_near(match_values("map_rotation")[9 * 49], -1, 0);
        expect_near(match_values("map")[9 * 49], NAN, 0);
    }
}

static void a_search_resumes_inside_a_frame(void **state)
{
    (void)state;
    if (device_under_test() != DEVICE_CPU || !getenv("SLABCORR_FAKES"))
        skip();
    const char *job = test_text("%s " OPTIONS " --stats stats.json", particle_job(2));
    store_strip(2);
    slabcorr_succeeds("%s", job);
    size_t done = 0;
    for (int stop = 0; stop < 2; stop++) {
        pid_t child = background_start("env FAKE_CUDA_MICROSECONDS=400000 " FAKE
                                       " %s -o split.h5 --resume --devices 0 --batch 1",
                                       job);
        done = background_await_checkpoint(child, "split.h5.partial", done);
        kill(child, stop ? SIGTERM : SIGKILL);
        expect_outcome(background_finish(child), 128 + (stop ? SIGTERM : SIGKILL),
                       stop ? "of 30 orientations are safe" : "");
    }
    expect_part(expect_same_run("slabcorr", job, "--devices cpu --resume").err, "Resumed after");
    assert_true(items_done() > 0 && items_done() < 30);
}

static void a_frame_larger_than_the_memory_is_searched_in_parts(void **state)
{
    (void)state;
    store_strip(1);
    const char *job =
        test_text("%s " OPTIONS " --whiten --stats stats.json --threads 1", particle_job(2));
    slabcorr_succeeds("%s --memory 1G", job);
    const char *devices = device_under_test() == DEVICE_CPU ? "cpu" : "0";
    struct outcome refused =
        shell("slabcorr %s --devices %s --memory 100K -o none.h5", job, devices);
    expect_outcome(refused, STATUS_REFUSED, "raise --memory");
    /* The least that it asks for has no room for the frame. */
    double least = strtod(strstr(refused.err, " needs ") + strlen(" needs "), NULL);
    expect_same_run("slabcorr", job,
                    test_text("--devices %s --memory %.2fM", devices, least + 0.1));
    expect_near(json_number(read_file("stats.json", NULL), "bytes_copied_in", 0), 0, 0);
}

static void bench_counts_orientations(void **state)
{
    (void)state;
    store_strip(1);
    struct outcome bench = succeeded(slabcorr("bench %s " OPTIONS " -o out.h5", particle_job(2)));
    assert_true(json_number(bench.out, "resident", 0) > 0 &&
                json_number(bench.out, "streamed", 0) > 0);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(devices_threads_and_batches_change_no_bit),
    cmocka_unit_test(a_frame_gives_the_same_among_few_and_among_many),
    cmocka_unit_test(an_unreadable_frame_has_no_winners),
    cmocka_unit_test(a_search_resumes_inside_a_frame),
    cmocka_unit_test(a_frame_larger_than_the_memory_is_searched_in_parts),
    cmocka_unit_test(bench_counts_orientations),
};
SUITE(search_runs, tests, true);
