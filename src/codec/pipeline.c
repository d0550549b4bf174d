#include "codec/pipeline.h"

#include <stdlib.h>
#include <string.h>

void decoder_release(struct decoder *decoder)
{
    codec_context_release(&decoder->context);
    free(decoder->stored.bytes);
    free(decoder->between[0].bytes);
    free(decoder->between[1].bytes);
    free(decoder->decoded.bytes);
    *decoder = (struct decoder){0};
}

bool pipeline_is_built_in(const struct pipeline *pipeline)
{
    int compressors = 0;
    for (int i = 0; i < pipeline->count; i++) {
        const struct codec *codec = codec_for(pipeline->filters[i].id);
        if (!codec)
            return false;
        compressors += codec->compresses;
    }
    return compressors <= 1;
}

static bool is_applied(uint32_t skipped, int filter)
{
    return filter < PIPELINE_MAX_FILTERS && !(skipped >> filter & 1);
}

static bool is_checksum(int id)
{
    return id == FILTER_FLETCHER32 || id == FILTER_CRC32C;
}

static size_t bytes_before(const struct pipeline *pipeline, uint32_t skipped, int filter,
                           struct coding chunk)
{
    int id = pipeline->filters[filter].id;
    if (is_checksum(id))
        return chunk.input_bytes < CHECKSUM_BYTES ? 0 : chunk.input_bytes - CHECKSUM_BYTES;
    if (!codec_for(id)->compresses)
        return chunk.input_bytes;
    size_t bytes = chunk.output_bytes;
    for (int i = 0; i < filter; i++)
        if (is_applied(skipped, i) && is_checksum(pipeline->filters[i].id))
            bytes += CHECKSUM_BYTES;
    return bytes;
}

struct error *pipeline_decode(const struct pipeline *pipeline, uint32_t skipped,
                              struct decoder *decoder, struct coding chunk)
{
    int last = 0;
    while (last < pipeline->count && !is_applied(skipped, last))
        last++;
    size_t turn = 0;
    for (int i = pipeline->count - 1; i >= last; i--) {
        if (!is_applied(skipped, i))
            continue;
        const struct filter *filter = &pipeline->filters[i];
        struct coding step = chunk;
        step.output_bytes = bytes_before(pipeline, skipped, i, chunk);
        if (is_checksum(filter->id))
            step.output = (uint8_t *)chunk.input;
        else if (i > last || step.output_bytes != chunk.output_bytes)
            step.output = scratch_get(&decoder->between[turn++ % 2], step.output_bytes);
        if (!step.output)
            return error_out_of_memory();

        const struct codec *codec = codec_for(filter->id);
        const char *fault = codec->decode(filter, &decoder->context, step);
        if (fault)
            return error_failed("%s (%s)", fault, codec->name);
        chunk.input = step.output;
        chunk.input_bytes = step.output_bytes;
    }
    if (chunk.input_bytes != chunk.output_bytes)
        return error_failed("it has %zu bytes instead of %zu", chunk.input_bytes,
                            chunk.output_bytes);
    if (chunk.input != chunk.output)
        memcpy(chunk.output, chunk.input, chunk.output_bytes);
    return NULL;
}
