#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/temp_file.h"
#include "formats/signature.h"
#include "io/identity_compare.h"
#include "tools/export/images.h"
#include "tools/tools.h"

struct export_settings {
    const char *result, *output, *dataset;
    double pixel_size; /* or 0 */
    bool overwrite;
};

static struct error *begin_output(struct temp_file *temp_file, const char *path,
                                  const struct result_reader *reader, bool overwrite)
{
    if (same_file(path, reader->file))
        return error_refused("%s is the result itself; give -o another name", path);
    char *identity = result_reader_text(reader, "identity");
    bool is_input = identity && identity_names_file(identity, path);
    free(identity);
    if (is_input)
        return error_refused("%s is an input of the result; give -o another name", path);
    return temp_file_begin(temp_file, path, overwrite);
}

static struct error *export_csv(const struct export_settings *settings,
                                const struct result_reader *reader)
{
    const struct analysis_tools *tools = analysis_tools_named(reader->analysis);
    if (!tools)
        return error_refused("%s: the group is not named after an analysis that export knows",
                             reader->name);
    struct table table = {reader};
    tools->describe(&table);
    struct temp_file temp_file = {0};
    FILE *file = NULL;
    bool has_file = settings->output && strcmp(settings->output, "-") != 0;
    struct error *error = table.error;
    if (!error && has_file)
        error = begin_output(&temp_file, settings->output, reader, settings->overwrite);
    if (!error && has_file)
        error = temp_file_open_stream(&temp_file, &file);
    if (!error)
        error = table_write_csv(&table, file ? file : stdout);
    error = error_first(error, temp_file_close_stream(&temp_file, file));
    table_release(&table);
    return temp_file_finish(&temp_file, error);
}

static bool has_fields(const struct analysis_tools *tools)
{
    return tools->fields != NULL;
}

static struct error *export_xdmf(const struct export_settings *settings,
                                 const struct result_reader *reader)
{
    const struct analysis_tools *tools = analysis_tools_named(reader->analysis);
    if (!tools || !has_fields(tools))
        return error_refused("%s: only %s has fields for XDMF; use -o FILE.csv", reader->name,
                             analysis_tools_list(has_fields).text);
    char *arrays_path = text_format("%s.h5", settings->output);
    if (!arrays_path)
        return error_out_of_memory();
    struct temp_file xml = {0}, arrays = {0};
    FILE *stream = NULL;
    struct error *error = xdmf_check_name(path_base_name(arrays_path));
    if (!error)
        error = begin_output(&xml, settings->output, reader, settings->overwrite);
    if (!error)
        error = begin_output(&arrays, arrays_path, reader, settings->overwrite);
    if (!error)
        error = temp_file_open_stream(&xml, &stream);
    if (!error)
        error = xdmf_write(reader, tools->fields, stream, arrays.temporary,
                           path_base_name(arrays_path));
    error = error_first(error, temp_file_close_stream(&xml, stream));
    free(arrays_path);
    return temp_file_finish(&xml, temp_file_finish(&arrays, error));
}

static bool has_particles(const struct analysis_tools *tools)
{
    return tools->write_star != NULL;
}

static struct error *export_star(const struct export_settings *settings,
                                 const struct result_reader *reader)
{
    const struct analysis_tools *tools = analysis_tools_named(reader->analysis);
    if (!tools || !has_particles(tools))
        return error_refused("%s: only %s has particles for a STAR file; use -o FILE.csv",
                             reader->name, analysis_tools_list(has_particles).text);
    struct temp_file temp_file = {0};
    FILE *stream = NULL;
    struct error *error = begin_output(&temp_file, settings->output, reader, settings->overwrite);
    if (!error)
        error = temp_file_open_stream(&temp_file, &stream);
    if (!error)
        error = tools->write_star(reader, settings->pixel_size, stream);
    error = error_first(error, temp_file_close_stream(&temp_file, stream));
    return temp_file_finish(&temp_file, error);
}

static struct error *export_images(const struct export_settings *settings,
                                   const struct result_reader *reader)
{
    struct result_images images;
    struct temp_file temp_file = {0};
    FILE *stream = NULL;
    struct error *error = result_images_open(reader, settings->dataset, &images);
    if (!error)
        error = begin_output(&temp_file, settings->output, reader, settings->overwrite);
    if (!error)
        error = temp_file_check_room(
            &temp_file, size_multiply(images.stack.frame_count, stack_frame_bytes(&images.stack)));
    if (!error)
        error = temp_file_open_stream(&temp_file, &stream);
    bool is_ome = strcasestr(path_base_name(settings->output), ".ome.") != NULL;
    if (!error)
        error = kind_by_suffix(settings->output) == KIND_TIFF
                    ? result_images_write_tiff(&images, is_ome, stream)
                    : result_images_write_mrc(&images, stream);
    error = error_first(error, temp_file_close_stream(&temp_file, stream));
    result_images_close(&images);
    return temp_file_finish(&temp_file, error);
}

static struct error *run_export(const struct export_settings *settings)
{
    static const char *const misleading[] = {".h5",   ".hdf5", ".nxs",  ".xlsx", ".json",
                                             ".vtk",  ".png",  ".svg",  ".npy",  ".npz",
                                             ".zarr", ".jpg",  ".jpeg", ".bmp"};
    const char *output = settings->output ? settings->output : "-";
    for (size_t i = 0; i < ARRAY_LENGTH(misleading); i++)
        if (path_has_suffix(output, misleading[i]))
            return error_refused("-o %s: export writes FILE.csv, FILE.tif, FILE.mrc, for %s "
                                 "FILE.star, or for %s FILE.xdmf",
                                 output, analysis_tools_list(has_particles).text,
                                 analysis_tools_list(has_fields).text);
    bool is_xdmf = path_has_suffix(output, ".xdmf") || path_has_suffix(output, ".xmf");
    bool is_image = kind_by_suffix(output) == KIND_TIFF || kind_by_suffix(output) == KIND_MRC;
    if (settings->dataset && !is_image)
        return error_refused("--dataset is for -o FILE.tif and -o FILE.mrc");
    bool is_star = path_has_suffix(output, ".star");
    if (settings->pixel_size > 0 && !is_star)
        return error_refused("--pixel-size is for -o FILE.star");
    struct result_reader reader;
    struct error *error = result_reader_open(&reader, settings->result, NULL);
    if (!error)
        error = (is_image  ? export_images
                 : is_xdmf ? export_xdmf
                 : is_star ? export_star
                           : export_csv)(settings, &reader);
    result_reader_close(&reader);
    return error;
}

static struct error *parse_pixel_size(const struct option_spec *option, const char *text,
                                      void *destination)
{
    *(double *)destination = 0;
    return is_word(text, "auto") ? NULL : parse_positive(option, text, destination);
}

#define AT(field) offsetof(struct export_settings, field)
static const struct option_spec export_options[] = {
    {"result", "RESULT", NULL, parse_text, AT(result), .positional = true,
     .help = "A result file, or FILE:/group for one of several in it"},
    {"output", "FILE", "-", parse_text, AT(output), .letter = 'o',
     .help = "FILE.csv, or - for standard output; FILE.tif or FILE.mrc, for images. For match, "
             "FILE.star has RELION's particles. For flow, "
             "FILE.xdmf is a time series for "
             "ParaView, whose arrays go in FILE.xdmf.h5"},
    {"dataset", "NAME", "auto", parse_text, AT(dataset),
     .help = "The images for a TIFF or MRC file, such as flow's background. By default the first "
             "of images, map and mean"},
    {"pixel-size", "ANGSTROM", "auto", parse_pixel_size, AT(pixel_size),
     .help = "For a STAR file of volumes, which then has centred coordinates too. By default the "
             "input's"},
    {"overwrite", NULL, "false", parse_switch, AT(overwrite),
     .help = "Replace an existing file, once the new one is complete"},
    {0},
};

static struct error *export_main(const struct command *command, struct arguments arguments)
{
    struct export_settings settings = {0};
    struct option_set set;
    bool helped = false;
    struct error *error =
        command_read_options(command, arguments, export_options, &settings, &set, &helped);
    if (!error && !helped)
        error = run_export(&settings);
    option_set_release(&set);
    return error;
}

const struct command export_command = {
    "export",
    "RESULT [-o FILE] [OPTIONS]",
    "Write a result as CSV, its images as TIFF or MRC, a match as STAR, or a flow as XDMF. The CSV "
    "has a row for each peak, frame, vector or bin.",
    export_main,
};
