/* Runs each analysis as a user would, on a scene whose truth is known. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/commands.h"
#include "config.h"
#include "engine/job.h"
#include "options/run_options.h"
#include "tools/demo/files.h"
#include "tools/tools.h"

struct demo_settings {
    const char *folder, *devices;
};

static bool can_plot(void)
{
#ifdef HAVE_CAIRO
    return true;
#else
    return false;
#endif
}

static struct error *show_and_run(char *const *words)
{
    char *line = command_line_text(words);
    if (!line)
        return error_out_of_memory();
    printf("$ %s\n", line);
    fflush(stdout);
    free(line);
    int count = 0;
    while (words[count + 1])
        count++;
    return dispatch((struct arguments){count, words + 1, words});
}

static struct error *run_scene(const struct scene *scene, const struct demo_files *files,
                               const char *devices)
{
    char *const *paths = files->paths;
    void *truth = NULL;
    struct error *error = demo_files_begin(files, scene);
    if (!error)
        error = scene_generate(scene, paths[DEMO_INPUT], &truth);
    if (!error) {
        printf("== %s: %zu frames of %zux%zu with %s, in %s\n", scene->analysis, scene->frames,
               scene->form.height, scene->form.width, scene->subject, paths[DEMO_INPUT]);
        error = show_and_run((char *const[]){"slabcorr", "run", paths[DEMO_CONFIG], "--devices",
                                             (char *)devices, "--overwrite", NULL});
    }
    if (!error)
        error = scene_check(scene, truth, paths[DEMO_RESULT]);
    if (!error && can_plot())
        error = show_and_run((char *const[]){"slabcorr", "plot", paths[DEMO_RESULT], "-o",
                                             paths[DEMO_PLOT], "--overwrite", NULL});
    putchar('\n');
    free(truth);
    return error;
}

static struct error *link_aliases(const struct scene *scene, const struct demo_files *files,
                                  const char *folder)
{
    struct error *error = NULL;
    if (scene->input_alias)
        error = demo_files_link(files->paths[DEMO_INPUT], folder, scene->input_alias);
    if (!error && scene->result_alias)
        error = demo_files_link(files->paths[DEMO_RESULT], folder, scene->result_alias);
    return error;
}

/* Of every scene, so that a refusal comes before any file is written. */
static struct error *check_names_are_free(const char *folder)
{
    struct error *error = NULL;
    for (const struct analysis_tools *tools = analysis_tools; !error && tools->analysis; tools++) {
        struct demo_files files = {0};
        error = demo_files_claim(&files, tools->scene, folder);
        demo_files_release(&files);
    }
    return error;
}

static struct error *run_demo(const struct demo_settings *settings)
{
    if (mkdir(settings->folder, 0777) != 0 && errno != EEXIST)
        return error_as_refusal(error_from_errno("cannot make the folder %s", settings->folder));
    struct error *error = check_names_are_free(settings->folder);
    for (const struct analysis_tools *tools = analysis_tools; !error && tools->analysis; tools++) {
        struct demo_files files = {0};
        error = demo_files_claim(&files, tools->scene, settings->folder);
        if (!error)
            error = run_scene(tools->scene, &files, settings->devices);
        if (!error)
            error = link_aliases(tools->scene, &files, settings->folder);
        demo_files_release(&files);
    }
    if (!error && !can_plot())
        puts("There are no plots, since this build cannot draw them; that needs Cairo.");
    if (!error)
        printf("Every error is within its limit. The files are in %s\n", settings->folder);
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
     .help = "Where to leave the inputs, configs, results and plots"},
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
    "Run every analysis on generated data, and print its error. It leaves NAME.h5, NAME.ini, "
    "NAME.result.h5 and NAME.png for each, to learn from.",
    demo_main,
};
