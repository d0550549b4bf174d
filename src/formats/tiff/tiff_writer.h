/* What goes before and after the pixels of a TIFF stack. ImageJ reads one directory and expects all
 * the pages right after the first, whereas libtiff puts a directory between them. */
#ifndef SLABCORR_FORMATS_TIFF_TIFF_WRITER_H
#define SLABCORR_FORMATS_TIFF_TIFF_WRITER_H

#include <stdio.h>

#include "base/pixel.h"
#include "base/scale.h"

/* Pages in this machine's byte order, with the planes of a frame in a row. No float16. */
struct tiff_stack {
    enum pixel_type type;
    size_t frames, planes, height, width;
    struct scale scale;
    bool is_ome; /* even where ImageJ could describe it */
};

/* It is a BigTIFF only if it must be. The stream's errors are the caller's to find. */
void tiff_write_start(FILE *stream, const struct tiff_stack *stack);
void tiff_write_end(FILE *stream, const struct tiff_stack *stack);

#endif
