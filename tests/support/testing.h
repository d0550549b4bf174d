/* What every test includes. */
#ifndef SLABCORR_TESTS_TESTING_H
#define SLABCORR_TESTS_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"
#include "base/random.h"

struct suite {
    const char *name;
    const struct CMUnitTest *tests;
    size_t count;
    bool for_each_device; /* it runs as NAME-cpu and as NAME-gpu */
};

/* The linker gathers the suites in one section. The Makefile finds their names by this macro, which
 * must start a line and end on it. */
#define SUITE(name, tests, for_each_device)                                                        \
    static const struct suite this_suite = {#name, tests, ARRAY_LENGTH(tests), for_each_device};   \
    __attribute__((section("suites"))) const struct suite *const name##_suite = &this_suite

/* Runs the suites that the arguments name, or all, and prints TAP. */
int run_suites(int argument_count, char **arguments);

/* DEVICE_CPU, or GPU 0. */
int device_under_test(void);

/* Each test draws its own numbers from SLABCORR_TEST_SEED, which is 1 by default. */
struct random test_random(uint64_t purpose);

/* Zeroed memory that lasts until the test ends. */
void *test_memory(size_t count, size_t size) NEVER_NULL;
char *test_text(const char *format, ...) PRINTF_LIKE(1, 2) NEVER_NULL;
char *test_text_from(const char *format, va_list arguments) PRINTF_LIKE(1, 0) NEVER_NULL;

/* As cmocka's fail_msg, with the message kept in the TAP output. */
_Noreturn void fail_at(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
#define expect(condition, ...) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, __VA_ARGS__))

void expect_success_at(const char *file, int line, struct error *error);
void expect_error_at(const char *file, int line, struct error *error, int status, const char *part);
#define expect_success(error) expect_success_at(__FILE__, __LINE__, error)
#define expect_refusal(error, part) expect_error_at(__FILE__, __LINE__, error, STATUS_REFUSED, part)
#define expect_failure(error, part) expect_error_at(__FILE__, __LINE__, error, STATUS_FAILED, part)

void expect_part_at(const char *file, int line, const char *text, const char *part);
#define expect_part(text, part) expect_part_at(__FILE__, __LINE__, text, part)

/* NaN is near only to NaN. */
bool is_near(double got, double expected, double tolerance);
#define expect_near(got, expected, tolerance)                                                      \
    expect(is_near(got, expected, tolerance), "%s is %.9g, not %.9g", #got, (double)(got),         \
           (double)(expected))

/* The vector clone that this program is held to, or NULL for the widest that the host has. */
const char *limited_clone(void);

#endif
