#include "engine/resume/identity.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/hash.h"
#include "io/file_state.h"
#include "io/reader.h"

enum { SAMPLED_FRAMES = 8 };

/* A frame that cannot be read counts as such; the run will say so when it gets there. */
static struct error *hash_frames(const struct stack *stack, size_t samples, uint64_t *hash)
{
    void *frame = malloc(stack_frame_bytes(stack));
    if (!frame)
        return error_out_of_memory();
    for (size_t i = 0; i < samples; i++) {
        struct error *error = stack_read_now(
            stack, i * (stack->frame_count - 1) / size_max(samples - 1, 1), 1, frame);
        *hash = hash_bytes(*hash, frame, error ? 0 : stack_frame_bytes(stack));
        error_free(error);
    }
    free(frame);
    return NULL;
}

struct error *identity_hash_array(struct plan *plan, const struct stack *stack)
{
    if (!stack || source_first_part(stack->source)->access != ACCESS_MEMORY)
        return NULL;
    size_t bytes = stack_frame_bytes(stack);
    uint64_t sum = 0;
    struct error *error = NULL;
#pragma omp parallel num_threads(plan_threads(plan)) default(none)                                 \
    shared(plan, stack, bytes, error) reduction(+ : sum)
    {
        void *frame = malloc(bytes);
        struct error *own = frame ? NULL : error_out_of_memory();
#pragma omp for
        for (size_t i = 0; i < stack->frame_count; i++) {
            own = own ? own : error_if_cancelled(plan->job->cancel);
            own = own ? own : stack_read_now(stack, i, 1, frame);
            sum += own ? 0 : hash_words(hash_bytes(HASH_START, &i, sizeof i), frame, bytes);
        }
        free(frame);
#pragma omp critical
        error = error_first(error, own);
    }
    plan->image_hash = hash_bytes(plan->image_hash, &sum, sizeof sum);
    return error;
}

static struct error *hash_pixels(const struct plan *plan, uint64_t *hash)
{
    const struct stack *stack = &plan->stack;
    const struct detector *detector = &plan->detector;
    size_t pixels = shape_volume(detector->frame.shape);
    *hash = hash_bytes(plan->image_hash, detector->mask, detector->mask ? pixels : 0);
    *hash = hash_bytes(*hash, detector->dark.pixels,
                       detector->dark.pixels ? pixels * sizeof(double) : 0);
    *hash = hash_bytes(*hash, detector->gain.pixels,
                       detector->gain.pixels ? pixels * sizeof(double) : 0);
    /* Where chunks run along time, each frame costs as much as all that share them. */
    size_t samples = size_clamp(SAMPLED_FRAMES / plan->item_granule, 1, stack->frame_count);
    const struct stack *masks = detector_mask_stack(detector);
    struct error *error = hash_frames(stack, samples, hash);
    return error || !masks ? error : hash_frames(masks, samples, hash);
}

bool identity_may_need_pixels(const struct job *job)
{
    /* Only FILE:/path can lead into an input. */
    return !job->result && (job->arrays.count > 0 || strchr(job->settings->output, ':'));
}

/* Writing results into an input changes its size and time, so a sample of its pixels stands in.
 * Arrays have only their pixels, which are all in the plan's hash. */
static struct error *write_input_state(FILE *stream, const struct plan *plan,
                                       const char *written_file, struct thread_pool *pool)
{
    const struct stack *stack = &plan->stack;
    const struct name_list *files = &plan->log.files;
    fprintf(stream, "the input's shape = %s %s\n", format_extents(stack->extents, stack->rank).text,
            pixel_type_name(stack->type));
    /* The choices do not tell an option that takes the input's scale from one that is none. */
    const struct settled_options *settled = &plan->analysis.settled;
    for (size_t i = 0; scale_is_stated(&stack->source->scale) && i < settled->count; i++)
        fprintf(stream, "the automatic %s = %s\n", settled->options[i].name,
                settled->options[i].value.text);
    for (size_t i = 0; i < plan->log.arrays.count; i++) {
        const struct named_array *own = &plan->log.arrays.arrays[i];
        fprintf(stream, "the shape of %s = %s\n", own->name,
                format_extents(own->array.extents, own->array.rank).text);
    }
    bool needs_sample = plan->log.arrays.count > 0;
    struct error *error = NULL;
    for (size_t i = 0; written_file && i < files->count; i++)
        needs_sample |= same_file(written_file, files->names[i]);
    for (size_t i = 0, count = 0; !error && i < files->count; i += count) {
        count = input_log_series_length(&plan->log, i);
        if (count > 1 || !((i > 0 && strcmp(files->names[i], files->names[i - 1]) == 0) ||
                           (written_file && same_file(written_file, files->names[i]))))
            error = file_state_write(stream, &files->names[i], count, written_file, pool);
    }
    uint64_t hash = 0;
    if (!error && needs_sample)
        error = hash_pixels(plan, &hash);
    if (needs_sample)
        fprintf(stream, "the input's pixels = hash %016" PRIx64 "\n", hash);
    return error;
}

struct error *identity_make(const struct plan *plan, const char *written_file,
                            struct thread_pool *pool, char **identity)
{
    size_t size = 0;
    FILE *stream = open_memstream(identity, &size);
    if (!stream)
        return error_out_of_memory();
    fputs(plan->job->choices, stream);
    struct error *error = write_input_state(stream, plan, written_file, pool);
    return fclose(stream) == 0 ? error : error_first(error, error_out_of_memory());
}
