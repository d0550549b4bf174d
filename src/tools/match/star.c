/* RELION's STAR file of particles. */
#include <stdlib.h>
#include <string.h>

#include "analysis/match/match.h"
#include "base/file.h"
#include "base/units.h"
#include "io/locator.h"
#include "tools/match/tools.h"
#include "tools/recall.h"

struct particles {
    const struct result_reader *result;
    size_t frame_count, wanted;
    int axis_count;
    bool is_search;
    struct input_shape input;
    double to_centre[AXIS_COUNT];  /* RELION's, from ours, in the template */
    double pixel_size[AXIS_COUNT]; /* in angstrom, or 0 */
    struct name_list files;        /* the input; or one for each of its frames */
};

enum { OF_POSITION, OF_SCORE, OF_INDEX, OF_TEMPLATE, OF_ANGLES, DATASET_COUNT };

/* The results of earlier releases name their template, and lack its shape. */
static struct error *recall_template(const struct particles *particles,
                                     const struct match_settings *settings, double *sides)
{
    if (result_reader_has(particles->result, "template_shape")) {
        struct result_dataset dataset;
        struct error *error = result_reader_describe(particles->result, "template_shape", &dataset);
        return error
                   ? error
                   : result_reader_read(particles->result, &dataset, (size_t)particles->axis_count,
                                        0, 1, sides + AXIS_COUNT - particles->axis_count);
    }
    if (settings->pattern.kind != TEMPLATE_FILE)
        return NULL;
    struct input_log log = {0};
    struct stack stack;
    struct error *error = stack_open(
        &stack, settings->pattern.text,
        &(struct selection){.image_axes = particles->axis_count, .allows_channels = true}, &log);
    for (int axis = 0; !error && axis < AXIS_COUNT; axis++)
        sides[axis] = stack.whole.size[axis];
    stack_close(&stack);
    input_log_release(&log);
    return error_add_context(error, "RELION's centre depends on the template's size");
}

/* A series of single frames gives each its own file, if it is still there. */
static struct error *recall_files(struct particles *particles, const struct request *request)
{
    const char *input = request->run.input;
    char *first = strndup(input, strcspn(input, "\n"));
    struct locator locator = {0};
    struct error *error = first ? locator_parse(first, &locator) : error_out_of_memory();
    struct input_log log = {0};
    if (!error && (name_is_list(input) || is_glob(locator.file) || is_folder(locator.file))) {
        struct stack stack;
        error_free(stack_open(&stack, input, &(struct selection){.allows_channels = true}, &log));
        stack_close(&stack);
    }
    bool has_own = log.files.count > 1 && log.files.count == particles->input.frame_count;
    for (size_t i = 0; !error && i < (has_own ? log.files.count : 1); i++)
        error =
            name_list_take(&particles->files, strdup(has_own ? log.files.names[i] : locator.file));
    input_log_release(&log);
    locator_release(&locator);
    free(first);
    return error;
}

static struct error *recall_run(struct particles *particles, double pixel_size)
{
    struct request request = {0};
    double sides[AXIS_COUNT] = {1, 1, 1};
    struct error *error = recall_request(particles->result, &request);
    if (!error && request.analysis != &match_analysis)
        error = error_refused("the config of %s is not one of match", particles->result->name);
    if (!error)
        error = recall_input_shape(particles->result, &request, &particles->input);
    if (!error)
        error = recall_template(particles, request.analysis_settings, sides);
    if (!error)
        error = recall_files(particles, &request);
    request_release(&request);
    struct scale scale = result_reader_input_scale(particles->result);
    for (int axis = 0; axis < AXIS_COUNT; axis++) {
        particles->to_centre[axis] = floor(sides[axis] / 2) - (sides[axis] - 1) / 2;
        particles->pixel_size[axis] =
            pixel_size > 0 ? pixel_size : scale_length_in(&scale, axis, "angstrom");
    }
    return error;
}

static bool has_angstroms(const struct particles *particles)
{
    const double *size = particles->pixel_size;
    return particles->axis_count == 3 && size[AXIS_Z] > 0 && size[AXIS_Y] > 0 && size[AXIS_X] > 0;
}

static void write_labels(const struct particles *particles, FILE *stream)
{
    bool is_volume = particles->axis_count == 3, is_scaled = has_angstroms(particles);
    const struct {
        const char *name;
        bool is_there;
    } labels[] = {
        {"CoordinateX", true},
        {"CoordinateY", true},
        {"CoordinateZ", is_volume},
        {"AngleRot", is_volume},
        {"AngleTilt", is_volume},
        {"AnglePsi", true},
        {"ClassNumber", true},
        {"AutopickFigureOfMerit", true},
        {"MicrographName", true},
        {"TomoName", is_volume},
        {"CenteredCoordinateXAngst", is_scaled},
        {"CenteredCoordinateYAngst", is_scaled},
        {"CenteredCoordinateZAngst", is_scaled},
    };
    fputs("\ndata_particles\n\nloop_\n", stream);
    for (size_t i = 0, number = 0; i < ARRAY_LENGTH(labels); i++)
        if (labels[i].is_there)
            fprintf(stream, "_rln%s #%zu\n", labels[i].name, ++number);
}

/* In quotes, if a reader would split it or take it for something else. STAR has no escapes. */
static struct error *write_name(FILE *stream, const char *prefix, const char *name, size_t length)
{
    bool is_plain = length > 0 && strcspn(name, " \t#\"'") >= length && !strchr("_$;", *name) &&
                    !after_word(name, "data_") && !after_word(name, "loop_");
    const char *quote = is_plain ? "" : memchr(name, '"', length) ? "'" : "\"";
    if (!is_plain && memchr(name, *quote, length))
        return error_refused("%s has both kinds of quote, which a STAR file cannot hold; rename it",
                             name);
    fprintf(stream, " %s%s%.*s%s", quote, prefix, (int)length, name, quote);
    return NULL;
}

static struct error *write_names(const struct particles *particles, size_t frame, FILE *stream)
{
    bool has_own = particles->files.count > 1 && frame < particles->files.count;
    const char *path = particles->files.names[has_own ? frame : 0];
    struct short_text number = format_short("%zu@", frame + 1);
    struct error *error =
        write_name(stream, has_own || particles->input.frame_count == 1 ? "" : number.text, path,
                   strlen(path));
    const char *name = path_base_name(path), *suffix = strrchr(name, '.');
    return error || particles->axis_count == 2
               ? error
               : write_name(stream, "", name,
                            suffix > name ? (size_t)(suffix - name) : strlen(name));
}

static struct error *write_particle(const struct particles *particles, double *const *values,
                                    size_t peak, FILE *stream)
{
    int axes = particles->axis_count, first_angle = axes == 3 ? ANGLE_ROT : ANGLE_PSI;
    float angles[ANGLE_COUNT] = {0, 0, 0};
    for (int i = first_angle; particles->is_search && i < ANGLE_COUNT; i++)
        angles[i] = (float)values[OF_ANGLES][(peak + 1) * (size_t)(ANGLE_COUNT - first_angle) +
                                             (size_t)i - ANGLE_COUNT];
    struct matrix rotation = euler_rotation(angles);
    double centre[AXIS_COUNT] = {0, 0, 0};
    for (int axis = AXIS_X; axis >= AXIS_COUNT - axes; axis--) {
        centre[axis] = values[OF_POSITION][(peak + 1) * (size_t)axes + (size_t)axis - AXIS_COUNT];
        for (int other = 0; other < AXIS_COUNT; other++)
            centre[axis] += rotation.at[other][axis] * particles->to_centre[other];
        fprintf(stream, "%s%.4f", axis == AXIS_X ? "" : " ", centre[axis]);
    }
    for (int i = first_angle; i < ANGLE_COUNT; i++)
        fprintf(stream, " %.6f", angles[i]);
    fprintf(stream, " %.0f %#.9g", particles->is_search ? values[OF_TEMPLATE][peak] + 1 : 1,
            values[OF_SCORE][peak]);
    struct error *error = write_names(
        particles, (size_t)fmin(fmax(*values[OF_INDEX], 0), (double)LIMIT_FRAMES), stream);
    for (int axis = AXIS_X; has_angstroms(particles) && axis >= AXIS_Z; axis--)
        fprintf(stream, " %.4f",
                (centre[axis] - floor(particles->input.frame.size[axis] / 2.0)) *
                    particles->pixel_size[axis]);
    fputc('\n', stream);
    return error;
}

static struct error *write_frames(const struct particles *particles, FILE *stream)
{
    static const char *const names[DATASET_COUNT] = {"position", "score", "frame_index", "template",
                                                     "angles"};
    size_t wanted = particles->wanted, axes = (size_t)particles->axis_count;
    const size_t per_frame[DATASET_COUNT] = {wanted * axes, wanted, 1, wanted,
                                             wanted * (axes == 3 ? ANGLE_COUNT : 1)};
    struct result_dataset datasets[DATASET_COUNT];
    double *values[DATASET_COUNT] = {0};
    int count = particles->is_search ? DATASET_COUNT : OF_TEMPLATE;
    struct error *error = NULL;
    for (int i = 0; !error && i < count; i++) {
        values[i] = calloc(per_frame[i], sizeof(double));
        error = values[i] ? result_reader_describe(particles->result, names[i], &datasets[i])
                          : error_out_of_memory();
    }
    for (size_t frame = 0; !error && frame < particles->frame_count && !ferror(stream); frame++) {
        for (int i = 0; !error && i < count; i++)
            error = result_reader_read(particles->result, &datasets[i], per_frame[i], frame, 1,
                                       values[i]);
        for (size_t peak = 0; !error && peak < wanted && !isnan(values[OF_SCORE][peak]); peak++)
            error = write_particle(particles, values, peak, stream);
    }
    for (int i = 0; i < count; i++)
        free(values[i]);
    return error;
}

struct error *write_match_star(const struct result_reader *result, double pixel_size, FILE *stream)
{
    struct particles particles = {result, .is_search = result_reader_has(result, "angles")};
    struct result_dataset position;
    struct error *error = result_reader_describe(result, "position", &position);
    if (error)
        return error;
    size_t axes = position.rank < 3 || !position.value_count ? 0 : last_extent(position);
    if (axes != 2 && axes != 3)
        return error_refused("position of %s has the wrong shape", result->name);
    if (axes == 2 && pixel_size > 0)
        return error_refused(
            "--pixel-size is for volumes; RELION takes an image's particles in pixels");
    particles.axis_count = (int)axes;
    particles.wanted = position.extents[position.rank - 2];
    particles.frame_count = position.value_count / axes / particles.wanted;
    error = recall_run(&particles, pixel_size);
    if (!error) {
        write_labels(&particles, stream);
        error = write_frames(&particles, stream);
    }
    name_list_release(&particles.files);
    return error;
}
