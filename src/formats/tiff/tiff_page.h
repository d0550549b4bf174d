/* What the tags of a TIFF page say about its pixels. Only for a build with libtiff. */
#ifndef SLABCORR_FORMATS_TIFF_TIFF_PAGE_H
#define SLABCORR_FORMATS_TIFF_TIFF_PAGE_H

#include <tiffio.h>

#include "base/error.h"
#include "formats/tiff/tiff_samples.h"

struct tiff_page {
    struct frame_form form;
    struct tiff_samples samples;
    size_t planes;                    /* those that the frame needs */
    size_t block_height, block_width; /* of a strip or tile */
    size_t row_bytes;                 /* in a block */
    bool is_compressed;
};

/* Of the current directory, until libtiff leaves it. With `keeps_values`, a palette or
 * min-is-white is not applied. */
struct error *tiff_page_describe(TIFF *tiff, bool keeps_values, struct tiff_page *page);

#endif
