/* The frames that the survey looks at. */
#include <stdlib.h>

#include "analysis/align/survey.h"
#include "analysis/common/host_stages.h"
#include "base/host.h"
#include "base/quantile.h"
#include "base/simd.h"

#define MOST_BYTES (256 * MEBIBYTE)

/* A frame whose variance is this many times the median, or under it, is a flash or a band. */
#define ODD_VARIANCE 4

/* Returns its variance, from a part of the pixels. */
SIMD_CLONES static double level_frame(float *frame, size_t pixels, float mean)
{
    enum { STRIDE = 7 };
    double squares = 0;
#pragma omp simd
    for (size_t i = 0; i < pixels; i++)
        frame[i] = filter_less(frame[i], mean);
    for (size_t i = 0; i < pixels; i += STRIDE)
        squares += (double)frame[i] * frame[i];
    return squares * STRIDE / (double)pixels;
}

struct sampling {
    struct survey *survey;
    size_t count, stored_bytes;
    char *stored;
    bool was_read[SURVEY_FRAMES];
    struct open_stage clean;
    double variances[SURVEY_FRAMES]; /* NaN for a frame that is blank or was not read */
};

/* A frame that cannot be read is for the pass to report or skip. */
static void read_frame(struct sampling *sampling, size_t frame)
{
    const struct align_plan *plan = sampling->survey->plan;
    size_t item = frame * (plan->input->frame_count - 1) / size_max(sampling->count - 1, 1);
    struct error *unread =
        align_read_frame(plan, item, sampling->stored + frame * sampling->stored_bytes);
    sampling->was_read[frame] = !unread;
    error_free(unread);
}

static struct error *clean_frame(void *context, size_t frame, int thread)
{
    struct sampling *sampling = context;
    const struct survey *survey = sampling->survey;
    if (survey->plan->input->reads_at_once)
        read_frame(sampling, frame);
    struct clean_level level = {.is_blank = true};
    struct clean_arguments call = {1, sampling->stored + frame * sampling->stored_bytes,
                                   survey_frame(survey, frame), &level};
    struct error *error =
        sampling->was_read[frame] ? clean_run(sampling->clean, (size_t)thread, &call) : NULL;
    sampling->variances[frame] =
        level.is_blank ? NAN : level_frame(call.images, survey->pixels, level.mean);
    return error;
}

static struct error *clean_frames(struct sampling *sampling)
{
    const struct align_plan *plan = sampling->survey->plan;
    int threads = threads_for(plan, sampling->count * plan->pixels);
    struct host_stages stages = {0};
    struct error *error = host_stages_start(&stages, threads);
    if (!error)
        error =
            workspace_open_stage(&stages.workspace, STAGE_CLEAN, &plan->cleaning, &sampling->clean);
    if (!error)
        error = workspace_allocate(&stages.workspace);
    if (!error)
        error = thread_pool_run_once(threads, clean_frame, sampling, sampling->count);
    host_stages_close(&stages);
    return error;
}

static void keep_typical_frames(struct survey *survey, const double *variances, size_t count)
{
    double sorted[SURVEY_FRAMES] = {0};
    size_t known = 0;
    for (size_t i = 0; i < count; i++)
        if (!isnan(variances[i]))
            sorted[known++] = variances[i];
    double median = value_at_rank(sorted, known, known / 2);
    for (size_t i = 0; i < count; i++)
        if (variances[i] <= ODD_VARIANCE * median && ODD_VARIANCE * variances[i] >= median &&
            survey->count++ != i)
            memcpy(survey_frame(survey, survey->count - 1), survey_frame(survey, i),
                   survey->pixels * sizeof(float));
}

struct error *sample_take(struct survey *survey)
{
    const struct analysis_input *input = survey->plan->input;
    size_t bytes = survey->pixels * sizeof(float);
    size_t count = size_min(input->frame_count,
                            size_clamp(MOST_BYTES / bytes, LEAST_PATTERN_FRAMES, SURVEY_FRAMES));
    struct sampling sampling = {survey, count, survey->pixels * pixel_size(input->frame.type)};
    survey->frames = host_allocate(count * bytes);
    sampling.stored = host_allocate(count * sampling.stored_bytes);
    struct error *error = sampling.stored && survey->frames ? NULL : error_out_of_memory();
    for (size_t i = 0; !error && !input->reads_at_once && i < count; i++)
        read_frame(&sampling, i);
    if (!error)
        error = clean_frames(&sampling);
    free(sampling.stored);
    if (!error)
        keep_typical_frames(survey, sampling.variances, count);
    return error;
}
