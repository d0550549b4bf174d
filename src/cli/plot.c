#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/temp_file.h"
#include "io/locator.h"
#include "tools/recall.h"
#include "tools/tools.h"

struct plot_settings {
    const char *result, *output;
    bool overwrite, quiet;
    struct figure_choices choices;
};

#define AT(field) offsetof(struct plot_settings, field)

static const struct option_spec plot_options[] = {
    {"result", "RESULT", NULL, parse_text, AT(result), .positional = true,
     .help = "A result's FILE, or FILE:/group if it holds several"},
    {"output", "FILE.png|FILE.svg", "auto", parse_text, AT(output), .letter = 'o',
     .help = "The picture. By default the result's name with .png, in the working folder"},
    {"item", "N", "0", parse_count, AT(choices.item), .most = LIMIT_FRAMES,
     .help = "The frame or pair, counted from 0 in the result with its leading axes flattened; for "
             "dynamics, the region of the two-time map"},
    {"quantity", QUANTITY_NAMES, "auto", parse_choice, AT(choices.quantity),
     .help = "For flow, what the colours show: speed, score, uncertainty, vorticity, divergence, "
             "swirl or rotation; "
             "a displacement uz, uy or ux; a strain ezz, eyy, exx, eyz, exz or exy; a principal "
             "strain e1, e2 or e3; "
             "or a log strain hzz, hyy, hxx, hyz, hxz or hxy. auto is the speed, "
             "or for dic the largest strain in the plane. Flagged vectors are crossed"},
    {"relation", "N", "0", parse_count, AT(choices.relation), .most = LIMIT_RELATIONS,
     .help = "For a co-occurrence matrix, which of the distances or offsets, counted from 0"},
    {"overwrite", NULL, "false", parse_switch, AT(overwrite),
     .help = "Replace an existing picture"},
    {"quiet", NULL, "false", parse_switch, AT(quiet), .letter = 'q',
     .help = "Do not say where the picture went"},
    {0},
};

static struct error *list_named_files(const struct option_set *set, struct name_list *files)
{
    struct error *error = NULL;
    for (size_t i = 0; !error && i < set->count; i++) {
        const struct setting *setting = &set->settings[i];
        if (!setting->text || !setting->spec->names_file ||
            !setting->spec->names_file(setting->text))
            continue;
        struct name_list names = {0};
        error = name_split(setting->text, &names);
        for (size_t name = 0; !error && name < names.count; name++) {
            struct locator locator;
            error = locator_parse(names.names[name], &locator);
            if (!error)
                error = name_list_take(files, strdup(locator.file));
            locator_release(&locator);
        }
        name_list_release(&names);
    }
    return error;
}

static char *choose_output(const struct plot_settings *settings, const char *result_file)
{
    return settings->output ? strdup(settings->output) : path_renamed_here(result_file, ".png");
}

static struct error *choose_format(const char *path, enum figure_format *format)
{
    *format = path_has_suffix(path, ".svg") ? FORMAT_SVG : FORMAT_PNG;
    return *format == FORMAT_SVG || path_has_suffix(path, ".png")
               ? NULL
               : error_refused("--output: '%s' must end on .png or .svg", path);
}

static struct error *spare_sources(const char *path, const struct name_list *sources)
{
    for (size_t i = 0; i < sources->count; i++)
        if (same_file(path, sources->names[i]))
            return error_refused("%s is the result or one of its inputs; name another --output",
                                 path);
    return NULL;
}

static bool takes_quantity(const struct analysis_tools *tools)
{
    return tools->takes_quantity;
}

static bool takes_relation(const struct analysis_tools *tools)
{
    return tools->takes_relation;
}

static struct error *draw(const struct analysis *analysis, struct figure *figure)
{
    const struct analysis_tools *tools = analysis_tools_named(analysis->name);
    if (!tools)
        return error_refused("there is no plot for %s", analysis->name);
    if (figure->choices.quantity && !takes_quantity(tools))
        return error_refused("--quantity is for results of %s, not of %s",
                             analysis_tools_list(takes_quantity).text, analysis->name);
    if (figure->choices.relation && !takes_relation(tools))
        return error_refused("--relation is for results of %s, not of %s",
                             analysis_tools_list(takes_relation).text, analysis->name);
    return tools->draw(figure);
}

static struct error *draw_into(const char *path, bool may_replace, const struct analysis *analysis,
                               struct figure *figure)
{
    struct temp_file temp_file;
    FILE *stream = NULL;
    struct error *error = temp_file_begin(&temp_file, path, may_replace);
    if (!error)
        error = draw(analysis, figure);
    if (!error)
        error = temp_file_open_stream(&temp_file, &stream);
    if (!error)
        error = error_add_context(canvas_write(figure->canvas, stream), "%s", path);
    return temp_file_finish(&temp_file,
                            error_first(error, temp_file_close_stream(&temp_file, stream)));
}

static void say(const char *start, const char *rest)
{
    char *text = text_format("%s%s", start, rest);
    console_say(stderr, text ? text : rest);
    free(text);
}

static struct error *plot_result(const struct plot_settings *settings,
                                 const struct result_reader *result, const struct request *request)
{
    struct figure figure = {result, &request->run, request->analysis_settings, settings->choices};
    struct input_log log = {0};
    char *identity = result_reader_text(result, "identity");
    input_frames_open(&figure.frames, request->analysis, &request->run, identity ? identity : "",
                      &log);
    char *output = choose_output(settings, result->file);
    struct error *error =
        output ? choose_format(output, &figure.choices.format) : error_out_of_memory();
    if (!error)
        error = name_list_take(&log.files, strdup(result->file));
    if (!error)
        error = list_named_files(&request->options, &log.files);
    if (!error)
        error = spare_sources(output, &log.files);
    if (!error)
        error = draw_into(output, settings->overwrite, request->analysis, &figure);
    if (!error && figure.lacks_frames)
        say("drawn without the input's frames: ", figure.frames.problem->message);
    if (!error && figure.frames.changed_file)
        say("this input has changed since the run, so the frames shown may not be those that were "
            "analysed: ",
            figure.frames.changed_file);
    if (!error && !settings->quiet)
        say("wrote ", output);
    canvas_close(figure.canvas);
    input_frames_close(&figure.frames);
    input_log_release(&log);
    free(output);
    free(identity);
    return error;
}

static struct error *plot_main(const struct command *command, struct arguments arguments)
{
    struct plot_settings settings = {0};
    struct option_set set;
    struct result_reader result = {0};
    struct request request = {0};
    bool helped = false;
    struct error *error =
        command_read_options(command, arguments, plot_options, &settings, &set, &helped);
    if (!error && !helped) {
        settings.choices.names_item = option_set_find(&set, "item")->text != NULL;
        error = result_reader_open(&result, settings.result, NULL);
        if (!error)
            error = recall_request(&result, &request);
        if (!error)
            error = plot_result(&settings, &result, &request);
    }
    request_release(&request);
    result_reader_close(&result);
    option_set_release(&set);
    return error;
}

const struct command plot_command = {
    "plot",
    "RESULT [-o FILE.png|FILE.svg] [--item N] [OPTIONS]",
    "Draw a result as a PNG or SVG picture. It shows the peaks on their frame, the drift and the "
    "means, the vectors or the strain, the correlogram, or the decays and their rates.",
    plot_main,
};
