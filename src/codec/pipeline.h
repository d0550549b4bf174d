/* A dataset's filters, undone in reverse order. */
#ifndef SLABCORR_CODEC_PIPELINE_H
#define SLABCORR_CODEC_PIPELINE_H

#include "base/error.h"
#include "codec/codec.h"

enum { PIPELINE_MAX_FILTERS = 6 };

struct pipeline {
    int count;
    struct filter filters[PIPELINE_MAX_FILTERS];
};

/* One thread's. Starts zeroed. */
struct decoder {
    struct codec_context context;
    struct scratch stored, between[2], decoded;
};

void decoder_release(struct decoder *decoder);

/* Whether every filter is built in, and each one's decoded size follows from the chunk's. */
bool pipeline_is_built_in(const struct pipeline *pipeline);

/* `skipped` has a bit for each filter that was not applied to this chunk. */
struct error *pipeline_decode(const struct pipeline *pipeline, uint32_t skipped,
                              struct decoder *decoder, struct coding chunk);

#endif
