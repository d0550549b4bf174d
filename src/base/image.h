/* A single image in host memory: a template, a mask, a flat field. */
#ifndef SLABCORR_BASE_IMAGE_H
#define SLABCORR_BASE_IMAGE_H

#include "base/scale.h"

struct image {
    struct shape shape;
    double *pixels;
    struct scale scale; /* as its file states it */
};

/* Its pixels are those of `count` images, one after another. */
struct image_bank {
    struct image images;
    size_t count;
};

#endif
