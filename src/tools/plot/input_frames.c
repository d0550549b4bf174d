#include "tools/plot/input_frames.h"

#include <stdlib.h>
#include <string.h>

#include "engine/plan/plan.h"
#include "io/identity_compare.h"

enum { MAX_AVERAGED = 1000, MIN_AVERAGED = 8, AVERAGED_PIXELS = 1 << 28 };

void input_frames_open(struct input_frames *frames, const struct analysis *analysis,
                       const struct run_settings *settings, const char *identity,
                       struct input_log *log)
{
    *frames = (struct input_frames){0};
    struct stack *stack = &frames->stack;
    struct selection selection = job_selection(analysis, settings);
    struct error *error = stack_open(stack, settings->input, &selection, log);
    if (!error) {
        char line[2 * sizeof(struct short_text)];
        snprintf(line, sizeof line, "shape = %s ",
                 format_extents(stack->extents, stack->rank).text);
        if (!strstr(identity, line))
            error = stack_blame(stack, error_refused("its shape has changed since the run"));
    }
    if (!error)
        error = detector_load(&frames->detector, stack, analysis, settings, log);
    const char *changed = identity_find_changed_file(identity, log);
    frames->changed_file = error ? NULL : changed;
    frames->problem = error;
}

void input_frames_close(struct input_frames *frames)
{
    detector_release(&frames->detector);
    stack_close(&frames->stack);
    error_free(frames->problem);
}

static size_t plane_pixels(const struct input_frames *frames)
{
    struct shape shape = frames->stack.region.shape;
    return (size_t)shape.size[AXIS_Y] * (size_t)shape.size[AXIS_X];
}

static struct error *read_frame(const struct input_frames *frames, size_t index, void *frame)
{
    return detector_read_frames(&frames->detector, &frames->stack, (struct item_range){index, 1}, 1,
                                frame);
}

static double pixel_of(const struct input_frames *frames, const void *frame, size_t index)
{
    const struct frame_format *format = &frames->detector.frame;
    return frame_pixel(format, frame, 0, shape_point(format->shape, index));
}

static double *unless_failed(struct input_frames *frames, struct error *error, double *pixels)
{
    frames->problem = error;
    if (!error)
        return pixels;
    free(pixels);
    return NULL;
}

double *input_frames_project(struct input_frames *frames, size_t index)
{
    if (frames->problem)
        return NULL;
    size_t area = plane_pixels(frames), volume = shape_volume(frames->stack.region.shape);
    void *frame = malloc(detector_frame_bytes(&frames->detector));
    double *pixels = calloc(area, sizeof *pixels);
    struct error *error =
        frame && pixels ? read_frame(frames, index, frame) : error_out_of_memory();
    for (size_t start = 0; !error && start < volume; start += area)
        for (size_t i = 0; i < area; i++)
            pixels[i] = fmax(start ? pixels[i] : NAN, pixel_of(frames, frame, start + i));
    free(frame);
    return unless_failed(frames, error, pixels);
}

double *input_frames_average(struct input_frames *frames, size_t plane, size_t *used)
{
    *used = 0;
    if (frames->problem)
        return NULL;
    const struct stack *stack = &frames->stack;
    size_t area = plane_pixels(frames);
    size_t wanted =
        size_min(stack->frame_count, size_clamp(AVERAGED_PIXELS / shape_volume(stack->region.shape),
                                                MIN_AVERAGED, MAX_AVERAGED));
    void *frame = malloc(detector_frame_bytes(&frames->detector));
    double *sums = calloc(area, sizeof *sums);
    uint16_t *counts = calloc(area, sizeof *counts);
    struct error *error = frame && sums && counts ? NULL : error_out_of_memory();
    struct error *skipped = NULL; /* as the run may have, under --on-bad-chunk skip */
    for (size_t sample = 0; !error && sample < wanted; sample++) {
        size_t index = (2 * sample + 1) * stack->frame_count / (2 * wanted);
        struct error *unread = read_frame(frames, index, frame);
        for (size_t i = 0; !unread && i < area; i++) {
            double value = pixel_of(frames, frame, plane * area + i);
            sums[i] += isnan(value) ? 0 : value;
            counts[i] += !isnan(value);
        }
        *used += !unread;
        skipped = error_first(skipped, unread);
    }
    for (size_t i = 0; !error && i < area; i++)
        sums[i] = counts[i] ? sums[i] / counts[i] : NAN;
    if (*used)
        error_free(skipped);
    else
        error = error_first(error, skipped);
    free(frame);
    free(counts);
    return unless_failed(frames, error, sums);
}
