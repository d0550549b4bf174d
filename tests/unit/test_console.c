/* Progress is given its time, so no test here waits. */
#include "cli/console.h"
#include "support/command.h"

static struct console open_log(bool quiet)
{
    FILE *stream = fopen("log", "w");
    expect(stream, "cannot create the log");
    struct console console;
    console_start(&console, stream, quiet);
    return console;
}

static const char *close_log(struct console *console)
{
    console_clear(console);
    fclose(console->stream);
    return read_file("log", NULL);
}

static void a_log_gets_plain_lines_ever_more_rarely(void **state)
{
    (void)state;
    struct console console = open_log(false);
    for (size_t second = 0; second <= 200; second++)
        console_progress(&console, 1000.0 + second, 0, 5 * second, 1000);
    assert_string_equal(close_log(&console), "10 of 1000 (1%), 5 a second, 3 min 18 s left\n"
                                             "20 of 1000 (2%), 5 a second, 3 min 16 s left\n"
                                             "40 of 1000 (4%), 5 a second, 3 min 12 s left\n"
                                             "80 of 1000 (8%), 5 a second, 3 min 04 s left\n"
                                             "160 of 1000 (16%), 5 a second, 2 min 48 s left\n"
                                             "320 of 1000 (32%), 5 a second, 2 min 16 s left\n"
                                             "620 of 1000 (62%), 5 a second, 1 min 16 s left\n"
                                             "920 of 1000 (92%), 5 a second, 16 s left\n");
}

static void a_terminal_s_line_is_redrawn_and_makes_way_for_a_notice(void **state)
{
    (void)state;
    struct console console = open_log(false);
    console.is_terminal = true;
    console_progress(&console, 0, 0, 0, 1000);
    console_progress(&console, 0.1, 0, 50, 1000);
    console_progress(&console, 1, 0, 500, 1000);
    console_progress(&console, 2, 0, 999, 1000);
    struct observer observer = console_observer(&console);
    observer.notice(observer.context, NOTICE_INFORMATION, "two\nlines");
    assert_string_equal(close_log(&console), "500 of 1000 (50%), 500 a second, 1.00 s left\r\033[K"
                                             "999 of 1000 (99%), 500 a second, 0.00 s left\r\033[K"
                                             "slabcorr: two\\x0alines\n");
}

static void the_rate_counts_only_this_run_s_work_in_this_pass(void **state)
{
    (void)state;
    struct console console = open_log(false);
    console_progress(&console, 0, 0, 600, 1000);
    console_progress(&console, 5, 0, 600, 1000);
    console_progress(&console, 10, 0, 700, 1000);
    console_progress(&console, 40, 1, 0, 1000);
    console_progress(&console, 50, 1, 200, 1000);
    assert_string_equal(close_log(&console), "700 of 1000 (70%), 10 a second, 30 s left\n"
                                             "pass 2: 200 of 1000 (20%), 20 a second, 40 s left\n");
}

static void quiet_lets_only_warnings_through(void **state)
{
    (void)state;
    struct console console = open_log(true);
    struct observer observer = console_observer(&console);
    console_progress(&console, 0, 0, 0, 10);
    console_progress(&console, 100, 0, 5, 10);
    observer.notice(observer.context, NOTICE_INFORMATION, "information");
    observer.notice(observer.context, NOTICE_WARNING, "warning");
    assert_string_equal(close_log(&console), "slabcorr: warning\n");
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(a_log_gets_plain_lines_ever_more_rarely),
    cmocka_unit_test(a_terminal_s_line_is_redrawn_and_makes_way_for_a_notice),
    cmocka_unit_test(the_rate_counts_only_this_run_s_work_in_this_pass),
    cmocka_unit_test(quiet_lets_only_warnings_through),
};
SUITE(console, tests, false);
