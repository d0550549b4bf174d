#include "base/control_group.h"
#include "base/size.h"
#include "support/command.h"

static void expect_limits(size_t memory, size_t processors)
{
    control_group_root = ".";
    size_t got[] = {control_group_memory(), control_group_processors()};
    control_group_root = "";
    assert_int_equal(got[0], memory);
    assert_int_equal(got[1], processors);
}

static void store_setting(const char *path, const char *text)
{
    succeeded(shell("mkdir -p \"$(dirname %s)\"", path));
    write_text_file(path, text);
}

static void version_2_has_its_limits_on_any_ancestor(void **state)
{
    (void)state;
    expect_limits(SIZE_MAX, SIZE_MAX);
    const char *job = test_text("job_%0240d", 7);
    store_setting("proc/self/cgroup", test_text("0::/slurm/%s/step_0\n", job));
    store_setting(test_text("sys/fs/cgroup/slurm/%s/step_0/memory.max", job), "max\n");
    store_setting(test_text("sys/fs/cgroup/slurm/%s/step_0/cpu.max", job), "max 100000\n");
    expect_limits(SIZE_MAX, SIZE_MAX);
    store_setting(test_text("sys/fs/cgroup/slurm/%s/memory.max", job), "1048576\n");
    store_setting("sys/fs/cgroup/slurm/cpu.max", "250000 100000\n");
    expect_limits(MEBIBYTE, 3);
}

static void version_1_has_a_tree_for_each_controller(void **state)
{
    (void)state;
    store_setting("proc/self/cgroup",
                  "9:cpuset:/other\n5:memory:/slurm/job_7\n3:cpu,cpuacct:/docker/ab\n0::/\n");
    store_setting("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    store_setting("sys/fs/cgroup/memory/slurm/job_7/memory.limit_in_bytes", "2097152\n");
    store_setting("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    store_setting("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    expect_limits(2 * MEBIBYTE, SIZE_MAX);
    store_setting("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n");
    expect_limits(2 * MEBIBYTE, 1);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(version_2_has_its_limits_on_any_ancestor),
    cmocka_unit_test(version_1_has_a_tree_for_each_controller),
};
SUITE(control_group, tests, false);
