/* Which frames and pixels take part. */
#include <stdlib.h>
#include <string.h>

#include "analysis/dynamics/dynamics.h"

/* A monitor beyond this, or below its inverse, is no measurement. */
#define MOST_MONITOR 1e30

static struct error *skip_frames(struct dynamics_plan *plan)
{
    const struct analysis_input *input = plan->input;
    struct item_range range;
    for (const char *cursor = plan->settings->skipped;
         cursor && read_frame_range(&cursor, &range);) {
        if (range.first >= input->input_frame_count)
            return error_refused("--skip-frames has frame %zu, but the input's last is %zu",
                                 range.first, input->input_frame_count - 1);
        size_t first = size_max(range.first, input->first_frame) - input->first_frame;
        size_t end = size_max(range.first + range.count, input->first_frame) - input->first_frame;
        for (size_t i = size_divide_up(first, input->frame_step);
             i < size_min(size_divide_up(end, input->frame_step), input->frame_count); i++)
            plan->first_verdicts[i] = FLAG_MASKED;
    }
    return NULL;
}

static struct error *load_monitor(struct dynamics_plan *plan)
{
    const struct analysis_input *input = plan->input;
    struct number_table table = {0};
    struct error *error = input->load_table(input->context, plan->settings->monitor, &table);
    if (!error && table.rows * table.columns != input->input_frame_count)
        error = error_refused("%s has %zu values, but the input has %zu frames",
                              plan->settings->monitor, table.rows * table.columns,
                              input->input_frame_count);
    /* Only a scan's have rows and columns. */
    if (!error && table.rows > 1 && table.columns > 1 && table.columns != input->last_leading)
        error = error_refused("%s has %zu columns; give only the monitor's",
                              plan->settings->monitor, table.columns);
    plan->problem.gains = plan->gains =
        error ? NULL : calloc(input->frame_count, sizeof *plan->gains);
    if (!error && !plan->gains)
        error = error_out_of_memory();
    for (size_t i = 0; plan->gains && i < input->frame_count; i++) {
        double flux = table.values[input->first_frame + i * input->frame_step];
        if (flux >= 1 / MOST_MONITOR && flux <= MOST_MONITOR)
            plan->gains[i] = 1 / flux;
        else
            plan->first_verdicts[i] |= FLAG_WEAK;
    }
    number_table_release(&table);
    return error_add_context(error, "--monitor");
}

static bool is_valid(const struct dynamics_plan *plan, const void *frame, size_t pixel)
{
    return !plan->first_mask[pixel] &&
           fabs(pixel_load(frame, plan->problem.frame.type, pixel)) <= SERIES_MOST_VALUE;
}

/* Reads the first live frame from `*next` on, in growing steps. The run reports or skips what
 * cannot be read. */
static bool find_live_frame(const struct dynamics_plan *plan, size_t *next, void *frame)
{
    const struct analysis_input *input = plan->input;
    bool is_live = false;
    for (; !is_live && *next < input->frame_count;
         *next += plan->first_verdicts[*next] ? 1 : 1 + *next / 4) {
        if (plan->first_verdicts[*next])
            continue;
        struct error *error = input->read_frames(
            input->context, input->first_frame + *next * input->frame_step, 1, frame);
        for (size_t pixel = 0; !error && !is_live && pixel < dynamics_pixels(plan); pixel++)
            is_live = is_valid(plan, frame, pixel);
        error_free(error);
    }
    return is_live;
}

/* A detector's dead pixels are so from the start, and masking them now spares a second sweep. And
 * without ddm's background a float would lose the signal. That is a median, so it has no spike. */
static struct error *look_at_live_frames(struct dynamics_plan *plan)
{
    enum { MOST = 3 };
    enum pixel_type type = plan->input->frame.type;
    size_t pixels = dynamics_pixels(plan), bytes = pixels * pixel_size(type), count = 0, next = 0;
    char *frames = calloc(MOST, bytes);
    if (!frames)
        return error_out_of_memory();
    while (count < (is_ddm(plan) ? MOST : 1) &&
           find_live_frame(plan, &next, frames + count * bytes))
        count++;
    for (size_t pixel = 0; count && pixel < pixels; pixel++) {
        double values[MOST];
        for (size_t i = 0; i < MOST; i++) {
            const char *frame = frames + i % count * bytes;
            plan->first_mask[pixel] = !is_valid(plan, frame, pixel);
            values[i] = pixel_load(frame, type, pixel);
        }
        double low = values[0] < values[1] ? values[0] : values[1],
               high = values[0] < values[1] ? values[1] : values[0];
        if (plan->background && !plan->first_mask[pixel])
            plan->background[pixel] = values[2] < low ? low : values[2] > high ? high : values[2];
    }
    free(frames);
    return NULL;
}

static double blackman_harris(int index, int size)
{
    double angle = 2 * M_PI * index / size;
    return size == 1 ? 1
                     : 0.35875 - 0.48829 * cos(angle) + 0.14128 * cos(2 * angle) -
                           0.01168 * cos(3 * angle);
}

static struct error *plan_taper(struct dynamics_plan *plan)
{
    const int *size = plan->problem.frame.shape.size;
    size_t pixels = dynamics_pixels(plan), width = (size_t)size[AXIS_X];
    plan->problem.background = plan->background = calloc(pixels, sizeof(double));
    plan->problem.taper = plan->taper = calloc(pixels, sizeof(double));
    if (!plan->background || !plan->taper)
        return error_out_of_memory();
    bool tapers = plan->settings->taper;
    for (size_t x = 0; x < width; x++)
        plan->taper[x] =
            (tapers ? blackman_harris((int)x, size[AXIS_X]) : 1) / sqrt((double)pixels);
    for (int y = size[AXIS_Y] - 1; y >= 0; y--) {
        double factor = tapers ? blackman_harris(y, size[AXIS_Y]) : 1;
        for (size_t x = 0; x < width; x++)
            plan->taper[(size_t)y * width + x] = factor * plan->taper[x];
    }
    return NULL;
}

struct error *frames_plan(struct dynamics_plan *plan)
{
    const struct analysis_input *input = plan->input;
    plan->first_verdicts = calloc(input->frame_count, 1);
    plan->first_mask = calloc(dynamics_pixels(plan), 1);
    if (!plan->first_verdicts || !plan->first_mask)
        return error_out_of_memory();
    if (input->frame.mask)
        memcpy(plan->first_mask, input->frame.mask, dynamics_pixels(plan));
    struct error *error = skip_frames(plan);
    if (!error && plan->settings->monitor)
        error = load_monitor(plan);
    size_t left = 0;
    for (size_t i = 0; i < input->frame_count; i++)
        left += !plan->first_verdicts[i];
    if (!error && left < 2)
        error =
            error_refused("a lag needs two frames, but %s %zu",
                          plan->gains ? "--skip-frames and --monitor, which must be above 0, leave"
                                      : "--skip-frames leaves",
                          left);
    if (!error && is_ddm(plan))
        error = plan_taper(plan);
    return error || (!is_ddm(plan) && pixel_is_integer(input->frame.type))
               ? error
               : look_at_live_frames(plan);
}

/* `before` has the live frames before each. Runs of live frames make it quick for any number of
 * lags. */
static void count_frame_pairs(const struct dynamics_plan *plan, const uint32_t *before)
{
    const struct lag_scheme *lags = &plan->problem.lags;
    for (size_t first = 0, end = 0; first < lags->frames; first = ++end) {
        while (end < lags->frames && plan->verdicts[end] == FRAME_IS_LIVE)
            end++;
        for (size_t lag = 1; end > first && lag <= lags->most && lag < end; lag++)
            plan->pairs[lag - 1] += before[end - lag] - before[first - size_min(first, lag)];
    }
}

struct error *frames_count_pairs(struct dynamics_plan *plan)
{
    const struct lag_scheme *lags = &plan->problem.lags;
    uint32_t *before = calloc((size_t)lags->frames + 1, sizeof *before);
    free(plan->pairs);
    plan->pairs = calloc(lags->count, sizeof *plan->pairs);
    if (!before || !plan->pairs) {
        free(before);
        return error_out_of_memory();
    }
    for (size_t i = 0; i < lags->frames; i++)
        before[i + 1] = before[i] + (plan->verdicts[i] == FRAME_IS_LIVE);
    count_frame_pairs(plan, before);
    for (uint32_t row = lags->most; row < lags->count; row++) {
        size_t size = (size_t)1 << lag_level(lags, row), lag = lag_blocks(lags, row) * size;
        for (size_t later = lag; later + size <= lags->frames; later += size)
            plan->pairs[row] += (double)(before[later + size] - before[later]) *
                                (before[later - lag + size] - before[later - lag]);
    }
    free(before);
    return NULL;
}
