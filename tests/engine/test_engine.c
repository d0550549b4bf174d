/* The engine with an analysis of its own, which has pairs, two passes, sums and a step on the host.
 * Its arithmetic runs where it is enqueued, so it is for the CPU only. */
#include <signal.h>
#include <string.h>

#include "engine/job.h"
#include "support/command.h"
#include "support/datasets.h"

enum { FRAMES = 41, PIXELS = 6 * 7 };
enum { OUTPUT_EXCESS, OUTPUT_STATUS, OUTPUT_PREDECESSOR, OUTPUT_TOTAL };
enum { SUM_OF_ITEMS = PIXELS, SUM_OF_CONTINUED_BATCHES, SUM_COUNT };

enum item_kind {
    ITEM_FRAME,
    ITEM_PAIR_SEQUENCE,
    ITEM_PAIR_SEPARATE,
    ITEM_PAIR_WITH_FIRST,
    ITEM_FRAME_AFTER_PREVIOUS
};

static const struct item_frames items_of[] = {{1, 1}, {1, 2}, {2, 2}, {1, 1, true}, {1, 1}};

struct probe_settings {
    enum item_kind kind;
    int stop_pass;
    size_t stop_item;    /* the run is cancelled during the batch that starts here */
    bool omits_excess;   /* in the second pass */
    bool keeps_greatest; /* in the first pass, of the pixels' sums alone */
    bool works_in_tiles;
};

static atomic_int cancel;

struct probe_plan {
    struct probe_settings settings;
    int64_t total[PIXELS]; /* of the items' last frames, after the first pass */
};

static struct error *plan_probe(const void *settings, const struct analysis_input *input,
                                struct analysis_plan *plan)
{
    (void)input;
    struct probe_plan *probe = plan->state;
    probe->settings = *(const struct probe_settings *)settings;
    plan->item = items_of[probe->settings.kind];
    plan->kind_count = 2;
    plan->kinds[0] = plan->kinds[1] =
        (struct pass_kind){.overlap = probe->settings.kind >= ITEM_PAIR_WITH_FIRST,
                           .reductions = {{"sums", SUM_COUNT}}};
    if (probe->settings.keeps_greatest)
        plan->kinds[0].reductions[0] = (struct reduction){"greatest", PIXELS, REDUCE_GREATEST};
    if (probe->settings.omits_excess)
        plan->kinds[1].omits = OUTPUT_BIT(OUTPUT_EXCESS);
    plan->outputs[OUTPUT_EXCESS] = (struct output){"excess", "1", "", PIXEL_F64};
    plan->outputs[OUTPUT_STATUS] = (struct output){"status", "1", "", PIXEL_U16, .is_status = true};
    plan->outputs[OUTPUT_PREDECESSOR] = (struct output){"predecessor", "1", "", PIXEL_F64};
    plan->outputs[OUTPUT_TOTAL] = (struct output){
        "total", "1", "", PIXEL_I64, .once = true, .axis_count = 1, .extents = {SUM_COUNT}};
    plan->output_count = OUTPUT_TOTAL + 1;

    plan->works_in_tiles = probe->settings.works_in_tiles;
    plan->carried = probe->total;
    plan->carried_bytes = sizeof probe->total;
    return NULL;
}

static struct error *open_probe(const void *state, struct workspace *workspace, void *worker)
{
    (void)workspace;
    *(const void **)worker = state;
    return NULL;
}

static struct error *enqueue_probe(void *worker, const struct batch *batch)
{
    const struct probe_plan *probe = *(const void *const *)worker;
    enum item_kind kind = probe->settings.kind;
    const uint16_t(*frames)[PIXELS] = batch->frames;
    bool keeps_greatest = probe->settings.keeps_greatest && batch->pass == 0;
    int64_t *sums = batch->reductions[0];
    if (!keeps_greatest)
        sums[SUM_OF_CONTINUED_BATCHES] += sums[SUM_OF_ITEMS] > 0;
    for (size_t i = 0; i < batch->item_count; i++) {
        size_t own = kind == ITEM_PAIR_SEPARATE ? 2 * i : i;
        const uint16_t *first = kind == ITEM_PAIR_WITH_FIRST ? batch->first_frame : frames[own];
        const uint16_t *last = frames[own + (kind != ITEM_FRAME)];
        for (int pixel = 0; pixel < PIXELS; pixel++)
            sums[pixel] =
                keeps_greatest ? int_max((int)sums[pixel], last[pixel]) : sums[pixel] + last[pixel];
        if (!keeps_greatest)
            sums[SUM_OF_ITEMS]++;
        if (batch->outputs[OUTPUT_EXCESS])
            ((double *)batch->outputs[OUTPUT_EXCESS])[i] =
                1000.0 * first[0] + last[1] - (double)probe->total[2];
        ((uint16_t *)batch->outputs[OUTPUT_STATUS])[i] = 0;
        ((double *)batch->outputs[OUTPUT_PREDECESSOR])[i] = frames[own][0];
    }
    if (batch->pass == probe->settings.stop_pass && batch->first_item == probe->settings.stop_item)
        cancel = SIGTERM;
    return NULL;
}

static struct error *finish_probe_pass(void *state, int pass, const int64_t *const *reductions,
                                       const struct result_view *result, bool *again)
{
    struct probe_plan *probe = state;
    memcpy(probe->total, reductions[0], sizeof probe->total);
    *again = pass == 0;
    return result->write(result->context, OUTPUT_TOTAL, 0, 1, reductions[0]);
}

static const struct analysis probe_analysis = {
    .name = "probe",
    .plan_bytes = sizeof(struct probe_plan),
    .worker_bytes = sizeof(void *),
    .plan = plan_probe,

    .open = open_probe,
    .enqueue = enqueue_probe,

    .finish_pass = finish_probe_pass,

};

static struct error *run_probe(struct probe_settings probe, struct run_settings settings,
                               size_t *items)
{
    settings.input = "in.h5";
    settings.output = "out.h5";
    settings.devices.cpu = true;
    struct job job = {&probe_analysis, &probe, &settings, "", .choices = "", .cancel = &cancel};
    cancel = 0;
    struct session session = {0};
    struct run_report report;
    struct error *error = engine_run(&session, &job, &report);
    session_close(&session);
    *items = report.items;
    run_report_release(&report);
    return error;
}

static struct test_dataset store_input(void)
{
    struct random random = test_random(1);
    struct test_dataset input = dataset_random(&random, "41x6x7", 999);
    dataset_store("in.h5", "images", input, H5T_NATIVE_UINT16);
    return input;
}

static void check_result(struct test_dataset input, enum item_kind kind)
{
    const size_t counts[] = {FRAMES, FRAMES - 1, FRAMES / 2, FRAMES - 1, FRAMES};
    struct test_dataset excess = dataset_load("out.h5", "/probe/excess");
    struct test_dataset index = dataset_load("out.h5", "/probe/frame_index");
    const double *total = dataset_load("out.h5", "/probe/total").values;
    const double(*frames)[PIXELS] = (const void *)input.values;
    size_t per_item = is_pair(items_of[kind]) ? 2 : 1;
    assert_int_equal(excess.count, counts[kind]);
    assert_int_equal(index.count, per_item * counts[kind]);
    double expected[PIXELS] = {0};
    for (size_t i = 0; i < excess.count; i++) {
        size_t last = (kind == ITEM_PAIR_SEPARATE ? 2 * i : i) + per_item - 1;
        size_t first = kind == ITEM_PAIR_WITH_FIRST ? 0 : last + 1 - per_item;
        expect_near(index.values[per_item * i], (double)first, 0);
        expect_near(index.values[per_item * (i + 1) - 1], (double)last, 0);
        first -= kind == ITEM_FRAME_AFTER_PREVIOUS && i > 0;
        expect_near(excess.values[i], 1000 * frames[first][0] + frames[last][1] - total[2], 0);
        for (int pixel = 0; pixel < PIXELS; pixel++)
            expected[pixel] += frames[last][pixel];
    }
    for (int pixel = 0; pixel < PIXELS; pixel++)
        expect_near(total[pixel], expected[pixel], 0);
}

static void pairs_passes_and_sums_are_right_for_any_split(void **state)
{
    (void)state;
    struct test_dataset input = store_input();
    for (enum item_kind kind = ITEM_FRAME; kind <= ITEM_FRAME_AFTER_PREVIOUS; kind++) {
        for (size_t batch = 0; batch < 5; batch++) {
            size_t items = 0;
            struct run_settings settings = {
                .overwrite = true, .batch = batch, .threads = batch + 1};
            expect_success(run_probe((struct probe_settings){kind, -1}, settings, &items));
            check_result(input, kind);
        }
    }
}

static void a_run_resumes_in_either_pass(void **state)
{
    (void)state;
    struct test_dataset input = store_input();

    struct run_settings settings = {.resume = true, .batch = 4, .threads = 1};
    size_t items = 0;
    const struct probe_settings stops[] = {
        {ITEM_PAIR_SEQUENCE, 0, 8}, {ITEM_PAIR_SEQUENCE, 0, 36}, {ITEM_PAIR_SEQUENCE, 1, 12}};
    const char *const advice[] = {"12 of 40 pairs are safe", "40 of 40 pairs are safe",
                                  "16 of 40 pairs of this pass"};
    for (size_t i = 0; i < ARRAY_LENGTH(stops); i++)
        expect_error_at(__FILE__, __LINE__, run_probe(stops[i], settings, &items),
                        STATUS_SIGNAL_BASE + SIGTERM, advice[i]);
    settings.batch = 5;
    settings.threads = 3;
    expect_success(run_probe((struct probe_settings){ITEM_PAIR_SEQUENCE, -1}, settings, &items));
    assert_int_equal(items, 24);
    check_result(input, ITEM_PAIR_SEQUENCE);
}

static void a_device_keeps_its_reductions_from_batch_to_batch(void **state)
{
    (void)state;
    store_input();
    size_t items = 0;
    expect_success(run_probe((struct probe_settings){ITEM_FRAME, -1},
                             (struct run_settings){.batch = 1, .threads = 1}, &items));
    const double *total = dataset_load("out.h5", "/probe/total").values;
    expect_near(total[SUM_OF_ITEMS], FRAMES, 0);
    assert_true(total[SUM_OF_CONTINUED_BATCHES] > 0);
}

static void an_omitted_output_keeps_what_an_earlier_pass_wrote(void **state)
{
    (void)state;
    const double(*frames)[PIXELS] = (const void *)store_input().values;
    size_t items = 0;
    expect_success(run_probe((struct probe_settings){ITEM_FRAME, -1, .omits_excess = true},
                             (struct run_settings){.batch = 4}, &items));
    const double *excess = dataset_load("out.h5", "/probe/excess").values;
    for (size_t i = 0; i < FRAMES; i++)
        expect_near(excess[i], 1000 * frames[i][0] + frames[i][1], 0);
}

/* A frame that follows an unreadable one comes with zeros. */
static void check_skipping(struct test_dataset input, const char *damage, enum item_kind kind)
{
    const double(*frames)[PIXELS] = (const void *)input.values;
    const double *total = dataset_load("out.h5", "/probe/total").values;
    const double *status = dataset_load("out.h5", "/probe/status").values;
    struct test_dataset excess = dataset_load("out.h5", "/probe/excess");
    double items = 0, sum = 0;
    for (size_t i = 0; i < excess.count; i++) {
        size_t last = i + is_pair(items_of[kind]), first = last - (kind != ITEM_FRAME && last > 0);
        bool is_lost = damage[last] == 'x' || (is_pair(items_of[kind]) && damage[first] == 'x');
        double lead = damage[first] == 'x' ? 0 : frames[first][0];
        expect_near(status[i], is_lost ? FLAG_UNREADABLE : 0, 0);
        expect_near(excess.values[i], is_lost ? NAN : 1000 * lead + frames[last][1] - total[2], 0);
        items += !is_lost;
        sum += is_lost ? 0 : frames[last][2];
    }
    expect_near(total[SUM_OF_ITEMS], items, 0);
    expect_near(total[2], sum, 0);
}

static void unreadable_items_are_in_no_batch(void **state)
{
    (void)state;
    static const enum item_kind kinds[] = {ITEM_FRAME, ITEM_PAIR_SEQUENCE,
                                           ITEM_FRAME_AFTER_PREVIOUS};
    static const char damage[] = "x..x.xx.xxxx...x.x";
    struct random random = test_random(1);
    struct test_dataset input = dataset_random(&random, "18x6x7", 999);
    dataset_store_damaged("in.h5", input, H5T_NATIVE_UINT16, damage);
    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++) {
        for (size_t batch = 1; batch <= 16; batch *= 4) {
            size_t items = 0;
            struct run_settings settings = {
                .overwrite = true, .batch = batch, .on_bad_chunk = BAD_CHUNK_IS_SKIPPED};
            expect_success(run_probe((struct probe_settings){kinds[i], -1}, settings, &items));
            check_skipping(input, damage, kinds[i]);
        }
    }
}

static void a_pair_with_the_first_frame_comes_with_its_predecessor(void **state)
{
    (void)state;
    static const char damage[] = "...x.xx...";
    struct random random = test_random(1);
    struct test_dataset input = dataset_random(&random, "10x6x7", 999);
    dataset_store_damaged("in.h5", input, H5T_NATIVE_UINT16, damage);
    for (size_t batch = 1; batch <= 9; batch *= 3) {
        size_t items = 0;
        struct run_settings settings = {
            .overwrite = true, .batch = batch, .on_bad_chunk = BAD_CHUNK_IS_SKIPPED};
        expect_success(
            run_probe((struct probe_settings){ITEM_PAIR_WITH_FIRST, -1}, settings, &items));
        const double *got = dataset_load("out.h5", "/probe/predecessor").values;
        for (size_t i = 0; damage[i + 1]; i++) {
            double predecessor = damage[i] == 'x' ? 0 : input.values[i * PIXELS];
            expect_near(got[i], damage[i + 1] == 'x' ? NAN : predecessor, 0);
        }
    }
}

static void one_pass_may_keep_the_greatest_and_the_next_add_up(void **state)
{
    (void)state;
    const double(*frames)[PIXELS] = (const void *)store_input().values;
    double greatest = 0, sum = 0;
    for (size_t i = 0; i < FRAMES; i++) {
        greatest = fmax(greatest, frames[i][2]);
        sum += frames[i][2];
    }

    size_t items = 0;
    struct probe_settings probe = {ITEM_FRAME, 0, 8, .keeps_greatest = true};
    struct run_settings settings = {.resume = true, .batch = 4, .threads = 1};
    expect_error_at(__FILE__, __LINE__, run_probe(probe, settings, &items),
                    STATUS_SIGNAL_BASE + SIGTERM, "12 of 41");
    probe.stop_pass = -1;
    settings.threads = 3;
    expect_success(run_probe(probe, settings, &items));
    expect_near(dataset_load("out.h5", "/probe/excess").values[0],
                1000 * frames[0][0] + frames[0][1] - greatest, 0);
    expect_near(dataset_load("out.h5", "/probe/total").values[2], sum, 0);
}

/* The probe reads only the first pixels of these frames. */
static void frames_may_exceed_the_memory_of_an_analysis_that_works_in_tiles(void **state)
{
    (void)state;
    struct random random = test_random(1);
    struct test_dataset input = dataset_random(&random, "2x600x600", 999);
    dataset_store("in.h5", "images", input, H5T_NATIVE_UINT16);
    size_t items = 0;
    struct probe_settings probe = {ITEM_FRAME, -1};
    struct run_settings settings = {.threads = 1, .memory = MEBIBYTE / 2};
    expect_refusal(run_probe(probe, settings, &items), "raise --memory");
    probe.works_in_tiles = true;
    expect_success(run_probe(probe, settings, &items));
    expect_near(dataset_load("out.h5", "/probe/total").values[2],
                input.values[2] + input.values[input.count / 2 + 2], 0);
}

static void a_pair_needs_two_frames(void **state)
{
    (void)state;
    dataset_store("in.h5", "images", dataset_make("1x6x7"), H5T_NATIVE_UINT16);
    size_t items = 0;
    expect_refusal(run_probe((struct probe_settings){ITEM_PAIR_SEPARATE, -1},
                             (struct run_settings){0}, &items),
                   "two frames");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(pairs_passes_and_sums_are_right_for_any_split),
    cmocka_unit_test(a_run_resumes_in_either_pass),
    cmocka_unit_test(a_device_keeps_its_reductions_from_batch_to_batch),
    cmocka_unit_test(an_omitted_output_keeps_what_an_earlier_pass_wrote),
    cmocka_unit_test(unreadable_items_are_in_no_batch),
    cmocka_unit_test(a_pair_with_the_first_frame_comes_with_its_predecessor),
    cmocka_unit_test(one_pass_may_keep_the_greatest_and_the_next_add_up),
    cmocka_unit_test(frames_may_exceed_the_memory_of_an_analysis_that_works_in_tiles),
    cmocka_unit_test(a_pair_needs_two_frames),
};
SUITE(engine, tests, false);
