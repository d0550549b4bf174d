#include "base/number_table.h"
#include "support/testing.h"

static void all_spellings_give_the_same_numbers(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "1.5 -2 30\n4 5 6",
        "  1.5e0   -2\t30  # the first\n\n+4 5 6.\n",
        "Angles for run 7\n\nrot,tilt,psi\n1.5, -2, 30,\n,,,\n\"4\",\"5\",\"6\"\n",
        "# rot tilt psi\n1,5;\u22122;30\n4;5;6\n",
        "1,5\t-2\t30\xC2\xA0\n4\t5\t6\n",
        "1.5,\t-2,\t30\n4,\t5,\t6\n",
    };
    for (size_t i = 0; i < ARRAY_LENGTH(texts); i++) {
        struct number_table table = {0};
        expect_success(number_table_parse(test_text("%s", texts[i]), &table));
        assert_true(table.rows == 2 && table.columns == 3);
        assert_memory_equal(table.values, ((double[]){1.5, -2, 30, 4, 5, 6}), 6 * sizeof(double));
        assert_int_equal(table.names.count, i == 2 || i == 3 ? 3 : 0);
        if (table.names.count)
            assert_string_equal(table.names.names[1], "tilt");
        number_table_release(&table);
    }
}

static void a_named_column_may_hold_text(void **state)
{
    (void)state;
    struct number_table table = {0};
    expect_success(number_table_parse(test_text("psi,note\n7,checked\n8,again"), &table));
    assert_true(table.rows == 2 && table.values[2] == 8 && isnan(table.values[3]));
    number_table_release(&table);
}

static void faults_are_told_with_their_line(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"4O 65 10\n1 2 3", "line 1: '4O' is not a number"},
        {"1 2 3\n4 5", "line 2: it has 2 fields, but the first row has 3"},
        {"1,,3", "line 1: '' is not a number"},
        {"psi\nnan\n3", "line 2: 'nan' is not a number"},
        {"1\ntotal", "line 2: 'total' is not a number"},
        {"a,b\n#VALUE!,2\n3,4", "line 2: '#VALUE!' is not a number"},
        {"# nothing\n", "no row of numbers"},
    };
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct number_table table = {0};
        expect_refusal(number_table_parse(test_text("%s", cases[i][0]), &table), cases[i][1]);
        number_table_release(&table);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(all_spellings_give_the_same_numbers),
    cmocka_unit_test(a_named_column_may_hold_text),
    cmocka_unit_test(faults_are_told_with_their_line),
};
SUITE(number_table, tests, false);
