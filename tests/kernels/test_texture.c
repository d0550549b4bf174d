#include "support/trial.h"
#include "texture/texture.h"

enum pattern { DENSE, SPARSE, EMPTY, ONE_CELL, ONE_ROW, DIAGONAL, PATTERN_COUNT };

static uint64_t pattern_count(struct random *random, enum pattern pattern, size_t row,
                              size_t column, size_t last)
{
    const bool is_filled[] = {[DENSE] = true,          [SPARSE] = random_between(random, 0, 3) == 0,
                              [EMPTY] = false,         [ONE_CELL] = row == last && column == last,
                              [ONE_ROW] = row == last, [DIAGONAL] = row == column};
    return is_filled[pattern] ? 1 + (random_bits(random) >> (pattern == SPARSE ? 60 : 20)) : 0;
}

/* From raw moments, where the stage takes them about the means. */
static void describe(const uint64_t *counts, size_t side, size_t pitch, double *features)
{
    long double total = 0, contrast = 0, closeness = 0, squares = 0, logs = 0, products = 0;
    long double sums[2] = {0}, seconds[2] = {0};
    size_t seen[2] = {0};
    bool varies[2] = {false};
    for (size_t i = 0; i < side * side; i++) {
        const size_t at[] = {i / side, i % side};
        long double count = counts[at[0] * pitch + at[1]], apart = (long double)at[0] - at[1];
        if (count == 0)
            continue;
        for (int axis = 0; axis < 2; axis++) {
            varies[axis] |= total > 0 && seen[axis] != at[axis];
            seen[axis] = at[axis];
            sums[axis] += count * at[axis];
            seconds[axis] += count * at[axis] * at[axis];
        }
        total += count;
        contrast += count * apart * apart;
        closeness += count / (1 + apart * apart);
        squares += count * count;
        logs += count * logl(count);
        products += count * at[0] * at[1];
    }
    long double spread =
        sqrtl((total * seconds[0] - sums[0] * sums[0]) * (total * seconds[1] - sums[1] * sums[1]));
    features[TEXTURE_CONTRAST] = (double)(contrast / total);
    features[TEXTURE_HOMOGENEITY] = (double)(closeness / total);
    features[TEXTURE_ENERGY] = (double)(sqrtl(squares) / total);
    features[TEXTURE_CORRELATION] =
        varies[0] && varies[1] ? (double)((total * products - sums[0] * sums[1]) / spread) : NAN;
    features[TEXTURE_ENTROPY] = (double)(logl(total) - logs / total);
}

static void check_texture(struct texture_problem problem, size_t frames)
{
    size_t blocks = (size_t)problem.block_count, bins = (size_t)problem.starts[blocks];
    size_t matrices = frames * problem.relation_count;
    struct random random = test_random(bins);
    uint64_t *counts = test_memory(matrices * bins * bins, sizeof *counts);
    double(*expected)[TEXTURE_COUNT] = test_memory(matrices * blocks, sizeof *expected);
    for (size_t i = 0; i < matrices * blocks; i++) {
        size_t start = (size_t)problem.starts[i % blocks],
               side = (size_t)problem.starts[i % blocks + 1] - start;
        uint64_t *corner = counts + i / blocks * bins * bins + start * (bins + 1);
        for (size_t cell = 0; cell < side * side; cell++)
            corner[cell / side * bins + cell % side] = pattern_count(
                &random, i / blocks % PATTERN_COUNT, cell / side, cell % side, side - 1);
        describe(corner, side, bins, expected[i]);
    }
    struct texture_arguments call = {frames, counts};
    struct trial trial = {STAGE_TEXTURE, &problem, frames, &call, sizeof call};
    trial_input(&trial, &call.matrices, matrices * bins * bins * sizeof *counts);
    for (int feature = 0; feature < TEXTURE_COUNT; feature++)
        trial_output(&trial, &call.features[feature], matrices * blocks * sizeof(float));
    const struct texture_arguments *tuned = trial_run(&trial);
    for (size_t i = 0; i < matrices * blocks; i++)
        for (int feature = 0; feature < TEXTURE_COUNT; feature++) {
            double got = tuned->features[feature][i], wanted = expected[i][feature];
            expect(is_near(got, wanted, 1e-9 + 2e-7 * fabs(wanted)),
                   "%zu bins: feature %d of block %zu is %.9g, not %.9g", bins, feature, i, got,
                   wanted);
        }
}

static void matrices_of_every_size_and_pattern_are_described(void **state)
{
    (void)state;
    static const int sizes[] = {1, 2, 15, 16, 17, 257};
    for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++)
        check_texture((struct texture_problem){3, 1, {0, sizes[i]}}, 2);
}

static void each_plane_is_described_alone(void **state)
{
    (void)state;
    check_texture((struct texture_problem){2, 4, {0, 5, 6, 39, 41}}, 7);
}

static const struct CMUnitTest tests[] = {
    cmocka_unit_test(matrices_of_every_size_and_pattern_are_described),
    cmocka_unit_test(each_plane_is_described_alone),
};
SUITE(texture, tests, true);
