/* Most TIFF stacks repeat one directory, with other addresses in it. libtiff takes longer to read
 * one than a GPU does for the page, so a plain page's successors are first compared with it. */
#ifndef SLABCORR_FORMATS_TIFF_TWIN_DIRECTORY_H
#define SLABCORR_FORMATS_TIFF_TWIN_DIRECTORY_H

#include "base/portable.h"

enum { TWIN_MAX_TAGS = 64, TWIN_MAX_BYTES = 8 + 20 * TWIN_MAX_TAGS + 8 };

struct twin_directory {
    int descriptor;
    bool is_big_tiff, is_big_endian;
    size_t file_size, page_bytes, strip_bytes;
    uint64_t next; /* the directory after the last that was read; 0 at the end */

    size_t size; /* of the model; 0 if there is none */
    uint8_t model[TWIN_MAX_BYTES];
};

/* The directory at `offset` becomes the model, unless it is too long. Its page must be plain. */
void twin_directory_learn(struct twin_directory *twin, uint64_t offset);

/* If the next directory describes its pixels as the model does, and they lie in the file with no
 * gap, this moves past it and gives their address. Otherwise it gives 0. */
uint64_t twin_directory_follow(struct twin_directory *twin);

#endif
