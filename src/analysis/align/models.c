/* The levels, the nodes and the turns with which a model is fitted. */
#include "analysis/align/worker.h"

enum { LEAST_HALVED_SIDE = 40, LARGEST_SEARCHED_SIDE = 100, LEAST_BLOCK = 4, MOST_TURNS = 255 };

/* From one searched turn to the next, a pixel on the edge of the last level moves by so many. */
#define TURN_STEP_PIXELS 2.4

static int longest_side(struct shape shape)
{
    return int_max(int_max(shape.size[AXIS_Z], shape.size[AXIS_Y]), shape.size[AXIS_X]);
}

static void add_levels(struct fit_problem *fitting, double largest_bin)
{
    for (int bin = 2; bin <= largest_bin && fitting->level_count < MAX_FIT_LEVELS; bin *= 2) {
        struct fit_level level = fitting->levels[fitting->level_count - 1];
        if (longest_side(level.shape) <= LARGEST_SEARCHED_SIDE)
            return;
        for (int axis = 0; axis < AXIS_COUNT; axis++) {
            int factor = level.shape.size[axis] >= LEAST_HALVED_SIDE ? 2 : 1;
            level.shape.size[axis] /= factor;
            level.bin.size[axis] *= factor;
        }
        fitting->levels[fitting->level_count++] = level;
    }
}

struct error *align_pose_fit(struct align_plan *plan)
{
    struct fit_problem *fitting = &plan->fitting;
    struct shape shape = plan->registration.shape;
    int axes = plan->registration.axis_count;
    *fitting = (struct fit_problem){plan->registration, plan->model, .level_count = 1,
                                    .levels = {{shape, {{1, 1, 1}}}}};
    if (plan->model == MODEL_TRANSLATION || plan->settings->shifts)
        return NULL;
    bool bends = plan->model == MODEL_NONRIGID;
    struct error *error =
        bends ? take_size(plan->settings->block, axes, LEAST_BLOCK, &fitting->block) : NULL;
    if (error)
        return error_add_context(error, "--block");
    /* Binning must leave a lattice its waves, and a block some pixels. */
    const double *period = plan->lattice.generators[0];
    double largest_bin =
        plan->lattice.rank ? hypot(hypot(period[0], period[1]), period[2]) / 4 : INFINITY;
    double spacing[AXIS_COUNT] = {1, 1, 1};
    for (int axis = AXIS_COUNT - axes; axis < AXIS_COUNT; axis++) {
        int *block = &fitting->block.size[axis];
        *block = int_min(*block, shape.size[axis]);
        /* A matrix needs nodes only for its uncertainty, which is the scatter among them. */
        spacing[axis] =
            bends ? fmax(*block / 4.0, fmin(*block / 2.0, 8))
                  : fmax(int_clamp(shape.size[axis] / 16, 8, 32), 4.0 * plan->registration.blur);
        largest_bin = fmin(largest_bin, bends ? fmax(spacing[axis] / 4, 2) : INFINITY);
    }
    fitting->grid = node_grid_over(shape, spacing);
    if (bends)
        plan->grid = fitting->grid;
    add_levels(fitting, largest_bin);
    plan->turn_search =
        (struct registration_problem){axes, fitting->levels[fitting->level_count - 1].shape,
                                      INFINITY, 1, .is_periodic = plan->registration.is_periodic};
    return NULL;
}

struct turns turns_to_search(const struct align_plan *plan, double slack)
{
    if (!has_matrix(plan->model))
        return (struct turns){0, 0, M_PI};
    const int *size = plan->fitting.whole.shape.size;
    const int *bin = plan->fitting.levels[plan->fitting.level_count - 1].bin.size;
    double radius = fmax(size[AXIS_X] / (2.0 * bin[AXIS_Y]), size[AXIS_Y] / (2.0 * bin[AXIS_X]));
    double limit = fmin(plan->settings->max_angle * slack, 180) * M_PI / 180;
    int count = int_min((int)ceil(2 * limit * radius / TURN_STEP_PIXELS) | 1, MOST_TURNS);
    return (struct turns){count, 2 * limit / count, limit};
}
