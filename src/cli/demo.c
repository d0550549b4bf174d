/* Generates a stack whose truth is known, analyses it as a user would, and measures the error. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/random.h"
#include "cli/commands.h"
#include "cli/run_options.h"
#include "engine/job.h"
#include "io/reader.h"
#include "io/stack_writer.h"

enum {
    FRAMES = 200,
    SIDE = 256,
    GRID = 5, /* one spot wanders about each cell of this grid */
    SPOTS = GRID * GRID,
    SPOT_REACH = 10,
};

#define SPOT_SIGMA 2.0
#define SPOT_COUNTS 200.0
#define BACKGROUND_COUNTS 50.0
#define ACCEPTABLE_RMS_ERROR 0.1

struct demo_settings {
    const char *folder, *devices;
};

struct demo {
    char *stack, *result, *positions;
    double truth[FRAMES][SPOTS][2];
    float found[FRAMES][SPOTS][2];
    uint16_t pixels[FRAMES][SIDE][SIDE];
    double light[SIDE][SIDE];
};

static void add_spot(double light[SIDE][SIDE], const double centre[2])
{
    for (int y = (int)centre[0] - SPOT_REACH; y <= (int)centre[0] + SPOT_REACH; y++) {
        for (int x = (int)centre[1] - SPOT_REACH; x <= (int)centre[1] + SPOT_REACH; x++) {
            double distance = hypot(y - centre[0], x - centre[1]) / SPOT_SIGMA;
            light[y][x] += SPOT_COUNTS * exp(-distance * distance / 2);
        }
    }
}

static void draw_frame(struct demo *demo, int frame, struct random *random)
{
    const double cell = (double)SIDE / GRID;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            demo->light[y][x] = BACKGROUND_COUNTS;
    for (int spot = 0; spot < SPOTS; spot++) {
        const int place[2] = {spot / GRID, spot % GRID};
        double *centre = demo->truth[frame][spot];
        for (int axis = 0; axis < 2; axis++)
            centre[axis] = cell * (place[axis] + 0.3 + 0.4 * random_uniform(random));
        add_spot(demo->light, centre);
    }
    /* At these counts, shot noise is as good as Gaussian. */
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++) {
            double light = demo->light[y][x];
            demo->pixels[frame][y][x] =
                (uint16_t)lrint(fmax(light + sqrt(light) * random_normal(random), 0));
        }
    }
}

static struct error *generate(struct demo *demo, const char *folder)
{
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return error_as_refusal(error_from_errno("cannot make the folder %s", folder));
    struct random random = {1};
    for (int frame = 0; frame < FRAMES; frame++)
        draw_frame(demo, frame, &random);
    unlink(demo->stack);
    struct error *error =
        stack_write(demo->stack, PIXEL_U16, FRAMES, (struct shape){{1, SIDE, SIDE}}, demo->pixels);
    if (!error)
        printf("Wrote %d frames of %dx%d, each with %d spots in shot noise, to %s\n", FRAMES, SIDE,
               SIDE, SPOTS, demo->stack);
    return error;
}

static struct error *run_match(const struct demo *demo, const char *devices)
{
    char peaks[16];
    snprintf(peaks, sizeof peaks, "%d", SPOTS);
    char *const words[] = {"slabcorr",      "match", demo->stack,   "--template",  "gauss:2",
                           "--peaks",       peaks,   "--threshold", "0.5",         "--devices",
                           (char *)devices, "-o",    demo->result,  "--overwrite", NULL};
    char *line = command_line_text(words);
    printf("\n$ %s\n", line ? line : "");
    fflush(stdout);
    free(line);
    return dispatch((struct arguments){ARRAY_LENGTH(words) - 2, words + 1, words});
}

static struct error *read_positions(struct demo *demo)
{
    struct name_list files = {0};
    struct stack stack;
    struct error *error =
        stack_open(&stack, demo->positions, &(struct selection){.axes = "tyx"}, &files);
    if (!error)
        error = stack_read_now(&stack, 0, FRAMES, demo->found);
    stack_close(&stack);
    name_list_release(&files);
    return error;
}

static struct error *compare_with_truth(const struct demo *demo)
{
    int found = 0;
    double squares = 0;
    for (int frame = 0; frame < FRAMES; frame++) {
        for (int spot = 0; spot < SPOTS; spot++) {
            const double *truth = demo->truth[frame][spot];
            double nearest = INFINITY;
            for (int peak = 0; peak < SPOTS; peak++) {
                const float *position = demo->found[frame][peak];
                nearest = fmin(nearest, hypot(position[0] - truth[0], position[1] - truth[1]));
            }
            found += nearest < 1;
            squares += nearest < 1 ? nearest * nearest : 0;
        }
    }
    double rms = sqrt(squares / found);
    printf("\nAgainst the truth: %d of %d spots found, RMS error %.3f px.\n", found, FRAMES * SPOTS,
           rms);
    if (found == FRAMES * SPOTS && rms < ACCEPTABLE_RMS_ERROR)
        return NULL;
    return error_failed("the demo should find every spot, to %g px; this build or device is faulty",
                        ACCEPTABLE_RMS_ERROR);
}

static struct error *run_demo(const struct demo_settings *settings)
{
    struct demo *demo = calloc(1, sizeof *demo);
    if (!demo)
        return error_out_of_memory();
    demo->stack = path_join(settings->folder, "demo-spots.h5");
    demo->result = path_join(settings->folder, "demo-spots.match.h5");
    demo->positions = demo->result ? text_format("%s:/match/position", demo->result) : NULL;
    struct error *error =
        demo->stack && demo->positions ? generate(demo, settings->folder) : error_out_of_memory();
    if (!error)
        error = run_match(demo, settings->devices);
    if (!error)
        error = read_positions(demo);
    if (!error)
        error = compare_with_truth(demo);
    free(demo->stack);
    free(demo->result);
    free(demo->positions);
    free(demo);
    return error;
}

/* Refuses a bad list as the analysis would, before any file is written. */
static struct error *parse_device_text(const struct option_spec *option, const char *text,
                                       void *destination)
{
    *(const char **)destination = text;
    const struct option_spec *spec = machine_options;
    while (strcmp(spec->name, option->name) != 0)
        spec++;
    struct device_choice choice;
    return spec->parse(spec, text, &choice);
}

static const struct option_spec demo_options[] = {
    {"folder", "FOLDER", "slabcorr-demo", parse_text, offsetof(struct demo_settings, folder),
     .help = "Where to leave the stack and the result; their names start with demo-"},
    {"devices", "LIST", "auto", parse_device_text, offsetof(struct demo_settings, devices),
     .help = "As for the analyses"},
    {0},
};

static struct error *demo_main(const struct command *command, struct arguments arguments)
{
    struct demo_settings settings = {0};
    struct option_set set;
    bool helped = false;
    struct error *error =
        command_read_options(command, arguments, demo_options, &settings, &set, &helped);
    if (!error && !helped)
        error = run_demo(&settings);
    option_set_release(&set);
    return error;
}

const struct command demo_command = {
    "demo",
    "[OPTIONS]",
    "Generate a stack, analyse it, and print the error against the truth.",
    demo_main,
};
