/* Turns the decoded rows of a TIFF page into a frame's pixels. */
#ifndef SLABCORR_FORMATS_TIFF_TIFF_SAMPLES_H
#define SLABCORR_FORMATS_TIFF_TIFF_SAMPLES_H

#include "formats/frame_form.h"

struct tiff_samples {
    int bits;
    size_t interleaved; /* samples to a pixel within one strip or tile */
    bool is_signed, is_float;
    bool is_inverted;
    const uint16_t *palette[3]; /* NULL without one */
    int palette_shift;          /* brings its entries to 8 bits */
};

/* Converts `width` pixels. `plane` is the channel of a row's first sample, and samples past the
 * form's channels are dropped. */
void tiff_samples_convert(const struct tiff_samples *samples, const struct frame_form *form,
                          const uint8_t *row, size_t width, size_t plane, uint8_t *pixels);

#endif
