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

struct tiff_reading {
    bool keeps_values; /* with no palette or min-is-white applied */
    bool keeps_planes; /* also one of alpha, if it is stored apart */
};

/* Of the current directory, until libtiff leaves it. */
struct error *tiff_page_describe(TIFF *tiff, struct tiff_reading reading, struct tiff_page *page);

/* 0 unless the file has the frame's pixels in one piece, with only their byte order to convert. */
uint64_t tiff_page_plain_address(TIFF *tiff, const struct tiff_page *page);

/* Of its last strip or tile. */
uint64_t tiff_page_end(TIFF *tiff);

#endif
