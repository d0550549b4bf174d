/* Every fixed limit. docs/limits.md states them for users. */
#ifndef SLABCORR_BASE_LIMITS_H
#define SLABCORR_BASE_LIMITS_H

#include <stddef.h>

enum {
    LIMIT_DATASET_AXES = 12,
    LIMIT_IMAGE_SIDE = 1 << 24,
    /* With its sides rounded up to powers of two. A GPU indexes a tile's sums with an int. */
    LIMIT_TEMPLATE_PIXELS = 1 << 28,
    LIMIT_PEAKS = 1 << 24,
    LIMIT_SEARCHED_SIDE = 2048, /* of a template */
    LIMIT_ROTATIONS = 1 << 22,
    LIMIT_VARIANTS = 1 << 30, /* templates times rotations */
    LIMIT_WINDOWS = 12,
    LIMIT_WINDOW_PIXELS = 1 << 24,
    LIMIT_NODES = 1 << 30,
    LIMIT_CHANNELS = 16,
    LIMIT_BINS = 1 << 15,
    LIMIT_RELATIONS = 1024,
    LIMIT_DEVICES = 64,
    LIMIT_THREADS = 1024,
    LIMIT_STREAMS = 32,
    /* The frames of a batch of pairs are one axis of a CUDA grid, which ends at 65535. */
    LIMIT_BATCH = (1 << 15) - 1,
    LIMIT_CONFIG_BYTES = 1 << 20,
    LIMIT_TABLE_BYTES = 1 << 28,
    LIMIT_FILES = 1 << 20,
    LIMIT_PAGES = 1 << 24,
    LIMIT_NPY_HEADER_BYTES = 1 << 16,
    LIMIT_METADATA_BYTES = 1 << 28, /* of a Zarr node, or of an OME companion file */
    LIMIT_ZARR_DEPTH = 16,
    LIMIT_ZARR_NODES = 1 << 16,
};

/* A pixel's index is half of a peak's 64-bit sort key. */
#define LIMIT_IMAGE_PIXELS (((size_t)1 << 32) - 1)
#define LIMIT_FRAMES ((size_t)1 << 40)
/* Two counts of frames share a 64-bit sum. */
#define LIMIT_SUMMED_FRAMES (((size_t)1 << 31) - 1)
#define LIMIT_SERIES_FRAMES                                                                        \
    ((size_t)1 << 27) /* of dynamics, whose counts of pairs are then exact */

#endif
