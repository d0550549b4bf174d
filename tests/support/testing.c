#include "support/testing.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/list.h"
#include "device/device.h"

static int device_ordinal = DEVICE_CPU;
static struct name_list allocations;

int device_under_test(void)
{
    return device_ordinal;
}

static uint64_t test_seed(void)
{
    const char *text = getenv("SLABCORR_TEST_SEED");
    return text ? strtoull(text, NULL, 10) : 1;
}

struct random test_random(uint64_t purpose)
{
    struct random mixer = {test_seed() << 32 | purpose};
    return (struct random){random_bits(&mixer)};
}

static void *keep(void *memory)
{
    if (!memory || name_list_take(&allocations, memory))
        abort();
    return memory;
}

void *test_memory(size_t count, size_t size)
{
    return keep(calloc(count + 1, size));
}

char *test_text_from(const char *format, va_list arguments)
{
    char *text = NULL;
    return keep(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *test_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = test_text_from(format, arguments);
    va_end(arguments);
    return text;
}

void fail_at(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("# %s:%d: ", file, line);
    vprintf(format, arguments);
    putchar('\n');
    va_end(arguments);
    fail();
    abort();
}

void expect_success_at(const char *file, int line, struct error *error)
{
    if (error)
        fail_at(file, line, "%s", error->message);
}

void expect_part_at(const char *file, int line, const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_at(file, line, "'%s' is not in: %s", part, text ? text : "nothing");
}

void expect_error_at(const char *file, int line, struct error *error, int status, const char *part)
{
    if (!error)
        fail_at(file, line, "there was no error about '%s'", part);
    if (error->status != status)
        fail_at(file, line, "status %d, not %d: %s", error->status, status, error->message);
    expect_part_at(file, line, error->message, part);
    error_free(error);
}

bool is_near(double got, double expected, double tolerance)
{
    return isnan(expected) ? isnan(got) : got == expected || fabs(got - expected) <= tolerance;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static char scratch_folder[4096];

/* Each test works in an empty folder of its own. */
static int enter_scratch_folder(void **state)
{
    (void)state;
    const char *root = getenv("TMPDIR");
    snprintf(scratch_folder, sizeof scratch_folder, "%s/slabcorr-test-XXXXXX",
             root ? root : "/tmp");
    return mkdtemp(scratch_folder) ? chdir(scratch_folder) : -1;
}

static int leave_scratch_folder(void **state)
{
    (void)state;
    name_list_release(&allocations);
    return chdir("/") || nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

static int run_suite(const struct suite *suite, const char *name, int ordinal)
{
    const char *reason = NULL;
    if (ordinal != DEVICE_CPU && gpu_count(&reason) == 0) {
        printf("1..%zu\n", suite->count);
        for (size_t i = 0; i < suite->count; i++)
            printf("ok %zu - %s # SKIP no GPU: %s\n", i + 1, suite->tests[i].name, reason);
        return 0;
    }
    device_ordinal = ordinal;
    struct CMUnitTest *tests = calloc(suite->count, sizeof *tests);
    if (!tests)
        return 1;
    for (size_t i = 0; i < suite->count; i++) {
        tests[i] = suite->tests[i];
        tests[i].setup_func = enter_scratch_folder;
        tests[i].teardown_func = leave_scratch_folder;
    }
    printf("# %s, with SLABCORR_TEST_SEED=%llu\n", name, (unsigned long long)test_seed());
    int failures = _cmocka_run_group_tests(name, tests, suite->count, NULL, NULL);
    free(tests);
    return failures;
}

/* Automake passes the name of a file, as in tests/score-gpu.suite. */
static bool is_wanted(const char *name, int argument_count, char **arguments)
{
    for (int i = 1; i < argument_count; i++) {
        const char *wanted = path_base_name(arguments[i]);
        size_t length = strcspn(wanted, ".");
        bool is_device = strcmp(wanted, "cpu") == 0 || strcmp(wanted, "gpu") == 0;
        if (is_device ? strstr(name, wanted) != NULL
                      : strlen(name) == length && strncmp(name, wanted, length) == 0)
            return true;
    }
    return argument_count == 1;
}

/* A CI job that asks for GPU suites by name would otherwise pass by skipping them all. */
static bool lacks_demanded_gpu(int argument_count, char **arguments, const char **reason)
{
    const char *ci = getenv("CI");
    for (int i = 1; ci && strcmp(ci, "true") == 0 && i < argument_count; i++) {
        const char *dash = strrchr(arguments[i], '-');
        if (strcmp(dash ? dash + 1 : arguments[i], "gpu") == 0)
            return gpu_count(reason) == 0;
    }
    return false;
}

/* Some versions of cmocka print a skip as "not ok", which TAP's readers count as a failure. */
static ssize_t write_tap_line(void *cookie, const char *line, size_t size)
{
    (void)cookie;
    bool is_skip = memmem(line, size, "not ok ", 7) == line && memmem(line, size, " # SKIP", 7);
    size_t dropped = is_skip ? strlen("not ") : 0;
    return write(STDOUT_FILENO, line + dropped, size - dropped) < 0 ? 0 : (ssize_t)size;
}

extern const struct suite *const suites[] __asm__("__start_suites");
extern const struct suite *const end_of_suites[] __asm__("__stop_suites");

/* In tests/clones/limit.c, if that is linked. */
extern const char clone_name[] __attribute__((weak));

const char *limited_clone(void)
{
    return clone_name;
}

int run_suites(int argument_count, char **arguments)
{
    stdout = fopencookie(NULL, "w", (cookie_io_functions_t){.write = write_tap_line});
    setvbuf(stdout, NULL, _IOLBF, 0);
    cmocka_set_message_output(CM_OUTPUT_TAP);
    const char *reason = NULL;
    if (lacks_demanded_gpu(argument_count, arguments, &reason)) {
        printf("Bail out! CI is true, and there is no GPU: %s\n", reason);
        return 1;
    }
    int ran = 0, failures = 0;
    for (size_t i = 0; &suites[i] < end_of_suites; i++) {
        for (int gpu = 0; gpu <= (suites[i]->for_each_device && !limited_clone()); gpu++) {
            const char *device = !suites[i]->for_each_device ? NULL : gpu ? "gpu" : "cpu";
            const char *suffix = limited_clone() ? limited_clone() : device;
            char name[64];
            snprintf(name, sizeof name, "%s%s%s", suites[i]->name, suffix ? "-" : "",
                     suffix ? suffix : "");
            if (is_wanted(name, argument_count, arguments)) {
                failures += run_suite(suites[i], name, gpu ? 0 : DEVICE_CPU);
                ran++;
            }
        }
    }
    if (ran == 0)
        puts("Bail out! no suite has that name");
    return ran == 0 || failures > 0;
}
