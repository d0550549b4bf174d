#include "engine/plan/analysis_input.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "formats/hdf5/result/result_values.h"
#include "io/image_file.h"

static struct error *load_image(void *context, const char *name, struct image *image)
{
    struct plan *plan = context;
    struct error *error = image_load(name, &plan->stack, &plan->input_files, image);
    if (!error)
        error = name_list_take(&plan->input_names, strdup(name));
    if (!error)
        plan->image_hash = hash_bytes(plan->image_hash, image->pixels,
                                      shape_volume(image->shape) * sizeof(double));
    return error;
}

static struct error *load_result(void *context, const char *name, const char *dataset,
                                 double **values, size_t *count)
{
    struct plan *plan = context;
    struct error *error = result_values_load(name, plan->job->analysis->name, dataset,
                                             &plan->input_files, &plan->input_names, values, count);
    if (!error)
        plan->image_hash = hash_bytes(plan->image_hash, *values, *count * sizeof **values);
    return error;
}

static struct error *read_frames(void *context, size_t first, size_t count, void *frames)
{
    const struct plan *plan = context;

    struct stack stack = plan->stack;
    stack.first_frame = first;
    stack.frame_count = count;
    size_t asked = plan->job->settings->threads;
    int threads = omp_in_parallel() ? 1 : asked ? (int)asked : omp_get_max_threads();
    return detector_read_frames(&plan->detector, &stack, (struct item_range){0, count}, threads,
                                frames);
}

struct analysis_input analysis_input_make(struct plan *plan)
{
    const struct stack *stack = &plan->stack;
    size_t input_frame_count = 1;
    for (int axis = 0; axis < stack->rank; axis++)
        input_frame_count *= stack->letters[axis] == 't' ? stack->extents[axis] : 1;
    return (struct analysis_input){
        .frame = plan->detector.frame,
        .corner = stack->region.corner,
        .whole = stack->whole,
        .stored_type = stack->type,
        .is_corrected = plan->detector.dark.pixels || plan->detector.gain.pixels,
        .first_frame = stack->first_frame,
        .frame_step = stack->frame_step,
        .frame_count = stack->frame_count,
        .input_frame_count = input_frame_count,
        .load_image = load_image,
        .load_result = load_result,
        .read_frames = read_frames,
        .context = plan,
    };
}
