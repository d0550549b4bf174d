#include <stdlib.h>

#include "common/fft.h"
#include "phase/phase.h"

struct error *phase_template_spectrum(const struct phase_problem *problem,
                                      struct complex_double **spectrum)
{
    const struct image *pattern = &problem->score.pattern;
    struct shape field = phase_field_shape(problem);
    struct shape half = shape_of_half_spectrum(field);
    size_t size = shape_volume(field);
    struct complex_double *whole = calloc(size, sizeof *whole);
    *spectrum = calloc(shape_volume(half), sizeof **spectrum);
    if (!whole || !*spectrum) {
        free(whole);
        return error_out_of_memory();
    }

    double largest = 0;
    for (size_t i = 0; i < shape_volume(pattern->shape); i++) {
        whole[shape_index(field, shape_point(pattern->shape, i))].re = pattern->pixels[i];
        largest = fmax(largest, fabs(pattern->pixels[i]));
    }
    double noise_floor = phase_noise_floor(largest, shape_volume(pattern->shape));
    struct error *error = fft_transform(whole, field, FFT_BACKWARD);
    for (size_t i = 0; !error && i < shape_volume(half); i++) {
        struct complex_double value = phase_weigh(whole[shape_index(field, shape_point(half, i))],
                                                  problem->power, noise_floor);
        (*spectrum)[i] = complex_make(value.re / (double)size, value.im / (double)size);
    }
    free(whole);
    return error;
}
