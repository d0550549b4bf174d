#include "tools/demo/scene.h"

#include <stdlib.h>

#include "formats/hdf5/result/result_values.h"
#include "formats/hdf5/result/stack_writer.h"

struct verdict verdict_of_rms(size_t count, const char *things, double pixels)
{
    return (struct verdict){format_short("%zu %s, RMS error %.3f px", count, things, pixels),
                            pixels};
}

static struct error *write_frames(const struct scene *scene, const char *file, const char *pixels)
{
    struct stack_writer *writer = NULL;
    struct error *error = stack_writer_open(file, scene->form, scene->frames, NULL, &writer);
    for (size_t frame = 0; !error && frame < scene->frames; frame++)
        error = stack_writer_put(writer, frame, pixels + frame * frame_form_bytes(scene->form));
    return error_first(error, stack_writer_close(writer));
}

struct error *scene_generate(const struct scene *scene, const char *file, void **truth)
{
    *truth = calloc(1, scene->truth_bytes);
    void *pixels = calloc(scene->frames, frame_form_bytes(scene->form));
    struct error *error = NULL;
    if (*truth && pixels) {
        scene->draw(*truth, pixels, &(struct random){1});
        error = write_frames(scene, file, pixels);
    } else {
        error = error_out_of_memory();
    }
    free(pixels);
    return error;
}

struct error *scene_check(const struct scene *scene, const void *truth, const char *result)
{
    struct loaded_values found[SCENE_MAX_DATASETS] = {0};
    struct input_log log = {0};
    struct error *error = NULL;
    for (int i = 0; !error && i < SCENE_MAX_DATASETS && scene->datasets[i]; i++)
        error = result_values_load(result, scene->analysis,
                                   (struct dataset_part){scene->datasets[i], 0, SIZE_MAX}, &log,
                                   &found[i]);
    if (!error) {
        struct verdict verdict = scene->validate(truth, found);
        printf("Against the truth: %s.\n", verdict.finding.text);
        if (!(verdict.error <= scene->acceptable_error))
            error = error_failed("the error of %s should be at most %g, not %g; this build or "
                                 "device is faulty",
                                 scene->analysis, scene->acceptable_error, verdict.error);
    }
    for (int i = 0; i < SCENE_MAX_DATASETS; i++)
        free(found[i].values);
    input_log_release(&log);
    return error;
}
