/* How items are shared among workers, and threads among NUMA nodes. Time is simulated. */
#include "engine/run/placement.h"
#include "engine/run/schedule.h"
#include "support/command.h"

enum { MAX_WORKERS = 8, RING = 4 };

struct model_worker {
    double speed;
    size_t batch;
    size_t taken, finished;
    size_t counts[RING];
    double ends[RING];
};

static void fill_ring(struct schedule *schedule, size_t index, struct model_worker *worker,
                      double now, uint8_t *seen)
{
    struct item_range items;
    while (worker->taken - worker->finished < RING && schedule_take(schedule, index, &items)) {
        assert_in_range(items.count, 1, worker->batch);
        assert_int_equal(items.first % schedule->granule, 0);
        for (size_t item = items.first; item < items.first + items.count; item++)
            seen[item]++;
        double start =
            worker->taken > worker->finished ? worker->ends[(worker->taken - 1) % RING] : now;
        worker->counts[worker->taken % RING] = items.count;
        worker->ends[worker->taken++ % RING] = start + (double)items.count / worker->speed;
    }
}

/* Checks that each item is dealt once, and returns the time taken over the ideal. */
static double simulate(struct model_worker *workers, size_t count, size_t items, size_t granule,
                       struct schedule_rules rules)
{
    struct schedule schedule;
    expect_success(schedule_create(&schedule, count, rules));
    uint8_t *seen = test_memory(items, 1);
    double now = 0, joint_speed = 0;
    for (size_t i = 0; i < count; i++) {
        schedule.slabs[i].batch = workers[i].batch;
        joint_speed += workers[i].speed;
    }
    schedule_deal(&schedule, (struct item_range){0, items}, granule, now);
    for (size_t i = 0; i < count; i++)
        fill_ring(&schedule, i, &workers[i], now, seen);
    for (;;) {
        struct model_worker *next = NULL;
        for (struct model_worker *worker = workers; worker < workers + count; worker++)
            if (worker->finished < worker->taken &&
                (!next ||
                 worker->ends[worker->finished % RING] < next->ends[next->finished % RING]))
                next = worker;
        if (!next)
            break;
        now = next->ends[next->finished % RING];
        schedule_finish(&schedule, (size_t)(next - workers), next->counts[next->finished++ % RING],
                        now);
        fill_ring(&schedule, (size_t)(next - workers), next, now, seen);
    }
    schedule_destroy(&schedule);
    for (size_t item = 0; item < items; item++)
        expect(seen[item] == 1, "item %zu of %zu was dealt %d times", item, items, seen[item]);
    return now * joint_speed / (double)items;
}

static void every_item_is_dealt_exactly_once(void **state)
{
    (void)state;
    for (uint64_t number = 0; number < 2000; number++) {
        struct random random = test_random(number);
        size_t granule = (size_t)random_between(&random, 1, 5);
        struct schedule_rules rules = {number % 3 == 0, number % 2};
        struct model_worker workers[MAX_WORKERS] = {{0}};
        size_t count = (size_t)random_between(&random, 1, MAX_WORKERS);
        for (size_t i = 0; i < count; i++)
            workers[i] = (struct model_worker){exp(3 * random_normal(&random)),
                                               granule * (size_t)random_between(&random, 1, 9)};
        simulate(workers, count, (size_t)random_between(&random, 1, 700), granule, rules);
    }
}

static void unlike_devices_finish_together(void **state)
{
    (void)state;
    double overrun[2];
    for (int paced = 0; paced < 2; paced++) {
        struct model_worker workers[] = {{1, 10}, {1, 10}, {2, 10}, {4, 10}};
        overrun[paced] =
            simulate(workers, ARRAY_LENGTH(workers), 640, 1, (struct schedule_rules){false, paced});
    }
    expect(overrun[true] < 1.1 && overrun[false] > 1.1, "%g paced, %g not", overrun[true],
           overrun[false]);
}

static void a_far_slower_worker_does_not_hold_up_the_end(void **state)
{
    (void)state;
    struct model_worker workers[] = {{100, 256}, {1, 32}};
    double overrun =
        simulate(workers, ARRAY_LENGTH(workers), 32768, 1, (struct schedule_rules){false, true});
    expect(overrun < 1.02 && workers[1].finished > 2, "%g", overrun);
}

static void readers_fill_their_gpus_nodes_and_no_more(void **state)
{
    (void)state;
    shell(
        "mkdir -p devices/system/node/node0 devices/system/node/node1 && cd devices/system/node && "
        "echo 0-3,8-11 >node0/cpulist && echo 4-7,12-15 >node1/cpulist && echo 0-1 >online");
    topology_root = ".";
    cpu_set_t granted;
    CPU_ZERO(&granted);
    for (int processor = 1; processor < 10; processor++)
        CPU_SET(processor, &granted);
    const int nodes[] = {0, 0, 1, NO_NODE};
    const int expected[] = {0, 0, 1, NO_NODE, 0, 0, 1, 0, 1, 1, NO_NODE};
    for (size_t thread = 0; thread < ARRAY_LENGTH(expected); thread++)
        assert_int_equal(placement_node(nodes, ARRAY_LENGTH(nodes), thread, &granted),
                         expected[thread]);
    assert_int_equal(topology_node_count(), 2);
    assert_int_equal(topology_node_of("0000:00:00.0"), NO_NODE);
    topology_root = "/sys";
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(every_item_is_dealt_exactly_once),
    cmocka_unit_test(unlike_devices_finish_together),
    cmocka_unit_test(a_far_slower_worker_does_not_hold_up_the_end),
    cmocka_unit_test(readers_fill_their_gpus_nodes_and_no_more),
};
SUITE(sharing, tests, false);
