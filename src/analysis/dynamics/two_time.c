/* From a region's products of blocks to its two-time matrix, which is written in bands of rows. */
#include <stdlib.h>

#include "analysis/dynamics/dynamics.h"
#include "base/host.h"
#include "gram/gram.h"

/* A run holds a triangle on the device, in its ring, and thrice more on the host. */
enum { COPIES_OF_TRIANGLE = 5, BAND_ROWS = 16 };

struct error *two_time_check(const struct dynamics_plan *plan)
{
    size_t blocks = series_blocks(&plan->problem);
    size_t bytes = size_multiply(triangle_index(blocks, 0), COPIES_OF_TRIANGLE * sizeof(int64_t));
    if (bytes <= host_available_memory())
        return NULL;
    return error_refused(
        "--two-time %u makes a matrix of %zux%zu for each region, which needs %s, but only %s of "
        "memory is free; use longer blocks, or --frames",
        plan->problem.block_frames, blocks, blocks, format_bytes(bytes).text,
        format_bytes(host_available_memory()).text);
}

static void fill_band(const int64_t *products, const double *factors, size_t side, size_t top,
                      size_t rows, float *band)
{
    for (size_t i = 0; i < rows; i++) {
        const int64_t *row = products + triangle_index(top + i, 0);
        for (size_t j = 0; j <= top + i; j++)
            band[i * side + j] = (float)((double)row[j] * (factors[top + i] * factors[j]));
    }
    for (size_t j = top + 1; j < side; j++) {
        const int64_t *column = products + triangle_index(j, top);
        __builtin_prefetch(products + triangle_index(size_min(j + 8, side - 1), top));
        __builtin_prefetch(products + triangle_index(size_min(j + 8, side - 1), top) + rows / 2);
        for (size_t i = 0; i < size_min(rows, j - top); i++)
            band[i * side + j] = (float)((double)column[i] * (factors[top + i] * factors[j]));
    }
}

struct matrix_writing {
    const struct result_view *result;
    size_t output, first_row, side;
    const int64_t *products;
    const double *factors;
    float *bands; /* one for each thread */
};

static struct error *write_band(void *context, size_t index, int thread)
{
    const struct matrix_writing *own = context;
    size_t side = own->side, top = index * BAND_ROWS, rows = size_min(BAND_ROWS, side - top);
    float *band = own->bands + (size_t)thread * BAND_ROWS * side;
    fill_band(own->products, own->factors, side, top, rows, band);
    return own->result->write_bytes(own->result->context, own->output,
                                    (own->first_row + top) * side * sizeof *band,
                                    rows * side * sizeof *band, band);
}

static struct error *write_matrix(const struct dynamics_plan *plan, size_t region,
                                  const int64_t *products, const struct result_view *result)
{
    size_t side = series_blocks(&plan->problem);
    double *factors = calloc(side, sizeof *factors);
    float *band = malloc((size_t)result->pool->size * BAND_ROWS * side * sizeof *band);
    struct error *error = factors && band ? NULL : error_out_of_memory();
    for (size_t i = 0; !error && i < side; i++) {
        double sum = plan->block_sums[region * side + i];
        if (plan->progress->holds_floats)
            sum *= plan->block_scales[region * side + i] * sqrt(BLOCK_FIXED_POINT);
        factors[i] = sum != 0 ? sqrt(plan->regions[region].pixels) / sum : NAN;
    }
    struct matrix_writing writing = {
        result, (size_t)plan->output_at[DYNAMICS_TWO_TIME], region * side, side, products, factors,
        band};
    if (!error)
        error =
            thread_pool_run(result->pool, write_band, &writing, size_divide_up(side, BAND_ROWS));
    free(factors);
    free(band);
    return error;
}

struct error *two_time_take(struct dynamics_plan *plan, size_t region, const int64_t *products,
                            const struct result_view *result)
{
    const struct region *own = &plan->regions[region];
    bool starts = own->first_part >= plan->progress->first_part,
         ends = own->first_part + own->part_count <= plan->progress->end_part;
    if (!products || (starts && ends))
        return write_matrix(plan, region, products ? products : plan->open_products, result);
    for (size_t i = 0; i < triangle_index(series_blocks(&plan->problem), 0); i++)
        plan->open_products[i] = products[i] + (starts ? 0 : plan->open_products[i]);
    return ends ? write_matrix(plan, region, plan->open_products, result) : NULL;
}
