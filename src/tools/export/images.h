/* A result's image-shaped dataset as a TIFF or MRC file, with its values unchanged. */
#ifndef SLABCORR_TOOLS_EXPORT_IMAGES_H
#define SLABCORR_TOOLS_EXPORT_IMAGES_H

#include <stdio.h>

#include "formats/hdf5/result/result_reader.h"
#include "io/stack.h"

struct result_images {
    struct stack stack; /* with a frame for each plane */
    size_t planes;      /* of a volume; 0 for images */
    struct scale scale;
};

/* `dataset` may be NULL, for the first of the usual ones. Close them after an error too. */
struct error *result_images_open(const struct result_reader *reader, const char *dataset,
                                 struct result_images *images);
void result_images_close(struct result_images *images);

/* Into a file that is empty. The stream's errors are the caller's to find. */
struct error *result_images_write_tiff(const struct result_images *images, bool is_ome,
                                       FILE *stream);
struct error *result_images_write_mrc(const struct result_images *images, FILE *stream);

#endif
