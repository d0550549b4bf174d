/* The input is a chunk's decoded bytes (16 bits), its filter mask and its number of filters (8 bits
 * each); each filter's id (16 bits) and five values (32 bits each); then the chunk as stored. */
#include "codec/pipeline.h"
#include "fuzz.h"

enum { VALUES_READ = 5, MAX_DECODED_BYTES = 1 << 20 };

/* Of just that size, so that a step past either end shows. */
static uint8_t *filled_buffer(size_t bytes, int fill)
{
    uint8_t *buffer = malloc(bytes ? bytes : 1);
    require(buffer);
    return memset(buffer, fill, bytes);
}

static struct pipeline take_pipeline(struct fuzz_input *input)
{
    struct pipeline pipeline = {(int)(take_number(input, 1) % (PIPELINE_MAX_FILTERS + 1))};
    for (int i = 0; i < pipeline.count; i++) {
        pipeline.filters[i].id = (int)take_number(input, 2);
        for (int value = 0; value < VALUES_READ; value++)
            pipeline.filters[i].values[value] = (unsigned)take_number(input, 4);
    }
    return pipeline;
}

/* What a decoder accepts must fill the chunk, whatever was there and whatever it decoded before. */
static void decode_twice(const struct pipeline *pipeline, uint32_t skipped, struct coding chunk)
{
    struct decoder decoder = {0};
    uint8_t *outputs[] = {filled_buffer(chunk.output_bytes, 0x55),
                          filled_buffer(chunk.output_bytes, 0xAA)};
    bool failed[2];
    for (int i = 0; i < 2; i++) {
        chunk.output = outputs[i];
        failed[i] =
            stopped_with(STATUS_FAILED, pipeline_decode(pipeline, skipped, &decoder, chunk));
    }
    require(failed[0] == failed[1]);
    require(failed[0] || memcmp(outputs[0], outputs[1], chunk.output_bytes) == 0);
    free(outputs[0]);
    free(outputs[1]);
    decoder_release(&decoder);
}

/* As when HDF5 reads, and the chunk itself must say how large it is. */
static void decode_for_library(const struct filter *filter, struct coding chunk)
{
    const struct codec *codec = codec_for(filter->id);
    if (!codec->decoded_bytes)
        return;
    chunk.output_bytes = codec->decoded_bytes(filter, chunk.input, chunk.input_bytes);
    if (chunk.output_bytes == 0 || chunk.output_bytes > MAX_DECODED_BYTES)
        return;
    struct codec_context context = {0};
    chunk.output = filled_buffer(chunk.output_bytes, 0);
    codec->decode(filter, &context, chunk);
    codec_context_release(&context);
    free(chunk.output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    size_t decoded_bytes = take_number(&input, 2);
    uint32_t skipped = (uint32_t)take_number(&input, 1);
    struct pipeline pipeline = take_pipeline(&input);
    if (decoded_bytes == 0 || pipeline.count == 0 || !pipeline_is_built_in(&pipeline))
        return INPUT_PASSED_OVER;
    uint8_t *stored = memcpy(filled_buffer(input.size, 0), input.data, input.size);
    struct coding chunk = {stored, input.size, NULL, decoded_bytes};
    decode_twice(&pipeline, skipped, chunk);
    decode_for_library(&pipeline.filters[pipeline.count - 1], chunk);
    require(memcmp(stored, input.data, input.size) == 0);
    free(stored);
    return INPUT_TAKEN;
}
