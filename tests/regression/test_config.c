/* Config files. --print-config shows what was understood, so most tests need no input. */
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/limits.h"
#include "support/command.h"
#include "support/datasets.h"

#define JOB                                                                                        \
    "[slabcorr]\nanalysis = match\ninput = in.h5:/data\n\n"                                        \
    "[match]\ntemplate = gauss:1.5\nmin-distance = 3\nthreshold = 0.25\n"

static const char *output_of(struct outcome outcome)
{
    return succeeded(outcome).out;
}

static const char *understood(const char *arguments)
{
    return output_of(shell("slabcorr %s --print-config", arguments));
}

static const char *understood_text(const char *text)
{
    write_text_file("job.ini", text);
    return understood("run job.ini");
}

static void expect_line(const char *config, const char *line)
{
    expect_part(config, test_text("\n%s\n", line));
}

static const char *working_folder(void)
{
    char *folder = realpath(".", NULL);
    expect(folder, "there is no working folder");
    const char *kept = test_text("%s", folder);
    free(folder);
    return kept;
}

/* Whether it is quoted depends on the scratch folder's name. */
static void expect_path(const char *config, const char *key, const char *path)
{
    const char *whole = test_text("%s/%s", working_folder(), path);
    if (!strstr(config, test_text("\n%s = \"%s\"\n", key, whole)))
        expect_line(config, test_text("%s = %s", key, whole));
}

static const char *replace_all(const char *text, const char *old, const char *new)
{
    expect_part(text, old);
    const char *result = "";
    for (const char *found; (found = strstr(text, old)); text = found + strlen(old))
        result = test_text("%s%.*s%s", result, (int)(found - text), text, new);
    return test_text("%s%s", result, text);
}

static void store_stack(const char *file)
{
    struct random random = test_random(0);
    dataset_store(file, "/data", dataset_random(&random, "3x24x28", 1000), H5T_NATIVE_UINT16);
}

static void a_config_runs_as_its_command_line_does(void **state)
{
    (void)state;
    store_stack("in.h5");
    write_text_file("job.ini", JOB);
    slabcorr_succeeds("match in.h5 --template gauss:1.5 --min-distance 3 --threshold 0.25");
    output_of(slabcorr("run job.ini"));
    expect_same_results("out.h5", "in.match.h5", "/match");
    output_of(slabcorr("match --config job.ini -o named.h5"));
    expect_same_results("out.h5", "named.h5", "/match");
}

static void the_way_it_is_typed_makes_no_difference(void **state)
{
    (void)state;
    const char *expected = understood_text(JOB);
    expect_line(expected, "threshold = 0.25");
    const char *const changes[][2] = {
        {"\n", "\r\n"},
        {"\n", "\r"},
        {"\n", " \t\n    "},
        {"\n", "  # a = b: \"c\n"},
        {"\n", "\t; it's so\n"},
        {"\n", "\n# peaks = 1\n  ; peaks = 2\n"},
        {"0.25\n", "0.25"},
        {"0.25\n", "0.25\n\x1A"},
        {" = ", "="},
        {" = ", ": "},
        {" = ", "\xC2\xA0=\xC2\xA0"},
        {"[slabcorr]", "\xEF\xBB\xBF[slabcorr]"},
        {"[slabcorr]\n", ""},
        {"[match]\n", ""},
        {"[match]", "[ Match ]"},
        {"analysis = match\n", ""},
        {"analysis = match", "analysis ="},
        {"analysis = match", "ANALYSIS = Match"},
        {"min-distance", "Min_Distance"},
        {"min-distance", "min distance"},
        {"min-distance", "--min-distance"},
        {"gauss:1.5", "\"gauss:1.5\" # quoted"},
        {"gauss:1.5", "'gauss:1.5'"},
        {"0.25", "\xE2\x80\x9C"
                 "0.25\xE2\x80\x9D"},
        {"0.25\n", "0.25\npeaks =\nmask = ; none yet\n"},
        {"0.25\n", test_text("0.25 # %05000d\n", 0)},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(changes); i++) {
        const char *text = replace_all(JOB, changes[i][0], changes[i][1]);
        expect(strcmp(understood_text(text), expected) == 0, "misread: %s", text);
    }
}

static void utf_16_and_32_are_read(void **state)
{
    (void)state;
    const char *expected = understood_text(JOB "mask = caf\xC3\xA9.h5\n");
    /* A Latin-1 byte is its own code point. */
    const char *latin = replace_all(JOB "mask = caf\xE9.h5\n", "\n", "\r\n");
    for (int form = 0; form < 6; form++) {
        size_t width = form < 4 ? 2 : 4, marks = form >= 2, count = marks + strlen(latin);
        bool big_endian = form % 2;
        uint8_t *bytes = test_memory(count, width);
        for (size_t i = 0; i < count; i++) {
            unsigned code = i < marks ? 0xFEFF : (unsigned char)latin[i - marks];
            for (size_t byte = 0; byte < width; byte++)
                bytes[i * width + (big_endian ? width - 1 - byte : byte)] = code >> 8 * byte;
        }
        write_file("job.ini", bytes, count * width);
        assert_string_equal(understood("run job.ini"), expected);
    }
}

static void the_command_line_wins_wherever_it_stands(void **state)
{
    (void)state;
    write_text_file("job.ini", JOB "write-map = Yes\n");
    const char *lines[] = {"run job.ini other.h5 --threshold none --write-map=false",
                           "match --threshold none --config job.ini --write-map=false other.h5"};
    for (size_t i = 0; i < ARRAY_LENGTH(lines); i++) {
        const char *config = understood(lines[i]);
        expect_path(config, "input", "other.h5");
        expect_line(config, "threshold = none");
        expect_line(config, "write-map = false");
        expect_line(config, "min-distance = 3");
        expect_line(config, "peaks = 10");
    }
}

static void relative_paths_start_at_the_config_s_folder(void **state)
{
    (void)state;
    output_of(shell("mkdir jobs"));
    store_stack("jobs/in.h5");
    write_text_file("jobs/job.ini", JOB "output = ./found.h5\nmask = none\n");
    output_of(slabcorr("run jobs/job.ini --stats stats.json"));
    expect(file_exists("jobs/found.h5") && file_exists("stats.json"), "a file is misplaced");

    write_text_file("jobs/job.ini", "template = ../t.h5:/t\nmask = /masks/m.h5\ndark = ~/d.h5\n");
    const char *config =
        output_of(shell("HOME=/home/ada slabcorr match --config jobs/job.ini --print-config"));
    expect_path(config, "template", "jobs/../t.h5:/t");
    expect_line(config, "mask = /masks/m.h5");
    expect_line(config, "dark = /home/ada/d.h5");
}

static void a_piped_config_s_paths_start_at_the_working_folder(void **state)
{
    (void)state;
    const char *expected = understood_text(JOB);
    const char *streams[] = {"/dev/stdin", "/dev/fd/0"};
    for (size_t i = 0; i < ARRAY_LENGTH(streams); i++)
        assert_string_equal(
            output_of(shell("cat job.ini | slabcorr run %s --print-config", streams[i])), expected);
}

static void a_mistake_is_refused_with_its_line(void **state)
{
    (void)state;
    store_stack("in.h5");
    const char *const cases[][2] = {
        {"paeks = 3", "line 9: match has no key 'paeks'; the nearest is 'peaks'"},
        {"analyses = match", "the nearest is 'analysis'"},
        {"Threshold = 0.5", "line 9: 'threshold' was already given on line 8"},
        {"input = other.h5", "other.h5"},
        {"analysis = match", "line 9: 'analysis' was already given on line 2"},
        {"method = phase:0,5", "line 9: method: '0,5' has a decimal comma"},
        {"memory = 1,5G", "line 9: memory: '1,5G' has a decimal comma"},
        {"peaks = many", "line 9: peaks: 'many'"},
        {"peaks = 3#4", "line 9: peaks: '3#4'"},
        {"write-map", "line 9: expected KEY = VALUE"},
        {"peaks # default: 5", "line 9: expected KEY = VALUE"},
        {"mask = \"m.h5", "line 9: the quote is not closed"},
        {"mask = \"m 1.h5\":/m", "line 9: there is text after the closing quote"},
        {"config = other.ini", "line 9: --config is for the command line only"},
        {"[match", "line 9: expected"},
        {"[match] peaks = 3", "line 9: there is text after the section's name"},
        {"[mach]\npeaks = 3", "line 10: it is in [mach]"},
        {test_text("%05000d = 3", 0), "line 9: expected KEY = VALUE"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        write_text_file("job.ini", replace_all(test_text(JOB "%s\n", cases[i][0]), "\n", "\r\n"));
        slabcorr_refuses(cases[i][1], "run job.ini");
    }
    write_text_file("job.ini", replace_all(JOB, "0.25", "0,25"));
    slabcorr_refuses("job.ini, line 8: threshold: '0,25' has a decimal comma", "run job.ini");
}

static void what_is_no_config_is_refused(void **state)
{
    (void)state;
    store_stack("in.h5");
    write_text_file("empty.ini", "");
    write_text_file("other.ini", "analysis = sharpen\n");
    write_file("binary.ini", "peaks = 3\0\1\2", 12);
    write_text_file("large.ini", test_text("#%0*d", LIMIT_CONFIG_BYTES, 0));
    write_text_file("job.ini", JOB);
    slabcorr_refuses("absent.ini", "run absent.ini");
    slabcorr_refuses("cannot read", "run .");
    slabcorr_refuses("an HDF5 file", "run in.h5");
    slabcorr_refuses("does not say what to run", "run empty.ini");
    slabcorr_refuses("line 1: 'sharpen' is not an analysis", "run other.ini");
    slabcorr_refuses("not a text file", "run binary.ini");
    slabcorr_refuses("at most", "run large.ini");
    slabcorr_refuses("one config", "run job.ini --config job.ini");
}

static void no_output_replaces_the_config(void **state)
{
    (void)state;
    store_stack("in.h5");
    write_text_file("job.ini", JOB);
    slabcorr_refuses("--stats: ./job.ini is the config itself", "run job.ini --stats ./job.ini");
    expect_part(slabcorr("match --config job.ini -o job.ini --overwrite").err, "the config itself");
    assert_string_equal(read_file("job.ini", NULL), JOB);
}

static void a_printed_config_reads_back_with_awkward_paths(void **state)
{
    (void)state;
    output_of(shell("mkdir elsewhere"));
    const char *names[] = {"run #3 ; b.h5",    " \"q\" 'r'.h5 ",           "a=b:[c]\\%d.h5",
                           "latin \xE9\tt.h5", "\xE2\x80\x9C\xC2\xA0#.h5", test_text("%0240d", 0)};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        store_stack(names[i]);
        write_text_file("name", names[i]);
        const char *printed = understood("match \"$(cat name):/data\" --template disk:2 --peaks 4");
        write_text_file("elsewhere/job.ini", printed);
        assert_string_equal(understood("run elsewhere/job.ini"), printed);
        slabcorr_succeeds("run elsewhere/job.ini");
        assert_string_equal(dataset_extents(dataset_load("out.h5", "/match/score")), "3x4");
    }
    struct outcome outcome =
        shell("mkdir 'a\nb' && cd 'a\nb' && slabcorr match in.h5 --print-config");
    assert_int_equal(outcome.status, STATUS_REFUSED);
    expect_part(outcome.err, "line break");
}

static void a_blank_config_is_commented_and_ready_to_fill_in(void **state)
{
    (void)state;
    const char *blank = understood("match");
    expect_part(blank, "# The most peaks to keep in each frame\n# K\npeaks = 10\n");
    expect_line(blank, "template =");
    assert_string_equal(understood_text(blank), blank);
    slabcorr_refuses("needs --template", "run job.ini");
}

static void the_example_finds_spots(void **state)
{
    (void)state;
    if (!getenv("SLABCORR_SOURCE"))
        skip();
    struct test_dataset frame = dataset_make("40x40");
    add_spot(frame.values, (struct shape){{1, 40, 40}}, (double[]){0, 15, 22}, 2, 200);
    dataset_store("in.h5", "/data", frame, H5T_NATIVE_UINT16);
    slabcorr_succeeds("run \"$SLABCORR_SOURCE/data/match.ini\" in.h5");
    expect_near(dataset_load("out.h5", "/match/count").values[0], 1, 0);
    const double *position = dataset_load("out.h5", "/match/position").values;
    expect_near(position[0], 15, 0.01);
    expect_near(position[1], 22, 0.01);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_config_runs_as_its_command_line_does),
    cmocka_unit_test(the_way_it_is_typed_makes_no_difference),
    cmocka_unit_test(utf_16_and_32_are_read),
    cmocka_unit_test(the_command_line_wins_wherever_it_stands),
    cmocka_unit_test(relative_paths_start_at_the_config_s_folder),
    cmocka_unit_test(a_piped_config_s_paths_start_at_the_working_folder),
    cmocka_unit_test(a_mistake_is_refused_with_its_line),
    cmocka_unit_test(what_is_no_config_is_refused),
    cmocka_unit_test(no_output_replaces_the_config),
    cmocka_unit_test(a_printed_config_reads_back_with_awkward_paths),
    cmocka_unit_test(a_blank_config_is_commented_and_ready_to_fill_in),
    cmocka_unit_test(the_example_finds_spots),
};
SUITE(config, tests, false);
