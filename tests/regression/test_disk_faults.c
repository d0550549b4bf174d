/* A kill, a power cut or a full disk at every write of a run, and no memory for a read. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "regression/alignment.h"
#include "support/command.h"
#include "support/datasets.h"

#define MATCH                                                                                      \
    "match in.h5:/images --template gauss:1 --peaks 3 --write-map --devices cpu --threads 1"
#define INTO_INPUT MATCH " -o in.h5:/r --resume"
#define RECORD "in.h5.slabcorr-undo"

enum { KILLED = STATUS_SIGNAL_BASE + SIGKILL, USER_BLOCK_BYTES = 512 };

struct host {
    int entries; /* in the root group */
    bool is_new_format;
    bool has_gap;    /* that HDF5 knows of and fills, behind a user block */
    bool has_result; /* of another run */
};

/* A ninth entry splits a symbol table's node, or moves a group's links out of its header. */
static const struct host full_table = {.entries = 8};
static const struct host full_header = {.entries = 8, .is_new_format = true};

/* The program, on a disk that fails only when it is told to. */
static struct outcome run(const char *settings, const char *arguments)
{
    return shell("%s exec \"$SLABCORR_FAKES/../faulty_disk/slabcorr\" %s", settings, arguments);
}

static void make_input(struct host host, const char *extents)
{
    hid_t creation = H5Pcreate(H5P_FILE_CREATE), access = H5Pcreate(H5P_FILE_ACCESS);
    if (host.is_new_format)
        H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    if (host.has_gap) {
        H5Pset_file_space_strategy(creation, H5F_FSPACE_STRATEGY_FSM_AGGR, true, 1);
        H5Pset_userblock(creation, USER_BLOCK_BYTES);
    }
    H5Fclose(H5Fcreate("in.h5", H5F_ACC_TRUNC, creation, access));
    H5Pclose(creation);
    H5Pclose(access);
    struct random random = test_random(1);
    if (host.has_gap)
        dataset_store("in.h5", "gap", dataset_random(&random, extents, 99), H5T_NATIVE_DOUBLE);
    dataset_store("in.h5", "images", dataset_random(&random, extents, 99), H5T_NATIVE_UINT8);
    for (int i = 1; i < host.entries; i++)
        dataset_store("in.h5", test_text("notes-%d", i), dataset_random(&random, "5", 99),
                      H5T_NATIVE_UINT8);
    if (host.has_gap) {
        hid_t file = H5Fopen("in.h5", H5F_ACC_RDWR, H5P_DEFAULT);
        H5Ldelete(file, "gap", H5P_DEFAULT);
        H5Fclose(file);
    }
}

static void prepare(struct host host)
{
    make_input(host, "3x20x21");
    expect_outcome(run("", MATCH " -o whole.h5 --overwrite"), 0, "");
    if (host.has_result)
        expect_outcome(run("", MATCH " --peaks 1 -o in.h5:/r"), 0, "");
    shell("cp in.h5 original.h5");
}

static void expect_same(const char *file, const char *path, const char *model_file,
                        const char *model_path)
{
    struct test_dataset found = dataset_load(file, path),
                        model = dataset_load(model_file, model_path);
    assert_int_equal(found.count, model.count);
    assert_memory_equal(found.values, model.values, model.count * sizeof(double));
}

static void expect_intact(struct host host)
{
    expect_same("in.h5", "images", "original.h5", "images");
    for (int i = 1; i < host.entries; i++)
        expect_same("in.h5", test_text("notes-%d", i), "original.h5", test_text("notes-%d", i));
    if (host.has_result)
        expect_same("in.h5", "/r/match/map", "whole.h5", "/match/map");
}

static void expect_finished(const char *file, const char *parent)
{
    static const char *const names[] = {"position", "score", "count", "map", "status"};
    for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
        expect_same(file, test_text("%s/match/%s", parent, names[i]), "whole.h5",
                    test_text("/match/%s", names[i]));
    assert_string_equal(shell("ls | grep -e partial -e undo").out, "");
}

/* A child that outlives the run has the lock until it is done. */
static void await_child(void)
{
    int descriptor = open("in.h5", O_RDONLY | O_CLOEXEC);
    assert_int_equal(flock(descriptor, LOCK_EX), 0);
    close(descriptor);
}

/* Returns false once `call` is past the run's last. */
static bool run_into_fault(const char *kind, int call, const char *from, const char *arguments)
{
    shell("rm -f struck out.h5* in.h5*; cp original.h5 in.h5");
    struct outcome outcome = run(test_text("export FAULT_KIND=%s FAULT_AT=%d %s%s;", kind, call,
                                           from ? "FAULT_FROM=" : "", from ? from : ""),
                                 arguments);
    await_child();
    if (!file_exists("struck")) {
        expect_outcome(outcome, 0, "");
        assert_true(call > 10);
        return false;
    }
    if (!strstr(kind, "full"))
        expect_outcome(outcome, KILLED, "");
    else if (outcome.status != 0)
        expect_outcome(outcome, STATUS_FAILED, "");
    return true;
}

static void try_every_call(struct host host, const char *kind, bool may_need_repair)
{
    const char *arguments = host.has_result ? INTO_INPUT " --overwrite" : INTO_INPUT;
    int records = 0;
    for (int call = 1; run_into_fault(kind, call, "in.h5", arguments); call++) {
        if (file_exists(RECORD))
            records++;
        else
            expect_intact(host);
        expect_outcome(run("", arguments), 0, "");
        expect_intact(host);
        expect_finished("in.h5", "/r");
    }
    assert_int_equal(records > 0, may_need_repair);
}

static void a_kill_of_the_run_leaves_nothing_to_repair(void **state)
{
    (void)state;
    prepare(full_table);
    try_every_call(full_table, "kill", false);
    prepare(full_header);
    try_every_call(full_header, "kill", false);
}

static void a_kill_of_every_process_is_repaired(void **state)
{
    (void)state;
    prepare(full_table);
    try_every_call(full_table, "kill-all", true);
    prepare(full_header);
    try_every_call(full_header, "kill-all", true);
}

static void a_power_cut_is_repaired(void **state)
{
    (void)state;
    const struct host hosts[] = {full_table,
                                 full_header,
                                 {.entries = 2, .has_result = true},
                                 {.entries = 8, .has_gap = true, .has_result = true}};
    for (size_t i = 0; i < ARRAY_LENGTH(hosts); i++) {
        prepare(hosts[i]);
        try_every_call(hosts[i], "power-cut", true);
    }
}

/* A file system that copies on write can refuse even the writes that would undo the others. */
static void a_full_disk_spares_the_input(void **state)
{
    (void)state;
    prepare(full_table);
    try_every_call(full_table, "full-once", false);
    try_every_call(full_table, "full", true);
}

static void a_full_disk_never_leaves_half_a_new_file(void **state)
{
    (void)state;
    prepare(full_table);
    static const char *const parents[] = {"", "/r"};
    for (size_t i = 0; i < ARRAY_LENGTH(parents); i++) {
        const char *arguments =
            test_text(MATCH " --resume -o out.h5%s%s", *parents[i] ? ":" : "", parents[i]);
        for (int call = 1; run_into_fault("full", call, NULL, arguments); call++) {
            if (!file_exists("out.h5"))
                expect_outcome(run("", arguments), 0, "");
            expect_finished("out.h5", parents[i]);
        }
    }
}

static bool is_readable(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t file = H5Fopen("in.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    bool has_all = H5Lexists(file, "images", H5P_DEFAULT) > 0;
    for (int i = 1; i < full_table.entries; i++)
        has_all = has_all && H5Lexists(file, test_text("notes-%d", i), H5P_DEFAULT) > 0;
    H5Fclose(file);
    return has_all;
}

static void damage_input(void)
{
    prepare(full_table);
    for (int call = 1; is_readable(); call++)
        assert_true(run_into_fault("kill-all", call, "in.h5", INTO_INPUT));
    shell("cp in.h5 damaged.h5; cp " RECORD " record");
}

static void any_way_to_the_file_repairs_it(void **state)
{
    (void)state;
    damage_input();
    hid_t file = H5Fcreate("outer.h5", H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    H5Lcreate_external("in.h5", "images", file, "images", H5P_DEFAULT, H5P_DEFAULT);
    H5Fclose(file);
    shell("mkdir sub; ln -s ../in.h5 sub/link.h5");
    static const char *const ways[] = {"inspect in.h5", "inspect sub/link.h5",
                                       "match outer.h5:/images --template gauss:1 --devices cpu"};
    for (size_t i = 0; i < ARRAY_LENGTH(ways); i++) {
        shell("rm in.h5; cp damaged.h5 in.h5; cp record " RECORD);
        expect_outcome(run("", ways[i]), 0, "");
        expect_intact(full_table);
        assert_false(file_exists(RECORD));
    }
}

static void a_repair_can_itself_be_cut(void **state)
{
    (void)state;
    damage_input();
    for (int call = 1; file_exists("struck"); call++) {
        shell("rm struck; cp damaged.h5 in.h5; cp record " RECORD);
        run(test_text("export FAULT_KIND=power-cut FAULT_AT=%d;", call), "inspect in.h5");
        expect_outcome(run("", "inspect in.h5"), 0, "");
        expect_intact(full_table);
    }
}

static void expect_no_repair(const char *change, const char *cause)
{
    shell("cp damaged.h5 in.h5; cp record " RECORD "; %s; cp in.h5 before.h5", change);
    expect_outcome(run("", INTO_INPUT), STATUS_REFUSED, cause);
    expect_outcome(shell("cmp in.h5 before.h5 && test -e " RECORD), 0, "");
}

static void a_record_that_does_not_fit_is_refused(void **state)
{
    (void)state;
    damage_input();
    expect_no_repair("cp whole.h5 in.h5", "changed or replaced");
    expect_no_repair("echo more >>in.h5", "changed or replaced");
    expect_no_repair("printf x | dd of=in.h5 bs=1 seek=46 conv=notrunc", "changed or replaced");
    expect_no_repair("truncate -s -1 " RECORD, "the record is damaged");
    if (geteuid() == 0)
        expect_no_repair("chown 1 " RECORD, "the record's owner");
}

static void a_file_that_is_open_elsewhere_is_left_alone(void **state)
{
    (void)state;
    prepare(full_table);
    int reader = open("in.h5", O_RDONLY | O_CLOEXEC);
    assert_int_equal(flock(reader, LOCK_SH), 0);
    expect_outcome(run("unset HDF5_USE_FILE_LOCKING;", INTO_INPUT), STATUS_FAILED,
                   "open in another program");
    expect_outcome(shell("cmp in.h5 original.h5"), 0, "");
    expect_outcome(run("export HDF5_USE_FILE_LOCKING=FALSE;", INTO_INPUT), 0, "");
    close(reader);
    expect_finished("in.h5", "/r");
}

/* The map is 1 MiB. It goes into a gap, or over what a killed copy left at the file's end. */
static void reused_space_stays_out_of_the_record(void **state)
{
    (void)state;
    for (int has_gap = 0; has_gap < 2; has_gap++) {
        make_input((struct host){.entries = 1, .has_gap = has_gap}, "4x256x256");
        shell("rm -f in.h5.*; %s cp in.h5 original.h5", has_gap ? "" : "truncate -s +2M in.h5;");
        for (int call = 1; !file_exists(RECORD); call++)
            assert_true(run_into_fault("kill-all", call, "in.h5", INTO_INPUT));
        struct stat record, before, after;
        assert_int_equal(stat(RECORD, &record) | stat("original.h5", &before), 0);
        assert_in_range(record.st_size, 1, 1 << 16);
        expect_outcome(run("", INTO_INPUT), 0, "");
        assert_int_equal(stat("in.h5", &after), 0);
        assert_in_range(after.st_size, 1, before.st_size + (1 << 16));
    }
}

/* A plan passes over damaged frames. If it did so for sound ones, the numbers would change. */
static void no_plan_takes_a_lack_of_memory_for_damage(void **state)
{
    (void)state;
    static const char *const jobs[] = {"align", "flow", "dynamics --method ddm"};
    struct random random = test_random(2);
    store_movie(movie_make(&random, (struct shape){{1, 96, 96}}, 6, 2), H5T_NATIVE_FLOAT);
    for (size_t i = 0; i < ARRAY_LENGTH(jobs); i++) {
        const char *job = test_text("%s in.h5 --devices cpu --threads 1 --overwrite", jobs[i]);
        int call = 1;
        for (;; call++) {
            struct outcome outcome =
                run(test_text("rm -f struck; export FAULT_KIND=no-memory FAULT_AT=%d;", call), job);
            if (!file_exists("struck"))
                break;
            assert_int_not_equal(outcome.status, 0);
            expect_part(outcome.err, "memory");
        }
        assert_true(call > 3);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(no_plan_takes_a_lack_of_memory_for_damage),
    cmocka_unit_test(a_kill_of_the_run_leaves_nothing_to_repair),
    cmocka_unit_test(a_kill_of_every_process_is_repaired),
    cmocka_unit_test(a_power_cut_is_repaired),
    cmocka_unit_test(a_full_disk_spares_the_input),
    cmocka_unit_test(a_full_disk_never_leaves_half_a_new_file),
    cmocka_unit_test(any_way_to_the_file_repairs_it),
    cmocka_unit_test(a_repair_can_itself_be_cut),
    cmocka_unit_test(a_record_that_does_not_fit_is_refused),
    cmocka_unit_test(a_file_that_is_open_elsewhere_is_left_alone),
    cmocka_unit_test(reused_space_stays_out_of_the_record),
};
SUITE(disk_faults, tests, false);
