/* Fourier transforms along one axis of some complex fields. Lines may be short of their length on
 * the way in and out, so a transform skips the zeros around a template and the places that no score
 * needs. Neither direction divides by the length. */
#ifndef SLABCORR_KERNELS_LINES_H
#define SLABCORR_KERNELS_LINES_H

#include "common/backend.h"
#include "common/complex_math.h"

struct line_plan {
    int length;
    bool is_double;

    /* The back end's. */
    void *own;
    struct block block;
};

enum line_mode {
    LINES_FORWARD,
    LINES_BACKWARD,
    LINES_FILTER, /* forward, times the conjugate of a spectrum, and backward */
};

/* Strides, in complex numbers. */
struct line_array {
    void *base;
    size_t field, sheet, line, point;
};

/* Each field has `sheets` of `lines`. `to` may be `from`. */
struct line_pass {
    enum line_mode mode;
    int sheets, lines;
    int inputs, outputs; /* the first points of a line; later inputs are 0 */
    struct line_array from, to;

    /* There are `count` groups of fields, and each has a spectrum. */
    size_t count, group;
    struct line_array spectra;
    bool shares_from; /* all groups start from the same fields */
    bool conjugates;  /* the product, so that the spectrum is correlated with the field */
};

SHARED_INLINE size_t line_start(const struct line_array *array, size_t field, size_t sheet,
                                size_t line)
{
    return field * array->field + sheet * array->sheet + line * array->line;
}

#endif
