/* A region's value at each lag, from the sums of its parts. Its error is the jackknife's over
 * those, to first order. */
#include <string.h>

#include "analysis/dynamics/dynamics.h"

struct region_sums {
    size_t count, stride; /* of the parts that have pixels; and of the sums, from lag to lag */
    const double *sums[MOST_PARTS];
    double shares[MOST_PARTS]; /* of the pixels */
    double pixels, correction; /* for the few parts */
};

static double g2_at(const struct region_sums *region, size_t at, double pairs, double *scatter)
{
    double totals[LAG_SUMS] = {0};
    for (size_t part = 0; part < region->count; part++)
        for (size_t i = 0; i < LAG_SUMS; i++)
            totals[i] += region->sums[part][at + i];
    if (totals[SUM_OF_EARLIER] == 0 || totals[SUM_OF_LATER] == 0)
        return NAN;
    double per_earlier = 1 / totals[SUM_OF_EARLIER], per_later = 1 / totals[SUM_OF_LATER];
    double scale = region->pixels * per_earlier * pairs * per_later,
           value = totals[SUM_OF_PRODUCTS] * scale;
    for (size_t part = 0; part < region->count; part++) {
        const double *own = region->sums[part] + at;
        double share = own[SUM_OF_EARLIER] * per_earlier + own[SUM_OF_LATER] * per_later -
                       region->shares[part];
        scatter[part] = (own[SUM_OF_PRODUCTS] * scale - value * share) * region->correction;
    }
    return value;
}

/* Each frequency stands for its conjugate too. */
static double structure_at(const struct region_sums *region, size_t at, double pairs,
                           double *scatter)
{
    double scale = 2 / (region->pixels * pairs), value = 0;
    for (size_t part = 0; part < region->count; part++)
        value += scatter[part] = region->sums[part][at] * scale;
    for (size_t part = 0; part < region->count; part++)
        scatter[part] = (scatter[part] - value * region->shares[part]) * region->correction;
    return value < 0 ? 0 : value;
}

/* The sums of the last point become means. */
static void close_point(struct decay_curve *curve, double pairs)
{
    struct decay_point *point = &curve->points[curve->count++];
    point->time /= pairs;
    point->value /= pairs;
    for (int part = 0; part < MOST_PARTS; part++)
        point->scatter[part] /= pairs;
    point[1] = (struct decay_point){0};
}

static void finish_region(struct dynamics_plan *plan, size_t index, const double *sums)
{
    const struct region *region = &plan->regions[index];
    const struct series_problem *problem = &plan->problem;
    struct region_sums own = {.stride = series_lag_sums(problem), .pixels = region->pixels};
    for (size_t part = 0; part < region->part_count; part++) {
        own.sums[own.count] = sums + part * problem->lags.count * own.stride;
        own.shares[own.count] = plan->extents[region->first_part + part].pixels / region->pixels;
        own.count += own.shares[own.count] > 0;
    }
    own.correction = own.count > 1 ? sqrt((double)own.count / (double)(own.count - 1)) : NAN;

    struct decay_curve curve = {is_ddm(plan), plan->settings->fit == DECAY_STRETCHED};
    double first_time = 0, point_pairs = 0;
    for (uint32_t row = 0; row < problem->lags.count; row++) {
        double scatter[MOST_PARTS] = {0}, pairs = plan->pairs[row], time = lag_time(plan, row),
               variance = 0;
        double value =
            pairs > 0 && own.count
                ? (is_ddm(plan) ? structure_at : g2_at)(&own, row * own.stride, pairs, scatter)
                : NAN;
        for (int part = 0; part < MOST_PARTS; part++)
            variance += scatter[part] * scatter[part];
        plan->values[row * problem->region_count + index] = value;
        plan->errors[row * problem->region_count + index] = isnan(value) ? NAN : sqrt(variance);
        if (!isfinite(value + variance))
            continue;
        if (point_pairs > 0 && time > POINT_SPAN * first_time) {
            close_point(&curve, point_pairs);
            point_pairs = 0;
        }
        first_time = point_pairs > 0 ? first_time : time;
        struct decay_point *point = &curve.points[curve.count];
        point_pairs += pairs;
        point->time += pairs * time;
        point->value += pairs * value;
        for (int part = 0; part < MOST_PARTS; part++)
            point->scatter[part] += pairs * scatter[part];
    }
    if (point_pairs > 0)
        close_point(&curve, point_pairs);
    if (plan->settings->fit != DECAY_NONE)
        plan->decays[index] = own.count ? decay_fit(&curve) : decay_flagged(FLAG_MASKED);
}

struct part_sums {
    struct dynamics_plan *plan;
    size_t first, count, values; /* the last for each part */
    const double *sums;
};

static bool has_all_of(const struct part_sums *own, const struct region *region)
{
    return region->first_part >= own->first &&
           region->first_part + region->part_count <= own->first + own->count;
}

static struct error *finish_whole_region(void *context, size_t index, int thread)
{
    (void)thread;
    const struct part_sums *own = context;
    index += own->plan->parts[own->first].region;
    const struct region *region = &own->plan->regions[index];
    if (has_all_of(own, region))
        finish_region(own->plan, index,
                      own->sums + (region->first_part - own->first) * own->values);
    return NULL;
}

void curves_take(struct dynamics_plan *plan, size_t first, size_t count, const void *sums,
                 struct thread_pool *pool)
{
    struct part_sums all = {plan, first, count,
                            plan->problem.lags.count * series_lag_sums(&plan->problem), sums};
    for (size_t part = first; part < first + count; part++) {
        size_t index = plan->parts[part].region, own = part - plan->regions[index].first_part;
        if (has_all_of(&all, &plan->regions[index]))
            continue;
        memcpy(plan->open_region + own * all.values, all.sums + (part - first) * all.values,
               all.values * sizeof(double));
        if (own + 1 == plan->regions[index].part_count)
            finish_region(plan, index, plan->open_region);
    }
    error_free(
        thread_pool_run(pool, finish_whole_region, &all,
                        plan->parts[first + count - 1].region + 1 - plan->parts[first].region));
}

void curves_finish(struct dynamics_plan *plan)
{
    for (size_t i = 0; i < plan->problem.region_count; i++)
        if (plan->regions[i].part_count == 0)
            finish_region(plan, i, plan->open_region);
}
