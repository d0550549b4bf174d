#include "engine/plan/pass.h"

#include <assert.h>
#include <string.h>

#include "base/host.h"

/* The run's three, and at least one worker's. */
enum { COPIES_OF_REDUCTIONS = 4 };

static struct shape boxes_of(const struct pass *pass)
{
    struct shape boxes = pass->plan->stack.region.shape;
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        boxes.size[axis] = int_divide_up(boxes.size[axis], pass->kind->box.size[axis]);
    return boxes;
}

static bool has_boxes(const struct pass *pass)
{
    return !shape_equal(pass->kind->box, pass->plan->stack.region.shape);
}

static size_t tasks_per_box(const struct pass *pass)
{
    size_t tasks = size_multiply(size_divide_up(pass->items.count, pass->kind->items_per_task),
                                 pass->kind->variants);
    assert(tasks > 0);
    return tasks;
}

static struct pass pass_of(const struct plan *plan, struct pass_choice choice)
{
    const struct pass_kind *kind = &plan->analysis.kinds[choice.kind];
    struct pass pass = {plan, kind};
    assert(choice.first_item < plan->item_count && choice.first_frame < plan->stack.frame_count);
    size_t most = size_min(kind->items_per_pass, choice.item_count ? choice.item_count : SIZE_MAX);
    pass.items = (struct item_range){choice.first_item,
                                     size_min(most, plan->item_count - choice.first_item)};
    pass.first_frame = plan->analysis.item.with_first ? choice.first_frame : 0;
    pass.task_count = size_multiply(shape_volume(boxes_of(&pass)), tasks_per_box(&pass));
    pass.granule =
        kind->variants > 1 ? 1 : size_divide_up(plan->item_granule, kind->items_per_task);
    for (size_t i = 0; i < MAX_REDUCTIONS; i++) {
        const struct reduction *own = &kind->reductions[i];
        pass.offsets[i + 1] =
            size_add(pass.offsets[i], size_multiply(size_multiply(own->count, kind->parts),
                                                    own->per_item ? pass.items.count : 1));
    }
    return pass;
}

/* No pass of the kind is larger. */
static struct pass first_pass_of(const struct plan *plan, size_t kind)
{
    return pass_of(plan, (struct pass_choice){kind});
}

struct pass_choice plan_choice(const struct plan *plan, int number)
{
    const struct analysis *analysis = plan->job->analysis;
    struct pass_choice choice = analysis->choose_pass
                                    ? analysis->choose_pass(plan->analysis.state, number)
                                    : (struct pass_choice){(size_t)number};
    choice.kind = size_min(choice.kind, plan->analysis.kind_count - 1);
    return choice;
}

struct pass plan_pass(const struct plan *plan, int number)
{
    struct pass pass = pass_of(plan, plan_choice(plan, number));
    pass.number = number;
    return pass;
}

static struct box with_halo(const struct pass *pass, struct box box)
{
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int halo = pass->kind->halo.at[axis], begin = box.corner.at[axis];
        int after = pass->plan->stack.region.shape.size[axis] - begin - box.shape.size[axis];
        box.corner.at[axis] -= int_min(halo, begin);
        box.shape.size[axis] += int_min(halo, begin) + int_min(halo, after);
    }
    return box;
}

static struct box box_numbered(const struct pass *pass, size_t number)
{
    struct box box = {shape_point(boxes_of(pass), number), pass->kind->box};
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        box.corner.at[axis] *= box.shape.size[axis];
        box.shape.size[axis] = int_min(
            box.shape.size[axis], pass->plan->stack.region.shape.size[axis] - box.corner.at[axis]);
    }
    return box;
}

/* A batch has some variants of one part of one task's items, or all variants of several tasks'. */
struct task_run pass_take(const struct pass *pass, struct item_range tasks)
{
    size_t variants = pass->kind->variants, per_task = pass->kind->items_per_task;
    size_t per_box = tasks_per_box(pass), place = tasks.first % per_box;
    size_t count = size_min(tasks.count, per_box - place);
    struct task_run run = {.variants = {place % variants},
                           .core = box_numbered(pass, tasks.first / per_box)};
    size_t per_part = variants / pass->kind->parts;
    run.part = run.variants.first / per_part;
    run.variants.count = size_min(count, (run.part + 1) * per_part - run.variants.first);
    size_t groups = run.variants.count == variants ? count / variants : 1;
    size_t skipped = place / variants * per_task;
    run.tasks = (struct item_range){tasks.first, groups * run.variants.count};
    run.items = (struct item_range){pass->items.first + skipped,
                                    size_min(groups * per_task, pass->items.count - skipped)};
    run.pixels = with_halo(pass, run.core);
    return run;
}

bool task_runs_share_frames(const struct task_run *a, const struct task_run *b)
{
    return a->items.first == b->items.first && a->items.count == b->items.count &&
           memcmp(&a->core, &b->core, sizeof a->core) == 0;
}

size_t pass_units(const struct pass *pass, struct item_range tasks)
{
    __extension__ unsigned __int128 units =
        size_multiply(pass->items.count, pass->kind->units_per_item);
    return (size_t)(units * (tasks.first + tasks.count) / pass->task_count -
                    units * tasks.first / pass->task_count);
}

bool pass_is_split(const struct pass *pass)
{
    return pass->kind->variants > 1 || has_boxes(pass);
}

bool pass_fills(const struct pass *pass, size_t output)
{
    return !pass->plan->analysis.outputs[output].once && !(pass->kind->omits & OUTPUT_BIT(output));
}

bool pass_reads(const struct pass *pass, size_t output)
{
    return pass->kind->reads & OUTPUT_BIT(output);
}

static bool is_cut_into_boxes(const struct pass *pass, size_t output)
{
    const struct output *own = &pass->plan->analysis.outputs[output];
    return has_boxes(pass) && own->origin_count > 0 &&
           shape_equal(output_image_shape(own), pass->plan->stack.region.shape);
}

struct output_box pass_output_box(const struct pass *pass, const struct task_run *run,
                                  size_t output)
{
    return (struct output_box){output, run->items,
                               is_cut_into_boxes(pass, output) ? &run->core : NULL};
}

size_t pass_output_bytes(const struct pass *pass, const struct task_run *run, size_t output)
{
    size_t bytes = output_bytes(&pass->plan->analysis.outputs[output]);
    size_t pixels = shape_volume(pass->plan->stack.region.shape);
    assert(pixels > 0);
    if (is_cut_into_boxes(pass, output))
        bytes = bytes / pixels * shape_volume(run->core.shape);
    return size_multiply(run->items.count, bytes);
}

struct frame_span pass_frames_of(const struct pass *pass, struct item_range items)
{
    struct item_frames item = pass->plan->analysis.item;
    size_t first = item.with_first + items.first * item.step;
    size_t before = size_min(pass->kind->overlap, first);
    return (struct frame_span){item.with_first + pass->kind->overlap - before, first - before,
                               before + (items.count - 1) * item.step + item.count};
}

size_t pass_frame_bytes(const struct pass *pass, const struct task_run *run,
                        const struct stack *stack)
{
    struct frame_span span = pass_frames_of(pass, run->items);
    return (span.lead + span.count) * stack_box_bytes(stack, run->pixels);
}

size_t pass_put_lead(const struct pass *pass, const struct task_run *run, const struct stack *stack,
                     void *frames)
{
    struct shape shape = run->pixels.shape;
    size_t size = pixel_size(stack->type), row_bytes = (size_t)shape.size[AXIS_X] * size;
    size_t rows = pass_frames_of(pass, run->items).lead * shape_rows(shape);
    for (size_t row = 0; row < rows; row++) {
        struct point start =
            point_add(run->pixels.corner, shape_row_start(shape, row % shape_rows(shape)));
        const struct held_frame *held = pass->first_frame && row < shape_rows(shape)
                                            ? &pass->plan->later_first
                                            : &pass->plan->first;
        const char *from = stack == &pass->plan->stack ? held->pixels : held->mask;
        memcpy((char *)frames + row * row_bytes,
               from + shape_index(stack->region.shape, start) * size, row_bytes);
    }
    return rows * row_bytes;
}

static struct task_run largest_run(const struct pass *pass, size_t capacity)
{
    struct task_run run = pass_take(pass, (struct item_range){0, capacity});
    for (int axis = 0; axis < AXIS_COUNT; axis++)
        run.pixels.shape.size[axis] =
            (int)size_min((size_t)run.core.shape.size[axis] + 2 * (size_t)pass->kind->halo.at[axis],
                          (size_t)pass->plan->stack.region.shape.size[axis]);
    return run;
}

struct batch_room plan_room(const struct plan *plan, size_t capacity)
{
    struct batch_room room = {0};
    for (size_t kind = 0; kind < plan->analysis.kind_count; kind++) {
        struct pass pass = first_pass_of(plan, kind);
        struct task_run run = largest_run(&pass, capacity);
        struct frame_span span = pass_frames_of(&pass, run.items);
        size_t frames = span.lead + span.count;
        room.items = size_max(room.items, run.items.count);
        room.frames = size_max(room.frames, frames);
        room.pixels = size_max(room.pixels, size_multiply(frames, shape_volume(run.pixels.shape)));
        for (size_t i = 0; i < plan->analysis.output_count; i++)
            if (pass_fills(&pass, i) || pass_reads(&pass, i))
                room.output_bytes[i] =
                    size_max(room.output_bytes[i], pass_output_bytes(&pass, &run, i));
    }
    return room;
}

size_t plan_task_bytes(const struct plan *plan)
{
    const struct stack *masks = detector_mask_stack(&plan->detector);
    size_t most = 1;
    if (plan->analysis.task_bytes)
        return plan->analysis.task_bytes;
    for (size_t kind = 0; kind < plan->analysis.kind_count; kind++) {
        struct pass pass = first_pass_of(plan, kind);
        struct task_run run = largest_run(&pass, 1);
        size_t bytes = size_multiply(run.items.count * plan->analysis.item.step,
                                     stack_box_bytes(&plan->stack, run.pixels) +
                                         (masks ? stack_box_bytes(masks, run.pixels) : 0));
        for (size_t i = 0; i < plan->analysis.output_count; i++)
            if (pass_fills(&pass, i) || pass_reads(&pass, i))
                bytes = size_add(bytes, pass_output_bytes(&pass, &run, i));
        most = size_max(most, bytes / pass.kind->variants);
    }
    return most;
}

static void complete_kind(const struct plan *plan, struct pass_kind *kind)
{
    kind->items_per_task = size_max(kind->items_per_task, 1);
    kind->variants = size_max(kind->variants, 1);
    kind->parts = size_max(kind->parts, 1);
    assert(kind->variants % kind->parts == 0 && (kind->parts == 1 || plan->analysis.fills_device));
    if (kind->items_per_pass == 0)
        kind->items_per_pass = plan->item_count;
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        int whole = plan->stack.region.shape.size[axis], *own = &kind->box.size[axis];
        *own = *own > 0 ? int_min(*own, whole) : whole;
    }
}

/* Two tasks must never write the same place, and a task that is repeated must read the same. */
static struct error *check_outputs(const struct pass *pass)
{
    const struct analysis_plan *analysis = &pass->plan->analysis;
    for (size_t i = 0; i < analysis->output_count; i++) {
        const struct output *output = &analysis->outputs[i];
        if (pass_reads(pass, i) && (pass_fills(pass, i) || output->once))
            return error_failed("a pass cannot read %s", output->name);
        bool has_own_part = pass->kind->variants == 1 && is_cut_into_boxes(pass, i);
        bool is_unflaggable =
            output->is_status && (output->once || output_bytes(output) != sizeof(uint16_t));
        if (pass_is_split(pass) && (is_unflaggable || (pass_fills(pass, i) && !has_own_part)))
            return error_failed("a pass that splits its items cannot fill %s", output->name);
    }
    if (has_boxes(pass) && pass->plan->input.channels.count > 1)
        return error_failed("a pass cannot cut colour frames into boxes");
    return NULL;
}

static struct error *check_memory(const struct pass *pass, size_t available)
{
    size_t bytes = size_multiply(pass_reduced_count(pass), COPIES_OF_REDUCTIONS * sizeof(int64_t));
    if (bytes <= available)
        return NULL;
    const struct reduction *reductions = pass->kind->reductions, *largest = reductions;
    for (size_t i = 1; i < MAX_REDUCTIONS; i++)
        largest = reductions[i].count > largest->count ? &reductions[i] : largest;
    return stack_blame(&pass->plan->stack,
                       error_refused("gathering the %s needs %s, but only %s of memory is free; "
                                     "use --roi",
                                     largest->name, format_bytes(bytes).text,
                                     format_bytes(available).text));
}

struct error *plan_passes(struct plan *plan)
{
    size_t available = host_available_memory();
    plan->tasks_are_items = !plan->analysis.is_series;
    for (size_t kind = 0; kind < plan->analysis.kind_count; kind++) {
        complete_kind(plan, &plan->analysis.kinds[kind]);
        struct pass pass = first_pass_of(plan, kind);
        struct error *error = error_first(check_outputs(&pass), check_memory(&pass, available));
        if (error)
            return error;
        plan->task_count = size_max(plan->task_count, pass.task_count);
        plan->task_granule = size_max(plan->task_granule, pass.granule);
        plan->reduced_count = size_max(plan->reduced_count, pass_reduced_count(&pass));
        plan->held_count = size_max(plan->held_count, pass_held_count(&pass));
        plan->has_boxes |= has_boxes(&pass);
        plan->has_lead |= pass_frames_of(&pass, (struct item_range){0, 1}).lead > 0;
        plan->tasks_are_items &= !pass_is_split(&pass) && pass.task_count == pass.items.count;
    }
    return NULL;
}
