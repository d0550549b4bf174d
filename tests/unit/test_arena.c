#include "base/arena.h"
#include "support/testing.h"

static void copies_are_aligned_and_do_not_overlap(void **state)
{
    (void)state;
    struct arena arena = {0};
    struct block small, large;
    arena_reserve(&arena, &small, 3, 1);
    arena_reserve(&arena, &large, 2, ARENA_ALIGNMENT + 1);
    assert_int_equal(arena.bytes, 7 * ARENA_ALIGNMENT);
    assert_null(block_at(&small, 1));
    char *memory = test_memory(arena.bytes, 1);
    arena_carve(&arena, memory);
    for (size_t copy = 0; copy < 3; copy++)
        assert_ptr_equal(block_at(&small, copy), memory + copy * ARENA_ALIGNMENT);
    for (size_t copy = 0; copy < 2; copy++)
        assert_ptr_equal(block_at(&large, copy), memory + (3 + 2 * copy) * ARENA_ALIGNMENT);
}

static void a_constant_takes_room_only_on_a_device(void **state)
{
    (void)state;
    static const char content[] = "constant";
    struct arena host = {.on_host = true}, device = {0};
    struct block block, absent;
    arena_reserve_constant(&host, &block, content, sizeof content);
    assert_int_equal(host.bytes, 0);
    assert_ptr_equal(block_at(&block, 0), content);

    arena_reserve_constant(&device, &absent, NULL, 1000);
    arena_reserve_constant(&device, &block, content, sizeof content);
    assert_int_equal(device.bytes, ARENA_ALIGNMENT);
    assert_ptr_equal(device.entries[0].content, content);
    assert_int_equal(device.entries[0].content_bytes, sizeof content);
    arena_carve(&device, test_memory(device.bytes, 1));
    assert_null(block_at(&absent, 0));
    assert_non_null(block_at(&block, 0));
}

static void too_much_or_too_many_fits_no_memory(void **state)
{
    (void)state;
    struct block blocks[ARENA_MAX_BLOCKS + 1];
    struct arena huge = {0}, crowded = {0};
    arena_reserve(&huge, &blocks[0], 4, SIZE_MAX / 4 + 1);
    arena_reserve(&huge, &blocks[1], 1, 1);
    assert_int_equal(huge.bytes, SIZE_MAX);

    for (size_t i = 0; i < ARENA_MAX_BLOCKS; i++)
        arena_reserve(&crowded, &blocks[i], 1, 1);
    assert_int_equal(crowded.bytes, ARENA_MAX_BLOCKS * ARENA_ALIGNMENT);
    arena_reserve(&crowded, &blocks[ARENA_MAX_BLOCKS], 1, 1);
    assert_int_equal(crowded.bytes, SIZE_MAX);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(copies_are_aligned_and_do_not_overlap),
    cmocka_unit_test(a_constant_takes_room_only_on_a_device),
    cmocka_unit_test(too_much_or_too_many_fits_no_memory),
};
SUITE(arena, tests, false);
