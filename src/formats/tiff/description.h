/* What ImageJ, OME and tifffile write in a TIFF's first ImageDescription. */
#ifndef SLABCORR_FORMATS_TIFF_DESCRIPTION_H
#define SLABCORR_FORMATS_TIFF_DESCRIPTION_H

#include "formats/hyperstack.h"

enum tiff_writer { WRITER_UNKNOWN, WRITER_IMAGEJ, WRITER_OME, WRITER_TIFFFILE };

struct tiff_description {
    const char *text;
    const char *file_name; /* without its folder */
    double resolution[2];  /* pixels in a unit along y and x, by the page's tags; or 0 */
    size_t page_values;    /* its pixels times its samples */
};

enum tiff_writer description_writer(const char *text);

/* Only a lack of memory is an error. */
struct error *description_read(const struct tiff_description *description,
                               struct picture_contents *contents);

#endif
