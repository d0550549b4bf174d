/* The library through its header alone. */
#include <string.h>

#include "library/slabcorr.h"
#include "support/command.h"
#include "support/datasets.h"

enum { FRAMES = 6, HEIGHT = 40, WIDTH = 52 };

static void expect_outcome_of(int line, slabcorr_error *error, int status, const char *part)
{
    int got = error ? slabcorr_error_status(error) : 0;
    const char *message = test_text("%s", error ? slabcorr_error_message(error) : "");
    slabcorr_error_free(error);
    if (got != status || !strstr(message, part))
        fail_at(__FILE__, line, "status %d and '%s', not %d and '%s'", got, message, status, part);
}
#define SUCCEEDS(call) expect_outcome_of(__LINE__, call, 0, "")
#define STOPS(call, status, part) expect_outcome_of(__LINE__, call, status, part)

/* They are also in in.h5. */
static DLTensor make_frames(void)
{
    static int64_t shape[] = {FRAMES, HEIGHT, WIDTH};
    struct random random = test_random(1);
    struct test_dataset frames = dataset_random(&random, "6x40x52", 200);
    dataset_store("in.h5", "images", frames, H5T_NATIVE_DOUBLE);
    return (DLTensor){frames.values, {kDLCPU}, 3, {kDLFloat, 64, 1}, shape};
}

static slabcorr_job *make_job(const DLTensor *frames)
{
    slabcorr_job *job = NULL;
    SUCCEEDS(slabcorr_job_new("match", &job));
    SUCCEEDS(slabcorr_job_set_array(job, "input", frames));
    SUCCEEDS(slabcorr_job_set(job, "template", "gauss:1.5"));
    SUCCEEDS(slabcorr_job_set(job, "devices", device_under_test() < 0 ? "cpu" : "0"));
    return job;
}

static void expect_same(const slabcorr_result *got, const slabcorr_result *known)
{
    size_t count = 0;
    for (const char *name; (name = slabcorr_result_name(known, count)); count++) {
        const DLTensor *a = slabcorr_result_array(got, name),
                       *b = slabcorr_result_array(known, name);
        expect(a && a->ndim == b->ndim, "%s is missing, or has other axes", name);
        assert_memory_equal(&a->dtype, &b->dtype, sizeof a->dtype);
        assert_memory_equal(a->shape, b->shape, (size_t)a->ndim * sizeof *a->shape);
        assert_memory_equal(a->data, b->data,
                            (size_t)(a->shape[0] * a->strides[0] * a->dtype.bits / 8));
    }
    assert_true(count > 3);
    assert_null(slabcorr_result_name(got, count));
}

static void an_array_gives_the_programs_result_again_and_again(void **state)
{
    (void)state;
    DLTensor frames = make_frames();
    slabcorr_succeeds("match in.h5 --template gauss:1.5");
    slabcorr_result *known = NULL;
    slabcorr_session *session = NULL;
    SUCCEEDS(slabcorr_result_open("out.h5", &known));
    SUCCEEDS(slabcorr_session_new(&session));
    for (int round = 0; round < 3; round++) {
        slabcorr_job *job = make_job(&frames);
        slabcorr_result *got = NULL;
        if (round == 2)
            SUCCEEDS(slabcorr_job_set(job, "output", "mine.h5"));
        SUCCEEDS(slabcorr_run(session, job, &got));
        slabcorr_job_free(job);
        expect_same(got, known);
        expect_part(slabcorr_result_attributes(got, NULL), "input = \\\"<input array>\\\"");
        expect_part(slabcorr_result_attributes(got, "position"), "\"units\"");
        assert_null(slabcorr_result_array(got, "shift"));
        slabcorr_result_free(got);
    }
    slabcorr_session_free(session);
    slabcorr_result_free(known);
    expect_same_results("out.h5", "mine.h5", "match");
    assert_string_equal(shell("ls").out, "in.h5\nmine.h5\nout.h5\n");
}

static void errors_are_values_that_name_their_cause(void **state)
{
    (void)state;
    DLTensor frames = make_frames(), odd = frames;
    slabcorr_job *job = NULL;
    slabcorr_result *result = NULL;
    STOPS(slabcorr_job_new("plot", &job), SLABCORR_REFUSED, "not an analysis");
    job = make_job(&frames);
    STOPS(slabcorr_job_set(job, "peeks", "3"), SLABCORR_REFUSED, "the nearest is peaks");
    STOPS(slabcorr_job_set(job, "input", "in.h5"), SLABCORR_REFUSED, "only input");
    STOPS(slabcorr_job_set_array(job, "output", &frames), SLABCORR_REFUSED, "takes no array");
    odd.dtype.code = kDLComplex;
    STOPS(slabcorr_job_set_array(job, "mask", &odd), SLABCORR_REFUSED,
          "<mask array>: it holds complex");
    odd = frames;
    odd.device.device_type = kDLVulkan;
    STOPS(slabcorr_job_set_array(job, "mask", &odd), SLABCORR_REFUSED, "neither the CPU");
    SUCCEEDS(slabcorr_job_set(job, "peaks", "many"));
    STOPS(slabcorr_run(NULL, job, &result), SLABCORR_REFUSED, "--peaks");
    STOPS(slabcorr_run(NULL, job, &result), SLABCORR_REFUSED, "runs once");
    slabcorr_job_free(job);

    job = make_job(&frames);
    STOPS(slabcorr_run(NULL, job, NULL), SLABCORR_REFUSED, "set an output");
    slabcorr_job_free(job);

    job = make_job(&frames);
    SUCCEEDS(slabcorr_job_set_array(job, "dark", &frames));
    slabcorr_job_cancel(job);
    STOPS(slabcorr_run(NULL, job, &result), SLABCORR_CANCELLED, "--dark: stopped");
    slabcorr_job_free(job);

    odd.device.device_type = kDLCUDA;
    job = make_job(&odd);
    STOPS(slabcorr_run(NULL, job, &result), SLABCORR_REFUSED, "GPU");
    slabcorr_job_free(job);
    STOPS(slabcorr_result_open("in.h5", &result), SLABCORR_REFUSED, "no result");
    assert_null(result);
}

static int stop_at_once(void *context, int pass, size_t done, size_t total)
{
    *(size_t *)context = total;
    return pass == 0 && done > 0;
}

static void a_cancelled_job_resumes_unless_an_image_has_changed(void **state)
{
    (void)state;
    DLTensor frames = make_frames(), dark = frames;
    dark.data = test_memory(HEIGHT * WIDTH, sizeof(double));
    dark.ndim = 2;
    dark.shape++;
    for (int round = 0; round < 3; round++) {
        slabcorr_job *job = make_job(&frames);
        const char *const options[][2] = {{"output", "mine.h5"},
                                          {"resume", "true"},
                                          {"batch", "1"},
                                          {"threads", "1"},
                                          {"streams", "1"}};
        for (size_t i = 0; i < ARRAY_LENGTH(options); i++)
            SUCCEEDS(slabcorr_job_set(job, options[i][0], options[i][1]));
        *(double *)dark.data = round == 1;
        SUCCEEDS(slabcorr_job_set_array(job, "dark", &dark));
        size_t total = 0;
        slabcorr_job_watch(job, round ? NULL : stop_at_once, NULL, &total);
        const int statuses[] = {SLABCORR_CANCELLED, SLABCORR_REFUSED, 0};
        const char *const parts[] = {"of 6 frames are safe", "pixels", ""};
        STOPS(slabcorr_run(NULL, job, NULL), statuses[round], parts[round]);
        assert_int_equal(total, round ? 0 : FRAMES);
        slabcorr_job_free(job);
    }
    slabcorr_succeeds("match in.h5 --template gauss:1.5");
    const double *got = dataset_load("mine.h5", "match/score").values;
    struct test_dataset known = dataset_load("out.h5", "match/score");
    for (size_t i = 0; i < known.count; i++)
        expect_near(got[i], known.values[i], 2e-4);
}

static size_t pass_through(unsigned flags, size_t count, const unsigned *values, size_t bytes,
                           size_t *room, void **buffer)
{
    (void)flags, (void)count, (void)values, (void)room, (void)buffer;
    return bytes;
}

/* As h5py would, if it shared the HDF5 library. */
static void hdf5_keeps_only_the_filters_of_its_other_users(void **state)
{
    (void)state;
    enum { LZF = 32000, ZSTD = 32015 };
    DLTensor frames = make_frames();
    slabcorr_succeeds("match in.h5 --template gauss:1.5");
    slabcorr_result *result = NULL;
    SUCCEEDS(slabcorr_result_open("out.h5", &result));
    slabcorr_result_free(result);
    H5Zregister(&(H5Z_class2_t){H5Z_CLASS_T_VERS, LZF, 1, 1, .filter = pass_through});
    slabcorr_job *job = make_job(&frames);
    SUCCEEDS(slabcorr_job_set(job, "output", "mine.h5"));
    SUCCEEDS(slabcorr_run(NULL, job, NULL));
    slabcorr_job_free(job);
    unsigned abilities = 0;
    assert_true(H5Zget_filter_info(ZSTD, &abilities) < 0);
    assert_true(H5Zget_filter_info(LZF, &abilities) >= 0);
    assert_true(abilities & H5Z_FILTER_CONFIG_ENCODE_ENABLED);
    H5Zunregister(LZF);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(an_array_gives_the_programs_result_again_and_again),
    cmocka_unit_test(errors_are_values_that_name_their_cause),
    cmocka_unit_test(a_cancelled_job_resumes_unless_an_image_has_changed),
    cmocka_unit_test(hdf5_keeps_only_the_filters_of_its_other_users),
};
SUITE(library, tests, true);
