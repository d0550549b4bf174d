#include "io/reader.h"

#include <stdlib.h>

#include "io/pipeline.h"
#include "io/staging.h"

struct error *reader_open(struct reader *reader, const struct stack *stack, struct crew *crew)
{
    *reader =
        (struct reader){stack, crew, calloc((size_t)crew->size, sizeof *reader->decoders), NULL};
    return reader->decoders ? NULL : error_out_of_memory();
}

void reader_close(struct reader *reader)
{
    staging_destroy(reader->staging);
    for (int thread = 0; reader->decoders && thread < reader->crew->size; thread++)
        decoder_release(&reader->decoders[thread]);
    free(reader->decoders);
    *reader = (struct reader){0};
}

struct error *reader_stage(struct reader *reader, size_t frames_in_flight, size_t most_bytes)
{
    return staging_create(reader, frames_in_flight, most_bytes, &reader->staging);
}

struct error *reader_start(const struct reader *reader, struct frame_read *read, size_t first,
                           size_t count, void *destination)
{
    if (reader->staging)
        return staging_copy(reader->staging, first, count, destination);
    return frame_read_post(read, reader, first, count, destination,
                           stack_frame_bytes(reader->stack));
}

struct error *reader_finish(const struct reader *reader, struct frame_read *read)
{
    return reader->staging ? NULL : crew_wait(reader->crew, &read->job);
}

struct error *stack_read_now(const struct stack *stack, size_t first, size_t count,
                             void *destination)
{
    struct crew crew;
    struct reader reader;
    struct frame_read read = {0};
    crew_init(&crew, crew_thread() + 1);
    struct error *error = reader_open(&reader, stack, &crew);
    if (!error) {
        error = reader_start(&reader, &read, first, count, destination);
        error = error_first(error, reader_finish(&reader, &read));
    }
    frame_read_release(&read);
    reader_close(&reader);
    crew_destroy(&crew);
    return error;
}
