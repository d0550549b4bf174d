/* Makes *copies* of templates: turned, with the wedge taken out, and measured under their weights.
 */
#ifndef SLABCORR_KERNELS_TURN_H
#define SLABCORR_KERNELS_TURN_H

#include "search/search.h"
#include "tiles/transform.h"

BEGIN_C_DECLARATIONS

/* The unit copy is the values less the mean, times the scale. Its weighted squares add up to 1. */
struct copy_level {
    double total; /* of the weights */
    double mean;
    double scale;                    /* 0 if the copy is constant, or of no variant */
    double weight_norm, square_norm; /* of the weights, and of the unit copy's weighted squares */
};

/* On the device. */
struct copies {
    struct shape window;
    double *values;
    double *weights;
    size_t weight_stride; /* 0 if all have the same */
    struct copy_level *levels;
};

/* Some entries in a row, of a list that has `per_frame` for each frame. Their variants are the
 * winners', or else count from `first_variant` in each frame. */
struct copy_choice {
    const double *bank;
    size_t first, count, per_frame;
    int first_variant;
    const struct winner *winners;
};

/* It starts zeroed, and must not move. */
struct turner {
    const struct search_problem *problem;
    size_t capacity; /* even */
    struct transform wedge;
    struct complex_float *wedge_gains;
    struct block angles, weights, gains, values, turned_weights, levels, slices;
};

/* Its capacity is no more than `wanted`, rounded up. Close it after an error too. */
struct error *turner_open(struct turner *turner, const struct search_problem *problem,
                          size_t wanted, const struct kernel_site *site);
void turner_close(struct turner *turner);

/* They last until the next call on that stream. */
struct copies turner_run(struct queue queue, const struct turner *turner,
                         struct copy_choice choice);

/* What a frame is correlated with. */
enum kernel_kind {
    KERNEL_PAIR, /* two weighted unit copies */
    KERNEL_WEIGHTS,
    KERNEL_VALUES,
    KERNEL_SQUARES,
};

/* Each frame meets `count` kernels, made of the copies from `first` on. */
struct kernel_choice {
    struct copies copies;
    size_t first, count;
    size_t per_frame; /* copies; 0 if all frames have the same */
};

/* Where the spectra of some frames meet kernels. */
struct meeting {
    const struct transform *transform;
    const void *spectra;
    size_t frame_count;
    void *scratch; /* a slab of the window for each kernel */
    struct shape kept;
};

/* Into [frame][kernel] slabs of `kept`. Pairs are left for keep_best to transform along x. */
void correlate_kernels(struct queue queue, const struct meeting *meeting,
                       const struct kernel_choice *choice, enum kernel_kind kind, void *results);

END_C_DECLARATIONS

#endif
