/* What make install adds to the program. The build leaves it beside the program. */
#include "analysis/analysis.h"
#include "support/command.h"

#define BUILD "\"$(dirname \"$SLABCORR\")\""

static void the_manual_renders_with_every_command_and_option(void **state)
{
    (void)state;
    if (shell("command -v groff").status != 0)
        skip();
    struct outcome groff = shell("groff -ww -man -Tascii -P-cbou " BUILD "/slabcorr.1 >page");
    assert_string_equal(succeeded(groff).err, "");
    succeeded(shell("for name in $(slabcorr --help | awk '/^  / { print $1 }'); do "
                    "grep -qx \" *$name\" page || exit 1; "
                    "for option in $(slabcorr $name --help | grep -o -e '--[a-z-]*'); do "
                    "grep -q -e $option page || exit 1; done; done"));
    assert_int_equal(occurrences(read_file("page", NULL), "--on-bad-chunk fail|skip"), 1);
    expect_part(read_file("page", NULL), "128+N");
    expect_part(read_file("page", NULL), "README.md");
}

static void the_completion_offers_commands_options_and_choices(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"cor", "correlogram\n"},
        {"de", "devices demo\n"},
        {"bench fl", "flow\n"},
        {"match in.h5 --te", "--template --template-mask\n"},
        {"align in.h5 --te", "\n"},
        {"demo --f", "--folder\n"},
        {"flow --pairs \"\"", "sequence ab first\n"},
        {"flow --method = d", "dic\n"},
        {"align --reference \"\"", "mean first previous\n"},
        {"plot --quantity hx", "hxx hxz hxy\n"},
        {"bench match --edges p", "partial\n"},
        {"run job.ini --ens", "--ensemble\n"},
        {"match --mask \"\"", "\n"},
    };
    write_text_file("job.ini", "[slabcorr]\nanalysis = flow\n");
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct outcome offers =
            shell("bash -c 'source \"$0\"; COMP_WORDS=(slabcorr %s); "
                  "COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
                  "$(complete -p slabcorr | grep -o \"_[a-z]*\"); echo \"${COMPREPLY[*]}\"' " BUILD
                  "/completion/slabcorr",
                  cases[i][0]);
        assert_string_equal(succeeded(offers).out, cases[i][1]);
    }
}

static void every_analysis_has_an_example_config_that_parses(void **state)
{
    (void)state;
    for (const struct analysis *const *analysis = analyses; *analysis; analysis++)
        succeeded(shell("cp " BUILD "/examples/%s.ini job.ini && "
                        "slabcorr run job.ini --print-config | cmp - job.ini",
                        (*analysis)->name));
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_manual_renders_with_every_command_and_option),
    cmocka_unit_test(the_completion_offers_commands_options_and_choices),
    cmocka_unit_test(every_analysis_has_an_example_config_that_parses),
};
SUITE(installed, tests, false);
