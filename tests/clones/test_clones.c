

#include "config.h"
#include "support/command.h"

#if defined(TARGET_CLONES) && !defined(WITHOUT_CLONES)

typedef const char *name_function(void);

static const char *widest(void)
{
    return "widest";
}
static const char *avx2(void)
{
    return "avx2";
}
static const char *baseline(void)
{
    return "baseline";
}

/* As GCC chooses among a function's clones. */
static name_function *choose(void)
{
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512f") ? widest
           : __builtin_cpu_supports("avx2")  ? avx2
                                             : baseline;
}

static const char *chosen(void) __attribute__((ifunc("choose")));
#else

static const char *chosen(void)
{
    return "baseline";
}
#endif

static void the_clone_that_runs_is_the_one_named(void **state)
{
    (void)state;
    if (!limited_clone() || shell("grep -qw avx2 /proc/cpuinfo").status)
        skip();
    assert_string_equal(chosen(), limited_clone());
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(the_clone_that_runs_is_the_one_named),

};
SUITE(clones, tests, false);
