#include <string.h>

#include "config.h"

#ifdef HAVE_LZ4
#include <lz4.h>
#endif

#include "codec/block_codecs.h"
#include "codec/unshuffle.h"
#include "decode/decode.h"
#include "input/encoders.h"
#include "support/trial.h"

enum { MAX_BLOCKS = 400, MAX_BYTES = 40000, ROOM = 1 << 20 };
enum texture { EMPTY, SPARSE, PERIODIC, PEDESTAL, NOISE, TEXTURE_COUNT };

struct blocks {
    struct decode_problem problem;
    size_t count, stored_bytes;
    struct encoded_block table[MAX_BLOCKS];
    uint8_t stored[ROOM];
};

static struct blocks *no_blocks(size_t element)
{
    if (!codec_for(FILTER_BITSHUFFLE))
        skip();
    struct blocks *blocks = test_memory(1, sizeof *blocks);
    blocks->problem.element_bytes = element;
    return blocks;
}

static void add_block(struct blocks *blocks, struct coding block, size_t to)
{
    assert_true(blocks->count < MAX_BLOCKS && blocks->stored_bytes + block.input_bytes <= ROOM);
    blocks->table[blocks->count++] =
        (struct encoded_block){(uint32_t)blocks->stored_bytes, (uint32_t)block.input_bytes,
                               (uint32_t)to, (uint32_t)block.output_bytes};
    memcpy(blocks->stored + blocks->stored_bytes, block.input, block.input_bytes);
    blocks->stored_bytes += block.input_bytes;
}

static uint8_t *make_pixels(struct random *random, enum texture texture, size_t count,
                            size_t element)
{
    uint8_t *pixels = test_memory(count, element);
    size_t period = (size_t)random_between(random, 1, 400);
    for (size_t i = 0; i < count; i++) {
        uint64_t value = random_bits(random);
        if (texture == EMPTY || texture == SPARSE)
            value = texture == SPARSE && value % 20 == 0;
        else if (texture == PEDESTAL)
            value = 0x5A5A5A58 + value % 3;
        memcpy(pixels + i * element, &value, element);
        if (texture == PERIODIC && i >= period)
            memcpy(pixels + i * element, pixels + (i - period) * element, element);
    }
    return pixels;
}

static size_t encode_and_walk(struct block_walk *walk, const uint8_t *pixels, size_t bytes,
                              size_t element, size_t block_elements)
{
    uint8_t *chunk = test_memory(2 * bytes + 1024, 1);
    size_t stored = encode_bitshuffle_lz4(element, block_elements, pixels, bytes, chunk);
    return block_walk_begin(walk, (struct coding){chunk, stored, NULL, bytes}, element);
}

/* Checks the stage against its reference, also in the bytes that no block may write. */
static const struct decode_arguments *decode(const struct blocks *blocks, size_t bytes)
{
    struct decode_arguments call = {blocks->count, blocks->table, blocks->stored};
    for (size_t i = 0; i < blocks->count; i++) {
        call.max_stored_bytes = size_max(call.max_stored_bytes, blocks->table[i].stored_bytes);
        call.max_decoded_bytes = size_max(call.max_decoded_bytes, blocks->table[i].decoded_bytes);
    }
    struct trial trial = {STAGE_DECODE, &blocks->problem, blocks->count, &call, sizeof call};
    trial_input(&trial, &call.table, blocks->count * sizeof *blocks->table);
    trial_input(&trial, &call.stored, size_round_up(blocks->stored_bytes, ENCODED_ALIGNMENT));
    trial_sums(&trial, &call.pixels, bytes);
    trial_output(&trial, &call.faults, blocks->count);
    const struct decode_arguments *reference = trial_call(&trial), *got = trial_run(&trial);
    decode_reference(&blocks->problem, reference);
    assert_memory_equal(got->faults, reference->faults, blocks->count);
    expect(memcmp(got->pixels, reference->pixels, bytes) == 0,
           "the pixels are not the reference's");
    return got;
}

static void encoded_chunks_come_back(void **state)
{
    (void)state;
    const size_t block_bytes[] = {8192, ENCODED_MAX_DECODED_BYTES, 1056};
    for (size_t number = 0; number < 9; number++) {
        struct random random = test_random(number);
        size_t element = (size_t)1 << number % 3, bytes = 0;
        struct blocks *blocks = no_blocks(element);
        uint8_t *expected = test_memory(TEXTURE_COUNT, MAX_BYTES);
        for (int texture = 0; texture < TEXTURE_COUNT; texture++) {
            size_t count = (size_t)random_between(&random, MAX_BYTES / 2, MAX_BYTES) / element;
            const uint8_t *pixels = make_pixels(&random, texture, count, element);
            memcpy(expected + bytes, pixels, count * element);
            struct block_walk walk;
            size_t left = encode_and_walk(&walk, pixels, count * element, element,
                                          block_bytes[number / 3] / element);
            for (struct coding block; left > 0; left--, bytes += block.output_bytes) {
                assert_true(block_walk_next(&walk, &block));
                add_block(blocks, block, bytes);
            }
        }
        const struct decode_arguments *got = decode(blocks, bytes);
        assert_null(memchr(got->faults, 1, blocks->count));
        expect(memcmp(got->pixels, expected, bytes) == 0, "case %zu", number);
    }
}

static struct coding damage(struct random *random, struct coding block, size_t element)
{
    uint8_t *bytes = test_memory(block.input_bytes + 8, 1);
    block.input = memcpy(bytes, block.input, block.input_bytes);
    size_t at = random_bits(random) % block.input_bytes;
    int kind = random_between(random, 0, 6);
    if (kind == 0)
        block.input_bytes = at;
    else if (kind == 1)
        block.input_bytes += (size_t)random_between(random, 1, 8);
    else if (kind == 2)
        block.output_bytes -= 8 * element;
    else if (kind == 3)
        memset(bytes + at, UINT8_MAX, block.input_bytes - at);
    else if (kind == 4)
        memset(bytes + at, 0, 2);
    else
        bytes[at] ^= 1 << random_between(random, 0, 7);
    return block;
}

static void expect_the_host_agrees(const struct blocks *blocks, size_t index, const uint8_t *pixels)
{
    struct encoded_block block = blocks->table[index];
    uint8_t *planes = test_memory(3, block.decoded_bytes), *scratch = planes + block.decoded_bytes;
    uint8_t *expected = scratch + block.decoded_bytes;
#ifdef HAVE_LZ4
    int decoded = LZ4_decompress_safe((const char *)blocks->stored + block.from, (char *)planes,
                                      (int)block.stored_bytes, (int)block.decoded_bytes);
    expect(decoded == (int)block.decoded_bytes, "liblz4 refuses block %zu", index);
#endif
    unshuffle_bits(planes, scratch, expected, block.decoded_bytes, blocks->problem.element_bytes);
    assert_memory_equal(pixels + block.to, expected, block.decoded_bytes);
}

static void damaged_blocks_are_faulty_or_decode_as_on_the_host(void **state)
{
    (void)state;
    enum { COUNT = 200, STRIDE = 544, MAX_DECODED = 512 };
    for (size_t number = 0; number < 6; number++) {
        struct random random = test_random(number);
        size_t element = (size_t)1 << number % 3, sound = 0;
        struct blocks *blocks = no_blocks(element);
        for (size_t i = 0; i < COUNT; i++) {
            size_t bytes = (size_t)random_between(&random, 2, MAX_DECODED / 32) * 32;
            const uint8_t *pixels =
                make_pixels(&random, i % TEXTURE_COUNT, bytes / element, element);
            struct block_walk walk;
            struct coding block;
            encode_and_walk(&walk, pixels, bytes, element, 0);
            assert_true(block_walk_next(&walk, &block));
            add_block(blocks, damage(&random, block, element), i * STRIDE);
        }
        const struct decode_arguments *got = decode(blocks, (size_t)COUNT * STRIDE);
        for (size_t i = 0; i < COUNT; i++) {
            if (got->faults[i])
                continue;
            expect_the_host_agrees(blocks, i, got->pixels);
            sound++;
        }
        expect(sound > 0 && sound < COUNT / 2, "%zu blocks were sound", sound);
    }
}

/* Each has the right lengths for 32 bytes, so only the rule in question can refuse it. */
static void the_rules_of_the_format_hold_to_the_byte(void **state)
{
    (void)state;
    static const struct {
        bool is_faulty;
        size_t length;
        const char *bytes;
    } cases[] = {
        {false, 11, "\x1Fz\1\0\7\x50zzzzz"},
        {true, 11, "\x1Fz\0\0\7\x50zzzzz"}, /* no distance */
        {true, 11, "\x1Fz\2\0\7\x50zzzzz"}, /* from before the start */
        {true, 10, "\x1Fz\1\0\10\x40zzzz"}, /* a match ends in the last five */
        {false, 17, "\x1Fz\1\0\0\0\1\0\x80zzzzzzzz"},
        {true, 16, "\x1Fz\1\0\1\0\1\0\x70zzzzzzz"}, /* a match starts in the last twelve */
        {true, 0, ""},
    };
    struct blocks *blocks = no_blocks(1);
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        add_block(blocks,
                  (struct coding){(const uint8_t *)cases[i].bytes, cases[i].length, NULL, 32},
                  32 * i);
    const struct decode_arguments *got = decode(blocks, 32 * ARRAY_LENGTH(cases));
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        expect(got->faults[i] == cases[i].is_faulty, "case %zu", i);
        if (!cases[i].is_faulty)
            expect_the_host_agrees(blocks, i, got->pixels);
    }
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(encoded_chunks_come_back),
    cmocka_unit_test(damaged_blocks_are_faulty_or_decode_as_on_the_host),
    cmocka_unit_test(the_rules_of_the_format_hold_to_the_byte),
};
SUITE(decode, tests, true);
