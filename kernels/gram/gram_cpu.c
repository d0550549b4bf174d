/* Both kinds go through floats. A lane sums so few products that those of bytes stay exact. */
#include "base/simd.h"
#include "gram/gram.h"

enum { TILE = 48, PANEL_CELLS = 8, PANEL = PANEL_CELLS * CELL, LANES = 8, ROWS = 4, COLUMNS = 3 };

SHARED_INLINE void load_panel(const struct gram_call *call, size_t first_row, size_t first_cell,
                              float (*panel)[PANEL])
{
    for (size_t cell = 0; cell < PANEL_CELLS; cell++)
        for (size_t row = 0; row < TILE; row++) {
            float *to = panel[row] + cell * CELL;
            bool exists = first_cell + cell < call->cell_count && first_row + row < call->rows;
            const char *from = call->cells + (exists ? first_cell + cell : 0) * call->cell_bytes;
            size_t at = exists ? (first_row + row) * CELL : 0;
            if (call->are_counts)
                for (size_t i = 0; i < CELL; i++)
                    to[i] = (float)(exists * ((const uint8_t *)from)[at + i]);
            else
                for (size_t i = 0; i < CELL; i++)
                    to[i] = (float)exists * ((const float *)from)[at + i];
        }
}

SHARED_INLINE void multiply(float (*rows)[PANEL], float (*columns)[PANEL], double *sums)
{
    typedef float lanes
        __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));
    lanes partial[ROWS][COLUMNS] = {0};
    for (int k = 0; k < PANEL; k += LANES) {
        UNROLLED
        for (int i = 0; i < ROWS; i++) {
            UNROLLED
            for (int j = 0; j < COLUMNS; j++)
                partial[i][j] += *(const lanes *)(rows[i] + k) * *(const lanes *)(columns[j] + k);
        }
    }
    UNROLLED
    for (int i = 0; i < ROWS; i++) {
        UNROLLED
        for (int j = 0; j < COLUMNS; j++) {
            lanes own = partial[i][j];
            sums[i * TILE + j] +=
                ((own[0] + own[4]) + (own[2] + own[6])) + ((own[1] + own[5]) + (own[3] + own[7]));
        }
    }
}

SIMD_CLONES static struct error *add_tile(void *context, size_t index, int thread)
{
    (void)thread;
    const struct gram_call *call = context;
    size_t tiles = size_divide_up(call->rows, TILE), top = index / tiles * TILE,
           left = index % tiles * TILE;
    if (left > top)
        return NULL;
    _Alignas(64) float rows[TILE][PANEL], columns[TILE][PANEL];
    double sums[TILE * TILE] = {0};
    for (size_t cell = 0; cell < call->cell_count; cell += PANEL_CELLS) {
        load_panel(call, top, cell, rows);
        load_panel(call, left, cell, columns);
        for (size_t i = 0; i < TILE && top + i < call->rows; i += ROWS)
            for (size_t j = 0; j < TILE && left + j < top + i + ROWS; j += COLUMNS)
                multiply(rows + i, columns + j, sums + i * TILE + j);
    }
    for (size_t i = 0; i < TILE && top + i < call->rows; i++)
        for (size_t j = 0; j < TILE && left + j <= top + i; j++)
            call->sums[triangle_index(top + i, left + j)] +=
                llrint(sums[i * TILE + j] * (call->are_counts ? 1 : BLOCK_FIXED_POINT));
    return NULL;
}

void cpu_add_gram(struct queue queue, const struct gram_call *call)
{
    size_t tiles = size_divide_up(call->rows, TILE);
    error_free(thread_pool_run(queue.site->pool, add_tile, (void *)call, tiles * tiles));
}
