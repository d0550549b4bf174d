/* --reference previous. The pass measures each frame against the one before. Where that one turns
 * out bad, the gap is bridged here on the host, since which frames to compare depends on the
 * outcome for those before. */
#include <stdlib.h>

#include "analysis/align/worker.h"
#include "analysis/common/host_stages.h"

struct chain {
    const struct align_plan *plan;
    const struct result_view *result;
    float *fields; /* three, for a non-rigid model */
    uint16_t *local_statuses;

    /* These are opened at the first gap. */
    struct host_stages stages;
    struct align_worker worker;
    char *frames;
};

static struct error *open_bridge(struct chain *chain)
{
    const struct align_plan *plan = chain->plan;
    chain->frames = calloc(2 * plan->pixels, pixel_size(plan->input->frame.type));
    struct error *error =
        chain->frames ? host_stages_start(&chain->stages, 1) : error_out_of_memory();
    if (!error)
        error = align_open(plan, &chain->stages.workspace, &chain->worker);
    return error ? error : workspace_allocate(&chain->stages.workspace);
}

/* Of the two frames that were read. */
static struct error *measure_link(struct chain *chain, const struct frame_shift *start,
                                  struct frame_shift *link)
{
    float shift[AXIS_COUNT], uncertainty[AXIS_COUNT], matrix[AXIS_COUNT + 1][AXIS_COUNT + 1];
    uint16_t status = 0;
    float score = 0;
    struct batch batch = {.item_count = 1,
                          .frames = chain->frames,
                          .outputs = {shift, &score, &status, uncertainty,
                                      matrix, [ALIGN_LOCAL_STATUS] = chain->local_statuses,
                                      chain->fields}};
    struct error *error = measuring_prepare(&chain->worker, STEP_PREVIOUS, &batch);
    if (!error)
        error =
            measuring_run(&chain->worker, STEP_PREVIOUS, &batch, (struct known_motion){0}, start);
    if (!error)
        *link = *(const struct frame_shift *)chain->worker.frame_shifts.base;
    return error;
}

/* The last measurement is the link's, so that its field is. */
static struct error *measure_nearest_cell(struct chain *chain, struct frame_shift *link)
{
    struct frame_shift best = *link, start = link->status ? (struct frame_shift){0} : best;
    lattice_move_near(&chain->plan->lattice, (const float[AXIS_COUNT]){0}, start.shift);
    struct error *error = measure_link(chain, &start, link);
    return !error && lattice_prefers(chain->plan, best, *link) ? measure_link(chain, &best, link)
                                                               : error;
}

static bool is_sound(const struct align_plan *plan, struct frame_shift link)
{
    return !link.status && link.score >= plan->pass_state->least_score;
}

/* A sound link's field takes the place of the one that the pass gave the frame. */
static struct error *measure_across(struct chain *chain, size_t onto, size_t frame,
                                    struct frame_shift *link)
{
    const struct align_plan *plan = chain->plan;
    const struct result_view *result = chain->result;
    size_t frame_bytes = plan->pixels * pixel_size(plan->input->frame.type);
    struct error *error = chain->frames ? NULL : open_bridge(chain);
    for (size_t i = 0; !error && i < 2; i++)
        error = align_read_frame(plan, i ? frame : onto, chain->frames + i * frame_bytes);
    if (!error)
        error = measure_link(chain, NULL, link);
    if (!error && plan->lattice.rank && !is_empty(*link))
        error = measure_nearest_cell(chain, link);
    if (error || !field_floats(plan) || !is_sound(plan, *link))
        return error;
    error = result->write(result->context, ALIGN_INTERIM_SHIFT, frame, 1, chain->fields);
    return error ? error
                 : result->write(result->context, ALIGN_LOCAL_STATUS, frame, 1,
                                 chain->local_statuses);
}

/* The start of the longest run of frames that each match the one before, so that a bad start does
 * not condemn the rest. */
static size_t find_anchor(const struct align_plan *plan)
{
    size_t count = plan->input->frame_count, anchor = count, longest = 0, length = 0;
    for (size_t i = 0; i < count; i++) {
        struct frame_shift link = plan->frame_shifts[i];
        length = is_empty(link) ? 0 : is_sound(plan, link) ? length + 1 : 1;
        if (length > longest) {
            longest = length;
            anchor = i + 1 - length;
        }
    }
    return anchor;
}

static struct frame_shift flagged(struct frame_shift link)
{
    link.status = link.status ? link.status : FLAG_WEAK;
    return link;
}

/* Gives each good frame up to the anchor its link to the good one before. `origin` goes from the
 * anchor to the first. */
static struct error *link_back(struct chain *chain, size_t *origin)
{
    struct frame_shift *links = chain->plan->frame_shifts;
    for (size_t frame = *origin; frame-- > 0;) {
        if (is_empty(links[frame]))
            continue;
        struct frame_shift link = links[*origin];
        struct error *error =
            frame + 1 == *origin ? NULL : measure_across(chain, frame, *origin, &link);
        if (error)
            return error;
        if (is_sound(chain->plan, link)) {
            links[*origin] = link;
            *origin = frame;
        } else {
            links[frame] = flagged(link);
        }
    }
    links[*origin] = (struct frame_shift){.score = 1};
    return NULL;
}

static struct error *link_on(struct chain *chain, size_t anchor)
{
    const struct align_plan *plan = chain->plan;
    for (size_t last = anchor, frame = anchor + 1; frame < plan->input->frame_count; frame++) {
        struct frame_shift *link = &plan->frame_shifts[frame];
        if (is_empty(*link))
            continue;
        struct error *error = frame == last + 1 ? NULL : measure_across(chain, last, frame, link);
        if (error)
            return error;
        if (is_sound(plan, *link))
            last = frame;
        else
            *link = flagged(*link);
    }
    return NULL;
}

/* The total is kept in double, so that rounding does not add up along the chain. */
static void add_maps(const struct align_plan *plan, size_t origin)
{
    struct affine_map total = {turn_by(0)};
    double variances[AXIS_COUNT] = {0};
    for (size_t frame = origin; frame < plan->input->frame_count; frame++) {
        struct frame_shift *own = &plan->frame_shifts[frame];
        if (own->status)
            continue;
        struct affine_map link = map_of_frame(own);
        total = map_compose(&total, &link);
        frame_set_map(own, &total);
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            variances[axis] += (double)own->uncertainty[axis] * own->uncertainty[axis];
            own->uncertainty[axis] = fmaxf((float)sqrt(variances[axis]), LEAST_UNCERTAINTY);
        }
    }
}

static struct error *add_fields(const struct chain *chain, size_t origin)
{
    const struct align_plan *plan = chain->plan;
    const struct result_view *result = chain->result;
    size_t floats = field_floats(plan);
    float *total = chain->fields, *link = total + floats, *both = link + floats;
    memset(total, 0, 2 * floats * sizeof *total);
    memset(chain->local_statuses, 0, shape_volume(plan->grid.nodes) * sizeof(uint16_t));
    struct error *error =
        result->write(result->context, ALIGN_LOCAL_STATUS, origin, 1, chain->local_statuses);
    for (size_t frame = origin; !error && frame < result->item_count; frame++) {
        if (plan->frame_shifts[frame].status)
            continue;
        if (frame > origin)
            error = result->read(result->context, ALIGN_INTERIM_SHIFT, frame, 1, link);
        field_compose(plan, total, link, both);
        memcpy(total, both, floats * sizeof *total);
        field_take_mean(plan, total, plan->frame_shifts[frame].shift);
        if (!error)
            error = result->write(result->context, ALIGN_LOCAL_SHIFT, frame, 1, total);
    }
    return error;
}

static struct error *follow(struct chain *chain, size_t *origin)
{
    size_t anchor = *origin;
    struct error *error = link_back(chain, origin);
    if (!error)
        error = link_on(chain, anchor);
    if (error)
        return error;
    add_maps(chain->plan, *origin);
    return field_floats(chain->plan) ? add_fields(chain, *origin) : NULL;
}

struct error *align_chain(struct align_plan *plan, const struct result_view *result, size_t *origin)
{
    *origin = find_anchor(plan);
    if (*origin == plan->input->frame_count)
        return NULL;
    struct chain chain = {plan, result, calloc(3 * field_floats(plan) + 1, sizeof(float)),
                          calloc(shape_volume(plan->grid.nodes) + 1, sizeof(uint16_t))};
    struct error *error =
        chain.fields && chain.local_statuses ? follow(&chain, origin) : error_out_of_memory();
    host_stages_close(&chain.stages);
    free(chain.frames);
    free(chain.local_statuses);
    free(chain.fields);
    return error;
}
