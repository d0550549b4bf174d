#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/host.h"
#include "base/list.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/temp_file.h"
#include "formats/hdf5/result/stack_writer.h"
#include "formats/picture.h"
#include "io/locator.h"

struct import_settings {
    const char *first_file, *output;
    bool keep_order, overwrite, quiet;
};

struct import {
    struct import_settings settings;
    struct name_list files;
    struct frame_form form;
    size_t frames, done;
    void *pixels;
    struct stack_writer *writer;
    struct console console;
};

static struct short_text format_form(struct frame_form form)
{
    size_t extents[] = {form.height, form.width, form.channels};
    return format_short("%s %s", format_extents(extents, form.channels > 1 ? 3 : 2).text,
                        pixel_type_name(form.type));
}

static struct error *check_form(const struct import *import, const struct picture *picture)
{
    if (frame_form_equal(picture->form, import->form))
        return NULL;
    return picture_blame(
        picture, error_refused("it is %s, but %s starts with %s; a stack has one size and type",
                               format_form(picture->form).text, import->files.names[0],
                               format_form(import->form).text));
}

static struct error *count_page(struct import *import, struct picture *picture)
{
    if (import->frames++ > 0)
        return check_form(import, picture);
    import->form = picture->form;
    /* A strip may be the whole page, and is decoded beside it. */
    if (size_multiply(2, frame_form_bytes(import->form)) <= host_available_memory())
        return NULL;
    return picture_blame(picture, error_refused("it is %s, too large for the %s of free memory",
                                                format_form(import->form).text,
                                                format_bytes(host_available_memory()).text));
}

static struct error *refuse_change(void)
{
    return error_failed("the files changed during the import; try again once they are complete");
}

static struct error *copy_page(struct import *import, struct picture *picture)
{
    struct error *error =
        import->done < import->frames ? check_form(import, picture) : refuse_change();
    if (!error)
        error = picture_read(picture, import->pixels);
    if (error)
        return error;
    error = stack_writer_put(import->writer, import->done, import->pixels);
    if (!error)
        error = stack_writer_put_source(import->writer, import->done, picture->path, picture->page);
    console_progress(&import->console, host_seconds(), 0, ++import->done, import->frames);
    return error_add_context(error, "%s", import->settings.output);
}

static struct error *visit_pages(struct import *import,
                                 struct error *(*visit)(struct import *, struct picture *))
{
    struct error *error = NULL;
    for (size_t i = 0; !error && i < import->files.count; i++) {
        struct picture picture;
        error = picture_open(&picture, import->files.names[i]);
        while (!error && picture.has_page) {
            error = visit(import, &picture);
            if (!error)
                error = picture_advance(&picture);
        }
        picture_close(&picture);
    }
    return error;
}

static struct error *copy_pages(struct import *import, const char *path)
{
    const char *output = import->settings.output;
    import->pixels = malloc(frame_form_bytes(import->form));
    if (!import->pixels)
        return error_out_of_memory();
    console_start(&import->console, stderr, import->settings.quiet);
    struct error *error = error_add_context(
        stack_writer_open(path, import->form, import->frames, &import->writer), "%s", output);
    if (!error)
        error = visit_pages(import, copy_page);
    if (!error && import->done < import->frames)
        error = refuse_change();
    console_clear(&import->console);
    free(import->pixels);
    return error_first(error, error_add_context(stack_writer_close(import->writer), "%s", output));
}

static void report(const struct import *import)
{
    text_write_printable(stderr, import->settings.output);
    fprintf(stderr, ": %zu frame%s of %s from ", import->frames, import->frames == 1 ? "" : "s",
            format_form(import->form).text);
    text_write_printable(stderr, import->files.names[0]);
    if (import->files.count > 1) {
        fputs(" to ", stderr);
        text_write_printable(stderr, import->files.names[import->files.count - 1]);
    }
    fputc('\n', stderr);
}

static struct error *refuse_dataset_name(const char *output)
{
    struct locator locator;
    struct error *error = locator_parse(output, &locator);
    if (!error && locator.path && strstr(output, ":/"))
        error = error_refused(
            "import writes a whole file, and names the stack in it itself; give -o %s",
            locator.file);
    locator_release(&locator);
    return error;
}

static struct error *run_import(struct import *import)
{
    const struct import_settings *settings = &import->settings;
    /* This covers every input, and the first of `-o *.tif` too. */
    const struct picture_format *format = picture_format_of(settings->output);
    if (format)
        return error_refused("%s is a %s file, which import never replaces; name the stack with "
                             "-o STACK.h5",
                             settings->output, format->name);
    struct error *error = refuse_dataset_name(settings->output);
    if (error)
        return error;
    if (!settings->keep_order)
        name_list_sort_naturally(&import->files);
    struct temp_file temp_file;
    error = temp_file_begin(&temp_file, settings->output, settings->overwrite);
    /* Headers come first, so that a file that does not belong is named before any long copy. */
    if (!error)
        error = visit_pages(import, count_page);
    if (!error)
        error = temp_file_check_room(&temp_file,
                                     size_multiply(import->frames, frame_form_bytes(import->form)));
    if (!error)
        error = copy_pages(import, temp_file.temporary);
    error = temp_file_finish(&temp_file, error);
    if (!error && !settings->quiet)
        report(import);
    return error;
}

#define AT(field) offsetof(struct import_settings, field)
static const struct option_spec import_options[] = {
    {"files", "FILES", NULL, parse_text, AT(first_file), .positional = true,
     .help = "TIFF or PNG files, whose pages agree in size and type"},
    {"output", "STACK.h5", NULL, parse_text, AT(output), .letter = 'o', .help = "The stack"},
    {"keep-order", NULL, "false", parse_switch, AT(keep_order),
     .help = "Take the files as they are listed, not in natural order (f2 before f10)"},
    {"overwrite", NULL, "false", parse_switch, AT(overwrite),
     .help = "Replace an existing stack, once the new one is complete"},
    {"quiet", NULL, "false", parse_switch, AT(quiet), .letter = 'q',
     .help = "No progress and no summary"},
    {0},
};

/* The option parser takes one free word, so it is shown only the first file. `kept` has room for
 * all of the words. */
static struct error *take_files(struct arguments *arguments, char **kept, struct name_list *files)
{
    struct error *error = NULL;
    bool options_ended = false, is_value = false;
    int count = 0;
    for (int i = 0; !error && i < arguments->count; i++) {
        char *word = arguments->words[i];
        bool is_option = (word[0] == '-' && word[1]) || typeset_dash_length(word);
        bool is_file = options_ended || (!is_value && !is_option);
        if (is_file)
            error = name_list_take(files, strdup(word));
        if (!is_file || files->count == 1)
            kept[count++] = word;
        is_value = strcmp(word, "-o") == 0 || strcmp(word, "--output") == 0;
        options_ended = options_ended || strcmp(word, "--") == 0;
    }
    *arguments = (struct arguments){count, kept, arguments->whole};
    return error;
}

static struct error *import_main(const struct command *command, struct arguments arguments)
{
    struct import import = {0};
    struct option_set set = {0};
    bool helped = false;
    char **kept = calloc((size_t)arguments.count + 1, sizeof *kept);
    struct error *error =
        kept ? take_files(&arguments, kept, &import.files) : error_out_of_memory();
    if (!error)
        error = command_read_options(command, arguments, import_options, &import.settings, &set,
                                     &helped);
    if (!error && !helped && (import.files.count == 0 || !import.settings.output))
        error = error_refused("import needs its FILES and -o STACK.h5; see --help");
    if (!error && !helped)
        error = run_import(&import);
    option_set_release(&set);
    name_list_release(&import.files);
    free(kept);
    return error;
}

const struct command import_command = {
    "import",
    "FILES... -o STACK.h5 [OPTIONS]",
    "Turn TIFF or PNG files into an HDF5 stack. Each page becomes a frame.",
    import_main,
};
