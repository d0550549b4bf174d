#include <stdlib.h>

#include "analysis/analysis.h"
#include "base/file.h"
#include "support/command.h"
#include "tools/tools.h"

static void the_demo_runs_every_analysis_and_replaces_its_own_files(void **state)
{
    (void)state;
    succeeded(shell("mkdir 'my demo' && cd 'my demo' && echo old >demo-spots.h5"));
    struct outcome demo = succeeded(slabcorr("demo --folder 'my demo'"));
    expect_part(demo.out, "$ slabcorr run 'my demo/match.ini'");
    expect_part(demo.out, "5000 of 5000 spots found, RMS error 0.0");
    bool has_plots = !occurrences(demo.out, "There are no plots");
    size_t count = 0;
    for (; analyses[count]; count++)
        succeeded(shell("cd 'my demo' && name=%s && ls $name.h5 $name.ini $name.result.h5 %s && "
                        "slabcorr export $name.result.h5",
                        analyses[count]->name, has_plots ? "$name.png" : ""));
    assert_int_equal(occurrences(demo.out, "Against the truth"), count);
    assert_int_equal(occurrences(demo.err, " a second) on "), count);
    expect(same_file("my demo/demo-spots.h5", "my demo/match.h5"), "the stack has one name");
    expect(same_file("my demo/demo-spots.match.h5", "my demo/match.result.h5"),
           "the result has one name");
    succeeded(shell("echo old >'my demo/flow.h5'"));
    succeeded(slabcorr("demo --folder 'my demo'"));
}

static void the_demo_spares_files_that_are_not_its_own(void **state)
{
    (void)state;
    write_text_file("flow.h5", "precious");
    struct outcome demo = slabcorr("demo --folder .");
    assert_int_equal(demo.status, STATUS_REFUSED);
    expect_part(demo.err, "flow.h5 is not from an earlier demo");
    assert_string_equal(read_file("flow.h5", NULL), "precious");
    expect(!file_exists("match.h5"), "the demo began before it refused");
}

static void a_wrong_result_fails_the_demo(void **state)
{
    (void)state;
    const struct {
        const char *analysis, *mistake;
    } cases[] = {{"match", "--template gauss:2 --peaks 25 --roi 0:128,:"},
                 {"align", "--max-shift 3"},
                 {"flow", "--pairs ab --smooth 60"},
                 {"correlogram", "--axes tyxc --distances 1,2,3,5,8,12,17"},
                 {"dynamics", "--method ddm --time-step 2"}};
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        const struct scene *scene = analysis_tools_named(cases[i].analysis)->scene;
        void *truth = NULL;
        remove("in.h5");
        assert_null(scene_generate(scene, "in.h5", &truth));
        slabcorr_succeeds("%s in.h5 %s", cases[i].analysis, cases[i].mistake);
        struct error *error = scene_check(scene, truth, "out.h5");
        expect_part(error ? error->message : "", "is faulty");
        error_free(error);
        free(truth);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_demo_runs_every_analysis_and_replaces_its_own_files),
    cmocka_unit_test(the_demo_spares_files_that_are_not_its_own),
    cmocka_unit_test(a_wrong_result_fails_the_demo),
};
SUITE(demo, tests, false);
