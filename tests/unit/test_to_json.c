#include <math.h>

#include "base/to_json.h"
#include "support/testing.h"

static const char *written(json_t *value)
{
    enum { ROOM = 256 };
    char *text = test_memory(ROOM, 1);
    FILE *stream = fmemopen(text, ROOM, "w");
    expect(stream, "cannot open a stream");
    struct error *error = write_json(stream, value, JSON_ENCODE_ANY, "");
    fclose(stream);
    if (error)
        text = test_text("%s", error->message);
    error_free(error);
    return text;
}

static void bytes_that_are_not_utf_8_are_latin_1(void **state)
{
    (void)state;
    assert_string_equal(written(text_to_json("\xC3\xA9 \xE9 \"")), "\"\xC3\xA9 \xC3\xA9 \\\"\"");
    /* A surrogate, of which every byte doubles. */
    assert_string_equal(written(text_to_json("\xED\xA0\x80")), "\"\xC3\xAD\xC2\xA0\xC2\x80\"");
    assert_string_equal(written(text_to_json("")), "null");
    assert_string_equal(written(text_to_json(NULL)), "null");
}

static void every_number_has_a_value(void **state)
{
    (void)state;
    assert_string_equal(written(whole_to_json(42900000000.6)), "42900000001");
    assert_string_equal(written(whole_to_json(NAN)), "null");
    assert_string_equal(written(whole_to_json(INFINITY)), "null");
    assert_string_equal(written(real_to_json(-INFINITY)), "null");
    assert_string_equal(written(size_to_json(INT64_MAX)), "9223372036854775807");
    assert_string_equal(written(size_to_json(SIZE_MAX)), "1.8446744073709552e19");
}

static void a_value_that_could_not_be_made_fails_the_whole(void **state)
{
    (void)state;
    json_t *array = with_element(with_element(json_array(), NULL), json_integer(1));
    json_t *object = with_member(with_member(json_object(), "a", array), "b", json_integer(2));
    expect_part(written(object), "memory");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(bytes_that_are_not_utf_8_are_latin_1),
    cmocka_unit_test(every_number_has_a_value),
    cmocka_unit_test(a_value_that_could_not_be_made_fails_the_whole),
};
SUITE(to_json, tests, false);
