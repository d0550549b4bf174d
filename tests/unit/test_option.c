#include "base/option.h"
#include "base/size.h"
#include "support/testing.h"

#define MINUS_SIGN "\xE2\x88\x92"

static const struct option_spec plain = {.name = "plain"};

static void numbers_are_finite_decimal_and_whole_texts(void **state)
{
    (void)state;
    const struct {
        const char *text;
        double value;
    } good[] = {{"3", 3}, {"+.5", 0.5}, {"-2.", -2}, {"1E-3", 1e-3}, {MINUS_SIGN "0.25", -0.25}};
    double number = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(good); i++) {
        expect_success(read_number(good[i].text, &number));
        expect_near(number, good[i].value, 0);
    }
    const char *bad[] = {"",      "-",   "1e",  "nan",   "inf",      "1e999",
                         "0x1p3", "3px", "1 2", "1.2.3", MINUS_SIGN, (MINUS_SIGN "-1")};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        expect_refusal(read_number(bad[i], &number), "not a number");
    expect_refusal(read_number("-0,5", &number), "decimal comma");
    expect_refusal(read_number(",5", &number), "decimal comma");
}

static void counts_keep_to_their_range(void **state)
{
    (void)state;
    const struct option_spec ranged = {.name = "ranged", .least = 2, .most = 10};
    size_t count = 0;
    expect_success(parse_count(&ranged, "+2", &count));
    assert_int_equal(count, 2);
    expect_success(parse_auto_count(&ranged, "010", &count));
    assert_int_equal(count, 10);
    expect_success(parse_auto_count(&ranged, "Auto", &count));
    assert_int_equal(count, 0);
    /* The last is 2^64 + 5. */
    const char *bad[] = {"", "1", "11", "-3", "2.5", "3k", "auto", "18446744073709551621"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        expect_refusal(parse_count(&ranged, bad[i], &count), "from 2 to 10");
}

static void sizes_have_binary_units(void **state)
{
    (void)state;
    const struct {
        const char *text;
        size_t bytes;
    } good[] = {{"100", 100},          {"100B", 100},       {"2k", 2048},
                {"512 MB", 1 << 29},   {"1.5GiB", 3 << 29}, {"1T", 1024 * GIBIBYTE},
                {".5G", GIBIBYTE / 2}, {"2e9", 2000000000}, {"auto", 0}};
    size_t bytes = 0;
    for (size_t i = 0; i < ARRAY_LENGTH(good); i++) {
        expect_success(parse_bytes(&plain, good[i].text, &bytes));
        assert_int_equal(bytes, good[i].bytes);
    }
    const char *bad[] = {"", "G", "0", "0.5", "-1G", "1iB", "1GG", "0x10G", "inf", "1e30", "50%"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        expect_refusal(parse_bytes(&plain, bad[i], &bytes), "not a size");
    expect_refusal(parse_bytes(&plain, "1,5G", &bytes), "decimal comma");
}

static void switches_and_choices_take_any_letter_case(void **state)
{
    (void)state;
    const char *words[] = {"True", "FALSE", "yes", "No", "ON", "off", "1", "0"};
    bool on = false;
    for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
        expect_success(parse_switch(&plain, words[i], &on));
        assert_int_equal(on, i % 2 == 0);
    }
    expect_refusal(parse_switch(&plain, "2", &on), "neither");

    const struct option_spec choice = {.name = "choice", .value_name = "red|green|blue"};
    int index = 0;
    expect_success(parse_choice(&choice, "BLUE", &index));
    assert_int_equal(index, 2);
    const char *bad[] = {"", "gre", "greens", "red|green"};
    for (size_t i = 0; i < ARRAY_LENGTH(bad); i++)
        expect_refusal(parse_choice(&choice, bad[i], &index), "red|green|blue");
}

static void none_unsets_only_a_text_that_is_optional(void **state)
{
    (void)state;
    const struct option_spec optional = {.name = "optional", .initial = "none"};
    const char *text = "";
    expect_success(parse_text(&optional, "None", &text));
    assert_null(text);
    expect_success(parse_text(&optional, "./none", &text));
    assert_string_equal(text, "./none");
    expect_success(parse_text(&plain, "none", &text));
    assert_string_equal(text, "none");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(numbers_are_finite_decimal_and_whole_texts),
    cmocka_unit_test(counts_keep_to_their_range),
    cmocka_unit_test(sizes_have_binary_units),
    cmocka_unit_test(switches_and_choices_take_any_letter_case),
    cmocka_unit_test(none_unsets_only_a_text_that_is_optional),
};
SUITE(option, tests, false);
