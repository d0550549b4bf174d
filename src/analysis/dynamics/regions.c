/* From labels, rings or frequencies to the columns of each region, in compact parts. */
#include <stdlib.h>
#include <string.h>

#include "analysis/dynamics/dynamics.h"
#include "base/host.h"

/* The scatter of fewer parts would say little. */
enum { LEAST_PARTS = 8 };

/* A pixel, or a frequency of the half spectrum, whose rows are turned so that the lowest lie
 * together. */
struct place {
    uint32_t column, row;
};

struct partition {
    struct dynamics_plan *plan;
    uint32_t width, height, columns_each;
    uint32_t *region_of;          /* each point's, from 1; or 0 */
    struct place *points, *spare; /* by their regions */
    uint32_t *counts;             /* room for a histogram of the columns */
};

static double radius_at(const struct dynamics_plan *plan, size_t y, size_t x)
{
    const int *corner = plan->input->corner.at;
    double dy = (double)y + corner[AXIS_Y] - plan->settings->centre.y,
           dx = (double)x + corner[AXIS_X] - plan->settings->centre.x;
    return sqrt(dy * dy + dx * dx);
}

static double frequency_at(const struct dynamics_plan *plan, size_t y, size_t x)
{
    const int *size = plan->problem.frame.shape.size;
    return hypot((double)size_min(y, (size_t)size[AXIS_Y] - y) * (1.0 / size[AXIS_Y]),
                 (double)x * (1.0 / size[AXIS_X]));
}

static struct error *make_regions(struct dynamics_plan *plan, size_t count)
{
    plan->regions = calloc(count + 1, sizeof *plan->regions);
    plan->problem.region_count = count;
    for (size_t i = 0; plan->regions && i < count; i++)
        plan->regions[i].label = (int64_t)i + 1;
    return plan->regions ? NULL : error_out_of_memory();
}

static int compare_labels(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* How far back the pixel before or above has the same label, or 0. Most have one, which spares
 * sorting and seeking them. */
static size_t twin_distance(const double *labels, size_t pixel, size_t width)
{
    if (pixel > 0 && labels[pixel] == labels[pixel - 1])
        return 1;
    return pixel >= width && labels[pixel] == labels[pixel - width] ? width : 0;
}

static struct error *number_labels(struct partition *work, const double *labels, size_t pixels)
{
    double *sorted = NULL;
    size_t count = 0, distinct = 0;
    struct error *error = NULL;
    for (size_t i = 0; !error && i < pixels; i++) {
        if (labels[i] == 0 || twin_distance(labels, i, work->width))
            continue;
        error = labels[i] > 0 && labels[i] < 0x1p53 && labels[i] == floor(labels[i])
                    ? list_grow(&sorted, count, sizeof *sorted)
                    : error_refused(
                          "it has the value %g, but labels are whole numbers, with 0 for no region",
                          labels[i]);
        if (!error)
            sorted[count++] = labels[i];
    }
    if (error || !sorted) {
        free(sorted);
        return error ? error : error_refused("all of its labels are 0, which is no region");
    }
    qsort(sorted, count, sizeof *sorted, compare_labels);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || sorted[i] != sorted[distinct - 1])
            sorted[distinct++] = sorted[i];
    error = make_regions(work->plan, distinct);
    for (size_t i = 0; !error && i < distinct; i++)
        work->plan->regions[i].label = (int64_t)sorted[i];
    for (size_t i = 0; i < pixels; i++) {
        size_t back = twin_distance(labels, i, work->width);
        const double *own =
            back ? NULL : bsearch(labels + i, sorted, distinct, sizeof *sorted, compare_labels);
        work->region_of[i] = own ? 1 + (uint32_t)(own - sorted) : work->region_of[i - back];
    }
    free(sorted);
    return error;
}

static struct error *load_labels(struct partition *work)
{
    struct image labels = {0};
    struct error *error =
        analysis_load_frame(work->plan->input, work->plan->settings->regions, &labels);
    if (!error)
        error = number_labels(work, labels.pixels, shape_volume(labels.shape));
    free(labels.pixels);
    return error_add_context(error, "--regions");
}

static struct error *draw_rings(struct partition *work)
{
    struct ring_choice rings = work->plan->settings->rings;
    bool has_pixel = false;
    for (size_t y = 0; y < work->height; y++)
        for (size_t x = 0; x < work->width; x++) {
            double radius = radius_at(work->plan, y, x);
            if (radius < rings.inner || radius >= rings.outer)
                continue;
            double ring =
                (radius - rings.inner) * (double)rings.count / (rings.outer - rings.inner);
            work->region_of[y * work->width + x] =
                1 + (uint32_t)size_min((size_t)ring, rings.count - 1);
            has_pixel = true;
        }
    return has_pixel
               ? make_regions(work->plan, rings.count)
               : error_refused(
                     "--rings: no pixel is %g to %g from --centre %g,%g, which is y and then x",
                     rings.inner, rings.outer, work->plan->settings->centre.y,
                     work->plan->settings->centre.x);
}

/* Of two conjugates it takes one. */
static struct error *draw_spectrum_rings(struct partition *work)
{
    struct series_problem *problem = &work->plan->problem;
    const int *size = problem->frame.shape.size;
    int shorter = int_min(size[AXIS_Y], size[AXIS_X]);
    if (shorter < 3)
        return error_refused("ddm needs frames of 3x3 pixels or more");
    for (size_t y = 0; y < work->height; y++)
        for (size_t x = 0; x < work->width; x++) {
            double ring = rint(shorter * frequency_at(work->plan, y, x));
            bool is_conjugate = (x == 0 || 2 * x == (size_t)size[AXIS_X]) && 2 * y > work->height;
            work->region_of[y * work->width + x] =
                2 * ring <= shorter && !is_conjugate ? (uint32_t)ring : 0;
        }
    if (size[AXIS_X] % 2 == 0)
        problem->lone_frequencies[0] = work->width - 1;
    if (size[AXIS_Y] % 2 == 0)
        problem->lone_frequencies[1] = work->height / 2 * work->width;
    return make_regions(work->plan, (size_t)shorter / 2);
}

static struct error *find_regions(struct partition *work)
{
    const struct dynamics_settings *settings = work->plan->settings;
    if (is_ddm(work->plan))
        return draw_spectrum_rings(work);
    if (settings->regions)
        return load_labels(work);
    if (settings->rings.count)
        return draw_rings(work);
    for (size_t i = 0; i < dynamics_pixels(work->plan); i++)
        work->region_of[i] = 1;
    return make_regions(work->plan, 1);
}

static uint32_t point_of(const struct partition *work, struct place place)
{
    uint32_t turn = work->columns_each == 1 ? 0 : work->height / 2, row = place.row;
    return (row >= turn ? row - turn : row + work->height - turn) * work->width + place.column;
}

static void add_part(const struct partition *work, size_t region, const struct place *points,
                     size_t count)
{
    struct dynamics_plan *plan = work->plan;
    struct series_problem *problem = &plan->problem;
    size_t cells = size_divide_up(count * work->columns_each, CELL);
    uint32_t *sources = plan->sources + problem->cell_count * CELL;
    memset(sources, 0xFF, cells * CELL * sizeof *sources);
    for (size_t i = 0; i < count; i++)
        for (uint32_t column = 0; column < work->columns_each; column++)
            *sources++ = point_of(work, points[i]) * work->columns_each + column;
    plan->extents[problem->part_count] =
        (struct part_extent){(int)points[0].row, (int)points[count - 1].row + 1};
    plan->parts[problem->part_count++] =
        (struct series_part){(uint32_t)problem->cell_count, (uint32_t)cells, (uint32_t)region};
    problem->cell_count += cells;
    plan->regions[region].part_count++;
}

/* Puts first the `front` points that lie lowest along the longer side. Both sides keep their order,
 * which is by rows. */
static void halve(const struct partition *work, struct place *points, size_t count, size_t front)
{
    int left = INT32_MAX, right = 0;
    for (size_t i = 0; i < count; i++) {
        left = int_min(left, (int)points[i].column);
        right = int_max(right, (int)points[i].column);
    }
    if (points[count - 1].row - points[0].row >= (uint32_t)(right - left))
        return;
    memset(work->counts + left, 0, (size_t)(right - left + 1) * sizeof *work->counts);
    for (size_t i = 0; i < count; i++)
        work->counts[points[i].column]++;
    uint32_t cut = (uint32_t)left;
    size_t on_cut = front, before = 0, after = 0;
    for (; work->counts[cut] < on_cut; cut++)
        on_cut -= work->counts[cut];
    for (size_t i = 0; i < count; i++) {
        bool takes_cut = points[i].column == cut && on_cut > 0;
        on_cut -= takes_cut;
        if (points[i].column < cut || takes_cut)
            points[before++] = points[i];
        else
            work->spare[after++] = points[i];
    }
    memcpy(points + before, work->spare, after * sizeof *points);
}

/* Large parts end with whole cells, which wastes none. */
static void divide(const struct partition *work, size_t region, struct place *points, size_t count,
                   size_t parts)
{
    if (parts <= 1) {
        add_part(work, region, points, count);
        return;
    }
    size_t per_cell = CELL / work->columns_each, cells = size_divide_up(count, per_cell);
    size_t front =
        cells >= parts ? cells * (parts / 2) / parts * per_cell : count * (parts / 2) / parts;
    halve(work, points, count, front);
    divide(work, region, points, front, parts / 2);
    divide(work, region, points + front, count - front, parts - parts / 2);
}

static size_t parts_for(const struct partition *work, size_t points)
{
    return size_min(points,
                    size_clamp(points * work->columns_each / CELL, LEAST_PARTS, MOST_PARTS));
}

/* `ends` starts zeroed, with one more than the regions. */
static struct error *divide_all(const struct partition *work, size_t *ends)
{
    struct dynamics_plan *plan = work->plan;
    size_t count = plan->problem.region_count, all = (size_t)work->width * work->height, parts = 0;
    for (size_t i = 0; i < all; i++) {
        work->region_of[i] = !is_ddm(plan) && plan->first_mask[i] ? 0 : work->region_of[i];
        ends[work->region_of[i]] += work->region_of[i] > 0;
    }
    for (size_t region = 0; region < count; region++) {
        parts += parts_for(work, ends[region + 1]);
        ends[region + 1] += ends[region];
    }
    if (parts == 0)
        return error_refused("every pixel of the regions is masked or invalid");
    plan->problem.parts = plan->parts = calloc(parts, sizeof *plan->parts);
    plan->extents = calloc(parts, sizeof *plan->extents);
    plan->problem.sources = plan->sources =
        calloc(ends[count] * work->columns_each + parts * CELL, sizeof *plan->sources);
    if (!plan->parts || !plan->extents || !plan->sources)
        return error_out_of_memory();
    for (struct place place = {0, 0}; place.row < work->height; place.row++)
        for (place.column = 0; place.column < work->width; place.column++) {
            uint32_t region = work->region_of[point_of(work, place)];
            if (region)
                work->points[ends[region - 1]++] = place;
        }
    for (size_t region = 0, first = 0; region < count; first = ends[region++]) {
        plan->regions[region].first_part = plan->problem.part_count;
        if (ends[region] > first)
            divide(work, region, work->points + first, ends[region] - first,
                   parts_for(work, ends[region] - first));
    }
    return NULL;
}

struct error *regions_plan(struct dynamics_plan *plan)
{
    struct shape shape = is_ddm(plan) ? shape_of_half_spectrum(plan->problem.frame.shape)
                                      : plan->problem.frame.shape;
    size_t count = shape_volume(shape), *ends = NULL;
    if (count > INT32_MAX)
        return error_refused("dynamics takes frames of up to %d pixels; use --roi", INT32_MAX);
    size_t bytes = 2 * count * (sizeof(struct place) + sizeof(uint32_t));
    struct partition work = {plan, (uint32_t)shape.size[AXIS_X], (uint32_t)shape.size[AXIS_Y],
                             is_ddm(plan) ? 2 : 1, .points = host_map(bytes)};
    if (!work.points)
        return error_out_of_memory();
    work.region_of = (uint32_t *)(work.points + 2 * count);
    work.spare = work.points + count;
    work.counts = work.region_of + count;
    struct error *error = find_regions(&work);
    if (!error) {
        ends = calloc(plan->problem.region_count + 1, sizeof *ends);
        error = ends ? divide_all(&work, ends) : error_out_of_memory();
    }
    free(ends);
    host_unmap(work.points, bytes);
    return error;
}

/* A frequency counts twice, for its conjugate, and so each of its two columns once. */
static void tally_part(const struct dynamics_plan *plan, struct series_part part, double *pixels,
                       double *radii)
{
    const uint32_t *lone = plan->problem.lone_frequencies,
                   *sources = plan->sources + (size_t)part.first_cell * CELL;
    struct shape shape = plan->problem.frame.shape;
    uint32_t width = (uint32_t)(is_ddm(plan) ? shape_of_half_spectrum(shape) : shape).size[AXIS_X];
    for (size_t i = 0; i < (size_t)part.cell_count * CELL && sources[i] != NO_SOURCE; i++) {
        uint32_t point = is_ddm(plan) ? sources[i] / 2 : sources[i];
        double weight = !is_ddm(plan)                          ? !plan->mask[point]
                        : point == lone[0] || point == lone[1] ? 0.5
                                                               : 1;
        *pixels += weight;
        if (is_ddm(plan) || plan->settings->rings.count)
            *radii += weight *
                      (is_ddm(plan) ? frequency_at : radius_at)(plan, point / width, point % width);
    }
}

void regions_tally(struct dynamics_plan *plan)
{
    for (struct region *region = plan->regions;
         !plan->is_tallied && region < plan->regions + plan->problem.region_count; region++) {
        region->pixels = region->radius = 0;
        for (size_t part = region->first_part; part < region->first_part + region->part_count;
             part++) {
            plan->extents[part].pixels = 0;
            tally_part(plan, plan->parts[part], &plan->extents[part].pixels, &region->radius);
            region->pixels += plan->extents[part].pixels;
        }
        region->radius = region->pixels > 0 ? region->radius / region->pixels : NAN;
    }
    plan->is_tallied = true;
}

/* In ddm they cancel. */
void regions_warn_of_gaps(const struct dynamics_plan *plan, const double *means)
{
    double most = pixel_unsigned_maximum(plan->input->stored_type);
    size_t count = 0;
    for (size_t i = 0; !is_ddm(plan) && i < plan->problem.cell_count * CELL; i++)
        count +=
            plan->sources[i] != NO_SOURCE && fabs(means[plan->sources[i]] - most) < 1e-9 * most;
    if (count)
        warnings_add(
            plan->input->warnings,
            "%zu of the regions' pixels are %.0f in every frame, as a detector's gaps are, and "
            "spoil g2; name the detector's master file, or give them to --mask",
            count, most);
}
