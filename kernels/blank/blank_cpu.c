#include "base/simd.h"
#include "blank/blank_math.h"

enum { RUN = 256 };

struct blank_state {
    const struct blank_problem *problem;
    struct thread_pool *pool;
};

struct blank_work {
    const struct blank_problem *problem;
    const struct blank_arguments *call;
};

/* Nearly always this ends at the second pixel. It starts in the middle, away from any padding. */
static void survey_range(const struct blank_work *work, int image, size_t item, struct point corner,
                         struct window_survey *survey)
{
    struct shape window = work->call->grid.window;
    size_t rows = shape_rows(window);
    for (size_t row = 0; row < rows && !(survey->least < survey->most); row++) {
        struct point at = point_add(corner, shape_row_start(window, (row + rows / 2) % rows));
        for (int x = 0; x < window.size[AXIS_X] && !(survey->least < survey->most);
             x++, at.at[AXIS_X]++)
            survey_stored(survey, work->problem, &work->call->images[image], item, at);
    }
}

/* Values are taken from `level`, so that an offset does not swamp their squares. */
SIMD_CLONES static void add_run(const double *values, const float *background, int length,
                                double level, double scale, struct window_survey *survey)
{
    double count = 0, sum = 0, squares = 0, other_sum = 0, other_squares = 0;
#pragma omp simd reduction(+ : count, sum, squares, other_sum, other_squares)
    for (int x = 0; x < length; x++) {
        double value = (values[x] - level) * scale, other = value - background[x];
        bool counts = !isnan(other);
        value = counts ? value : 0;
        other = counts ? other : 0;
        count += counts ? 1 : 0;
        sum += value;
        squares += value * value;
        other_sum += other;
        other_squares += other * other;
    }
    survey->count += count;
    survey->sums[0] += sum;
    survey->squares[0] += squares;
    survey->sums[1] += other_sum;
    survey->squares[1] += other_squares;
}

static void survey_contrast(const struct blank_work *work, int image, size_t item,
                            struct point corner, struct window_survey *survey)
{
    const struct blank_arguments *call = work->call;
    struct frame_format format = work->problem->frame;
    format.mask = call->images[image].mask;
    const char *frame = (const char *)call->images[image].frames +
                        item * call->images[image].stride * pixel_size(format.type);
    int width = call->grid.window.size[AXIS_X];
    double values[RUN], level = NAN;
    for (size_t row = 0; row < shape_rows(call->grid.window); row++)
        for (int done = 0; done < width; done += RUN) {
            struct point start = point_add(corner, shape_row_start(call->grid.window, row));
            start.at[AXIS_X] += done;
            struct row_span span = row_span_of(format.shape, start, int_min(RUN, width - done));
            frame_load_row(&format, frame, 0, start, span.end, values);
            for (int x = span.begin; isnan(level) && x < span.end; x++)
                level = values[x];
            add_run(values + span.begin, call->images[image].background + span.index,
                    span.end - span.begin, level, call->scale, survey);
        }
}

static void examine_window(const struct blank_work *work, size_t item, struct point node)
{
    const struct blank_arguments *call = work->call;
    bool is_blank = false, is_empty = false;
    for (int image = 0; !is_blank && image < call->image_count; image++) {
        struct point corner =
            blank_corner(call, work->problem->frame.axis_count, image, item, node);
        struct window_survey survey = {INFINITY, -INFINITY};
        survey_range(work, image, item, corner, &survey);
        if (call->images[image].background && survey.least < survey.most)
            survey_contrast(work, image, item, corner, &survey);
        is_blank = survey.least == survey.most || survey_is_unlit(&survey);
        is_empty |= survey.least > survey.most;
    }
    blank_report(call, item, node, is_blank, is_empty);
    for (size_t i = 0; is_blank && call->outputs.deformed && i < shape_volume(call->grid.window);
         i++)
        blank_erase(call, item, node, i);
}

/* Windows overlap, so where they are erased an item is one task. */
static size_t tasks_per_item(const struct blank_arguments *call)
{
    return call->outputs.deformed ? 1 : shape_rows(call->nodes.shape);
}

static struct error *examine_windows(void *context, size_t task, int thread)
{
    (void)thread;
    const struct blank_work *work = context;
    struct box nodes = work->call->nodes;
    size_t tasks = tasks_per_item(work->call), count = shape_volume(nodes.shape) / tasks;
    for (size_t i = task % tasks * count; i < (task % tasks + 1) * count; i++)
        examine_window(work, task / tasks, point_add(nodes.corner, shape_point(nodes.shape, i)));
    return NULL;
}

static struct error *open_blank(void *state, const void *problem, const struct kernel_site *site)
{
    *(struct blank_state *)state = (struct blank_state){problem, site->pool};
    return NULL;
}

static struct error *run_blank(void *opaque, size_t stream, const void *arguments)
{
    (void)stream;
    const struct blank_state *state = opaque;
    const struct blank_arguments *call = arguments;
    return thread_pool_run(state->pool, examine_windows, &(struct blank_work){state->problem, call},
                           call->item_count * tasks_per_item(call));
}

const struct kernel blank_cpu = {sizeof(struct blank_state), open_blank, run_blank, NULL};
