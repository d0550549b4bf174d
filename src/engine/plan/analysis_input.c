#include "engine/plan/analysis_input.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "engine/resume/identity.h"
#include "formats/hdf5/result/result_values.h"
#include "formats/table_file.h"
#include "io/image_file.h"

/* Hashing an image takes longer than reading it. */
static void note_bytes(struct plan *plan, const void *data, size_t bytes)
{
    if (identity_may_need_pixels(plan->job))
        plan->image_hash = hash_bytes(plan->image_hash, data, bytes);
}

static void note_values(struct plan *plan, const double *values, size_t count)
{
    note_bytes(plan, values, count * sizeof *values);
}

static struct error *load_image(void *context, const char *name, struct image *image)
{
    struct plan *plan = context;
    struct error *error = image_load(name, &plan->stack, &plan->log, image);
    if (!error)
        note_values(plan, image->pixels, shape_volume(image->shape));
    return error;
}

static struct error *load_bank(void *context, const char *name, struct image_bank *bank)
{
    struct plan *plan = context;
    struct error *error = image_load_bank(name, &plan->stack, &plan->log, bank);
    if (!error)
        note_values(plan, bank->images.pixels, bank->count * shape_volume(bank->images.shape));
    return error;
}

static struct error *load_table(void *context, const char *name, struct number_table *table)
{
    struct plan *plan = context;
    struct error *error = table_load(name, &plan->log, table);
    if (!error)
        note_values(plan, table->values, table->rows * table->columns);
    return error;
}

static struct error *load_result(void *context, const char *name, struct dataset_part part,
                                 struct loaded_values *loaded)
{
    struct plan *plan = context;
    struct error *error =
        result_values_load(name, plan->job->analysis->name, part, &plan->log, loaded);
    if (!error && loaded->values)
        note_values(plan, loaded->values, size_min(loaded->count - part.first, part.most));
    return error;
}

static struct error *read_result(void *context, const char *name, struct dataset_part part,
                                 struct loaded_values *loaded)
{
    const struct plan *plan = context;
    return result_values_load(name, plan->job->analysis->name, part, NULL, loaded);
}

static struct error *read_through(struct plan *plan, const struct detector *detector, size_t first,
                                  size_t count, void *frames)
{
    struct stack stack = plan->stack;
    stack.first_frame = first;
    stack.frame_count = count;
    struct error *error = detector_read_frames(detector, &stack, (struct item_range){0, count},
                                               plan_threads(plan), frames);
    if (error && error->is_shortage)
        error_free(atomic_exchange(&plan->read_shortage,
                                   error_as_shortage(error_failed("%s", error->message))));
    return error;
}

static bool is_selected(const struct stack *stack, size_t frame)
{
    size_t distance = frame - stack->first_frame;
    return frame >= stack->first_frame && distance % stack->frame_step == 0 &&
           distance / stack->frame_step < stack->frame_count;
}

/* An array is known by its selected frames, but the plan may take another as its reference. */
static struct error *read_frames(void *context, size_t first, size_t count, void *frames)
{
    struct plan *plan = context;
    const struct frame_format *format = &plan->detector.frame;
    struct error *error = read_through(plan, &plan->detector, first, count, frames);
    if (!error && plan->log.arrays.count > 0 && !is_selected(&plan->stack, first))
        note_bytes(plan, frames, shape_volume(format->shape) * pixel_size(format->type));
    return error;
}

static struct error *read_stored_frames(void *context, size_t first, size_t count, void *frames)
{
    struct plan *plan = context;
    struct detector as_stored = detector_as_stored(&plan->stack);
    return read_through(plan, &as_stored, first, count, frames);
}

/* Each thread needs room for its frame, and a large one gets threads from the reader instead. */
static bool is_array_of_small_frames(const struct plan *plan)
{
    return source_first_part(plan->stack.source)->access == ACCESS_MEMORY &&
           !detector_mask_stack(&plan->detector) &&
           stack_frame_bytes(&plan->stack) <= 16 * MEBIBYTE;
}

struct analysis_input analysis_input_make(struct plan *plan)
{
    const struct stack *stack = &plan->stack;
    size_t input_frame_count = 1, last_leading = 0;
    int leading_count = 0;
    for (int axis = 0; axis < stack->rank; axis++) {
        if (stack->letters[axis] != 't' || axis == stack->detector_channel_axis)
            continue;
        last_leading = leading_count++ ? stack->extents[axis] : 0;
    }
    for (int axis = 0; axis < stack->rank; axis++)
        input_frame_count *= stack->letters[axis] == 't' ? stack->extents[axis] : 1;
    return (struct analysis_input){
        .frame = plan->detector.frame,
        .corner = stack->region.corner,
        .whole = stack->whole,
        .stored_type = stack->type,
        .is_corrected = plan->detector.dark.pixels || plan->detector.gain.pixels,
        .has_mask_stack = detector_mask_stack(&plan->detector) != NULL,
        .first_frame = stack->first_frame,
        .frame_step = stack->frame_step,
        .frame_count = stack->frame_count,
        .input_frame_count = input_frame_count,
        .last_leading = last_leading,
        .scale = stack->scale,
        .frame_seconds = stack->source->nexus.frame_seconds,
        .warnings = &plan->log.warnings,
        .threads = plan_threads(plan),
        .reads_at_once = is_array_of_small_frames(plan),
        .load_image = load_image,
        .load_bank = load_bank,
        .load_table = load_table,
        .load_result = load_result,
        .read_result = read_result,
        .read_frames = read_frames,
        .read_stored_frames = read_stored_frames,
        .context = plan,
    };
}
