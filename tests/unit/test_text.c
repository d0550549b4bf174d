#include <string.h>

#include "base/text.h"
#include "support/testing.h"

static const char *written_by(void (*write)(FILE *, const char *), const char *text)
{
    enum { ROOM = 256 };
    char *written = test_memory(ROOM, 1);
    FILE *stream = fmemopen(written, ROOM, "w");
    expect(stream, "cannot open a stream");
    write(stream, text);
    fclose(stream);
    return written;
}

static void quantities_take_a_fitting_unit(void **state)
{
    (void)state;
    assert_string_equal(format_bytes(0).text, "0 bytes");
    assert_string_equal(format_bytes(1).text, "1 byte");
    assert_string_equal(format_bytes(1023).text, "1023 bytes");
    assert_string_equal(format_bytes(1536).text, "1.5 KiB");
    assert_string_equal(format_bytes(300 * GIBIBYTE).text, "300 GiB");
    assert_string_equal(format_bytes(SIZE_MAX).text, "over 16.0 EiB");
    assert_string_equal(format_duration(0.256).text, "0.26 s");
    assert_string_equal(format_duration(42.4).text, "42 s");
    assert_string_equal(format_duration(59.6).text, "1 min 00 s");
    assert_string_equal(format_duration(3599.6).text, "1 h 00 min");
    assert_string_equal(format_duration(100 * 3600 + 5 * 60).text, "100 h 05 min");
    assert_string_equal(format_rate(0.12345).text, "0.123");
    assert_string_equal(format_rate(1234567.8).text, "1234568");
}

static void shapes_show_their_own_axes_and_never_overflow(void **state)
{
    (void)state;
    assert_string_equal(format_shape((struct shape){{1, 20, 30}}, 2).text, "20x30");
    assert_string_equal(format_shape((struct shape){{1, 20, 30}}, 3).text, "1x20x30");
    size_t extents[32];
    for (size_t i = 0; i < ARRAY_LENGTH(extents); i++)
        extents[i] = SIZE_MAX;
    struct short_text cut = format_extents(extents, ARRAY_LENGTH(extents));
    assert_int_equal(strlen(cut.text), sizeof cut.text - 1);
}

static void malformed_utf_8_has_no_length(void **state)
{
    (void)state;
    const char *valid[] = {"a", "\xC3\xA9", "\xE2\x82\xAC", "\xF4\x8F\xBF\xBF"};
    for (size_t i = 0; i < ARRAY_LENGTH(valid); i++)
        assert_int_equal(utf8_length(valid[i]), i + 1);
    const char *malformed[] = {"\x80",         "\xC3",         "\xE2\x82z",       "\xC0\xAF",
                               "\xE0\x9F\xBF", "\xED\xA0\x80", "\xF4\x90\x80\x80"};
    for (size_t i = 0; i < ARRAY_LENGTH(malformed); i++)
        assert_int_equal(utf8_length(malformed[i]), 0);
}

static void any_bytes_become_xml_or_one_line(void **state)
{
    (void)state;
    assert_string_equal(written_by(xml_write_text, "<\"&>\t\xC3\xA9\xEF\xBF\xBE"),
                        "&lt;&quot;&amp;&gt;" REPLACEMENT_CHARACTER
                        "\xC3\xA9" REPLACEMENT_CHARACTER);
    assert_string_equal(written_by(text_write_printable, "a\n\033\x7F \xC3\xA9"),
                        "a\\x0a\\x1b\\x7f \xC3\xA9");
}

static void edit_distance_counts_edits_but_not_case(void **state)
{
    (void)state;
    assert_int_equal(edit_distance("Peaks", "pEAKS"), 0);
    assert_int_equal(edit_distance("kitten", "sitting"), 3);
    assert_int_equal(edit_distance("", "roi"), 3);
    assert_int_equal(edit_distance("roi", ""), 3);
    expect(edit_distance("roi", test_text("%01000d", 0)) > 50, "a long word is near a short one");
}

static void natural_order_is_total_and_reads_numbers(void **state)
{
    (void)state;
    const char *sorted[] = {"",
                            "f",
                            "f.tif",
                            "f (1).tif",
                            "f-2.tif",
                            "f.1.tif",
                            "f0",
                            "f02",
                            "f2",
                            "f2a",
                            "f2b",
                            "f10",
                            "f99999999999999999999",
                            "f100000000000000000000",
                            "g1"};
    for (size_t i = 0; i < ARRAY_LENGTH(sorted); i++) {
        for (size_t j = 0; j < ARRAY_LENGTH(sorted); j++) {
            int order = natural_compare(sorted[i], sorted[j]);
            expect((order < 0) == (i < j) && (order > 0) == (i > j), "'%s' against '%s' gives %d",
                   sorted[i], sorted[j], order);
        }
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(quantities_take_a_fitting_unit),
    cmocka_unit_test(shapes_show_their_own_axes_and_never_overflow),
    cmocka_unit_test(malformed_utf_8_has_no_length),
    cmocka_unit_test(any_bytes_become_xml_or_one_line),
    cmocka_unit_test(edit_distance_counts_edits_but_not_case),
    cmocka_unit_test(natural_order_is_total_and_reads_numbers),
};
SUITE(text, tests, false);
