/* What the program says and returns, whatever the analysis finds. */
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "config.h"
#include "support/command.h"
#include "support/datasets.h"

#define MATCH "match in.h5 --template gauss:1"

static void store_stack(const char *file)
{
    struct random random = test_random(0);
    dataset_store(file, "/data", dataset_random(&random, "6x24x28", 1000), H5T_NATIVE_UINT16);
}

/* The arguments go as they are, with nothing added, and the folder must stay as it was. */
static void expect_refused(const char *arguments, const char *cause)
{
    const char *before = shell("ls").out;
    struct outcome outcome = shell("slabcorr %s", arguments);
    expect(outcome.status == STATUS_REFUSED, "%s: status %d", arguments, outcome.status);
    expect_part(outcome.err, cause);
    expect(starts_with(outcome.err, "slabcorr: ") && !outcome.err[strcspn(outcome.err, "\n") + 1],
           "%s: not one line: %s", arguments, outcome.err);
    assert_string_equal(outcome.out, "");
    assert_string_equal(shell("ls").out, before);
}

static void expect_narrow(const char *text)
{
    for (; *text; text += strcspn(text, "\n") + 1)
        expect(strcspn(text, "\n") <= 80, "over 80 columns: %s", text);
}

static void every_listed_command_has_help(void **state)
{
    (void)state;
    const char *overview = succeeded(shell("slabcorr --help")).out;
    assert_string_equal(shell("slabcorr help").out, overview);
    assert_string_equal(shell("slabcorr -h").out, overview);
    const char *known[] = {"match", "run", "bench", "inspect", "demo"};
    for (size_t i = 0; i < ARRAY_LENGTH(known); i++)
        expect_part(overview, test_text("\n  %s ", known[i]));
    for (const char *line = overview; (line = strstr(line, "\n  "));) {
        line += 3;
        if (*line == ' ')
            continue;
        const char *name = test_text("%.*s", (int)strcspn(line, " "), line);
        struct outcome help = succeeded(shell("slabcorr %s --help", name));
        expect(starts_with(help.out, test_text("Usage: slabcorr %s", name)), "%s", help.out);
        expect_narrow(help.out);
        assert_string_equal(help.err, "");
        assert_string_equal(shell("slabcorr help %s", name).out, help.out);
    }
}

static void help_gives_defaults_and_wins_over_mistakes(void **state)
{
    (void)state;
    const char *help = succeeded(shell("slabcorr match absent.h5 --nonsense -h")).out;
    expect_part(help, "--peaks K  (default: 10)");
    expect_part(help, "gauss:SIGMA  (required)");
    expect_part(help, "-q, --quiet\n");
    expect_part(help, "Example\n  slabcorr match ");
}

static void the_version_is_printed(void **state)
{
    (void)state;
    expect_part(succeeded(shell("slabcorr --version")).out, "slabcorr " PACKAGE_VERSION "\n");
    assert_int_equal(shell("slabcorr --version >/dev/full").status, STATUS_FAILED);
}

static void incomplete_commands_are_refused(void **state)
{
    (void)state;
    store_stack("in.h5");
    write_text_file("notes.txt", "Not an HDF5 file, though long enough to hold a signature.\n");
    const char *const cases[][2] = {
        {"", "a command is needed"},
        {"mtach", "the nearest is match"},
        {"transmogrify", "--help lists them"},
        {"match in.h5", "needs --template"},
        {"match --template disk:3", "needs its INPUT"},
        {"match '' --template disk:3", "empty"},
        {"match absent.h5 --template disk:3", "absent.h5"},
        {"match notes.txt --template disk:3", "notes.txt"},
        {"match in.h5:/absent --template disk:3", "/absent"},
        {"match 'two\nlines.h5' --template disk:3", "line break"},
        {"run", "JOB.ini"},
        {"bench", "ANALYSIS"},
        {"bench in.h5", "not an analysis"},
        {"demo extra", "too many"},
        {"demo --devices gpu7", "--devices: 'gpu7'"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        expect_refused(cases[i][0], cases[i][1]);
}

static void bad_options_are_refused(void **state)
{
    (void)state;
    store_stack("in.h5");
    const char *const cases[][2] = {
        {"--treshold 1", "the nearest is --threshold"},
        {"--min_distance=2", "the nearest is --min-distance"},
        {"--map", "the nearest is --write-map"},
        {"--frobnicate", "no option --frobnicate; see --help"},
        {"-overwrite", "the nearest is --overwrite"},
        {"-overwite", "the nearest is --overwrite"},
        {"-qz", "no option -qz"},
        {"\xE2\x80\x93peaks 3", "typeset dash"},
        {"--peaks", "--peaks needs a value"},
        {"--peaks --quiet", "--peaks needs a value"},
        {"-o -q", "--output needs a value"},
        {"--peaks=", "empty"},
        {"--write-map false", "--write-map=false"},
        {"--write-map=maybe", "neither true nor false"},
        {"in.h5", "--each"},
        {"--input in.h5", "--each"},
        {"--config a.ini --config b.ini", "only one"},
        {"--peaks 0", "--peaks: '0'"},
        {"--peaks '3\033[2J'", "'3\\x1b[2J'"},
        {"--min-distance -1", "--min-distance: '-1'"},
        {"--threshold 0,5", "decimal comma"},
        {"--threshold nan", "--threshold: 'nan'"},
        {"--method ncc", "zncc|plain|phase:POWER"},
        {"--method phase:1.5", "from 0 to 1"},
        {"--edges wrap", "whole|partial"},
        {"--template disk:0", "above 0"},
        {"--template gauss:1e30", "fit a frame"},
        {"--memory lots", "--memory: 'lots'"},
        {"--stats absent/stats.json", "--stats"},
        {"--stats both.json --trace ./both.json", "both name"},
        {"-o absent/out.h5", "absent"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        expect_refused(test_text(MATCH " --devices cpu %s", cases[i][0]), cases[i][1]);
}

static void options_have_several_spellings(void **state)
{
    (void)state;
    store_stack("in.h5");
    succeeded(slabcorr(MATCH " --peaks 3 --threshold -0.5 -o first.h5"));
    succeeded(slabcorr("match --peaks=9 -osecond.h5 --template=GAUSS:1.0 --peaks=3 in.h5 "
                       "--threshold \xE2\x88\x92.5 --method ZNCC --write-map=no"));
    expect_same_results("first.h5", "second.h5", "/match");
    assert_string_equal(dataset_extents(dataset_load("second.h5", "/match/score")), "6x3");
}

static void the_result_is_named_after_the_input_in_the_working_folder(void **state)
{
    (void)state;
    succeeded(shell("mkdir raw"));
    const char *const cases[][3] = {
        {"raw/scan.h5", ":/data", "scan.match.h5"},
        {"raw/day.2.nxs", "", "day.2.match.h5"},
        {"raw/bare", "", "bare.match.h5"},
        {"12:30:05.h5", ":/data", "12:30:05.match.h5"},
        {"a b #1;$x*%s.h5", "", "a b #1;$x*%s.match.h5"},
        {"caf\xC3\xA9 \xE9.h5", "", "caf\xC3\xA9 \xE9.match.h5"},
        {"--help", "", "--help.match.h5"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        store_stack(cases[i][0]);
        succeeded(shell("slabcorr match --template gauss:1 --devices cpu -- '%s%s'", cases[i][0],
                        cases[i][1]));
        assert_string_equal(dataset_extents(dataset_load(cases[i][2], "/match/count")), "6");
    }
}

static void the_recorded_command_can_be_pasted_into_a_shell(void **state)
{
    (void)state;
    store_stack("it's $HOME.h5");
    slabcorr_succeeds("match \"it's \\$HOME.h5\" --template gauss:1");
    const char *command = attribute_text("out.h5", "/match", "command");
    succeeded(shell("mv out.h5 first.h5 && %s", command));
    expect_same_results("first.h5", "out.h5", "/match");
}

static void a_run_ends_on_a_summary_unless_it_is_quiet(void **state)
{
    (void)state;
    store_stack("in.h5");
    struct outcome outcome = slabcorr_succeeds(MATCH " --peaks 2");
    assert_string_equal(outcome.out, "");
    expect_part(outcome.err, "match: 6 frames in ");
    expect_part(outcome.err, "Found 12 peaks, 2.0 a frame. Frames that reached --peaks 2: 6.");
    expect_part(outcome.err, "out.h5:/match");
    expect_part(slabcorr_succeeds(MATCH " --threshold 0.99").err, "Frames with none: 6.");

    outcome = slabcorr_succeeds(MATCH " -q");
    assert_string_equal(outcome.out, "");
    assert_string_equal(outcome.err, "");
    slabcorr_refuses("does not fit", MATCH " --quiet --template disk:50");
}

static void bench_prints_one_line_of_json(void **state)
{
    (void)state;
    /* It works through more bytes than the cache holds, which wide pixels make soonest. */
    struct random random = test_random(0);
    dataset_store("in.h5", "/data", dataset_random(&random, "4x200x200", 1000), H5T_NATIVE_DOUBLE);
    const char *json = slabcorr_succeeds("bench " MATCH).out;
    expect(json[0] == '{' && strchr(json, '\n') && strcmp(strchr(json, '\n') - 1, "}\n") == 0,
           "not one object on one line: %s", json);
    const char *keys[] = {"resident", "streamed"};
    for (size_t i = 0; i < ARRAY_LENGTH(keys); i++) {
        double rate = json_number(json, keys[i], 0);
        expect(isfinite(rate) && rate > 0, "%s is no rate: %s", keys[i], json);
    }
}

static void stats_count_the_items_and_time_the_stages(void **state)
{
    (void)state;
    store_stack("in.h5");
    slabcorr_succeeds(MATCH " --frames 1:5 --stats stats.json");
    const char *json = read_file("stats.json", NULL);
    expect_near(json_number(json, "items", 0), 4, 0);
    expect(json_number(json, "startup_seconds", 0) <= json_number(json, "seconds", 0), "%s", json);
    const char *stages[] = {"read", "kernels", "write"};
    for (size_t i = 0; i < ARRAY_LENGTH(stages); i++)
        expect(json_number(json, stages[i], 0) >= 0, "%s", json);
    expect_part(json, "\"devices\": [");
    expect_part(json, "\"name\": \"CPU");
    expect_near(json_number(strstr(json, "\"devices\""), "items", 0), 4, 0);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_listed_command_has_help),
    cmocka_unit_test(help_gives_defaults_and_wins_over_mistakes),
    cmocka_unit_test(the_version_is_printed),
    cmocka_unit_test(incomplete_commands_are_refused),
    cmocka_unit_test(bad_options_are_refused),
    cmocka_unit_test(options_have_several_spellings),
    cmocka_unit_test(the_result_is_named_after_the_input_in_the_working_folder),
    cmocka_unit_test(the_recorded_command_can_be_pasted_into_a_shell),
    cmocka_unit_test(a_run_ends_on_a_summary_unless_it_is_quiet),
    cmocka_unit_test(bench_prints_one_line_of_json),
    cmocka_unit_test(stats_count_the_items_and_time_the_stages),
};
SUITE(command_line, tests, false);
