#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/host.h"
#include "base/list.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/temp_file.h"
#include "formats/hdf5/result/stack_writer.h"
#include "formats/page_order.h"
#include "io/locator.h"

struct import_settings {
    const char *first_file, *output;
    bool keep_order, keep_axes, overwrite, quiet;
};

struct import {
    struct import_settings settings;
    struct name_list files;
    struct page_order order;
    struct hyperstack axes;
    struct warnings warnings;
    struct frame_form form;
    size_t done;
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

static struct error *blame_page(const struct import *import, const struct listed_page *page,
                                struct error *error)
{
    return picture_blame(
        &(struct picture){import->order.files[page->file].path, .page = page->page}, error);
}

static struct error *check_forms(struct import *import)
{
    const struct page_order *order = &import->order;
    import->form = order->pages[0].form;
    for (const struct listed_page *page = order->pages; page < order->pages + order->page_count;
         page++)
        if (!frame_form_equal(page->form, import->form))
            return blame_page(
                import, page,
                error_refused("it is %s, but %s starts with %s; a stack has one size and type",
                              format_form(page->form).text, import->files.names[0],
                              format_form(import->form).text));
    /* A strip may be the whole page, and is decoded beside it. */
    if (size_multiply(2, frame_form_bytes(import->form)) <= host_available_memory())
        return NULL;
    return blame_page(import, order->pages,
                      error_refused("it is %s, too large for the %s of free memory",
                                    format_form(import->form).text,
                                    format_bytes(host_available_memory()).text));
}

static void sort_files(struct import *import)
{
    char **names = import->files.names;
    bool is_sorted = true;
    for (size_t i = 1; i < import->files.count; i++)
        is_sorted &= natural_compare(names[i - 1], names[i]) <= 0;
    name_list_sort_naturally(&import->files);
    for (size_t i = 1; !is_sorted && i < import->files.count; i++) {
        if (!differ_in_fraction_or_sign(names[i - 1], names[i]))
            continue;
        warnings_add(&import->warnings,
                     "the files are sorted by their whole numbers, with no regard to decimals or "
                     "signs, so %s comes before %s; --keep-order takes them as they are listed",
                     names[i - 1], names[i]);
        return;
    }
}

/* Headers come first, so that a file that does not belong is named before any long copy. */
static struct error *list_pages(struct import *import)
{
    const struct import_settings *settings = &import->settings;
    if (!settings->keep_order)
        sort_files(import);
    struct error *error = NULL;
    for (size_t i = 0; !error && i < import->files.count; i++)
        error = page_order_add(&import->order, import->files.names[i], settings->keep_order,
                               &import->warnings);
    if (!error)
        error = page_order_settle(&import->order);
    if (!error && !settings->keep_axes)
        page_order_warn(&import->order, &import->warnings);
    if (!error && settings->keep_axes)
        error = page_order_find_axes(&import->order, &import->axes);
    if (!error)
        error = check_forms(import);
    if (!error && import->form.channels > 1 && strchr(import->axes.letters, 'c'))
        error = error_refused("--keep-axes: the channels of %s are each in colour, and a stack has "
                              "one axis for both",
                              import->files.names[0]);
    for (size_t i = 0; i < import->warnings.texts.count; i++)
        console_say(stderr, import->warnings.texts.names[i]);
    return error || !import->warnings.lacked_memory ? error : error_out_of_memory();
}

static struct error *copy_page(struct import *import, struct picture *picture)
{
    const struct listed_page *page = &import->order.pages[import->done];
    struct error *error = NULL;
    while (!error && picture->has_page && picture->page < page->page)
        error = picture_advance(picture);
    if (!error && !(picture->has_page && picture->page == page->page &&
                    frame_form_equal(picture->form, page->form)))
        error =
            error_failed("the files changed during the import; try again once they are complete");
    if (!error)
        error = picture_read(picture, import->pixels);
    if (error)
        return error;
    error = stack_writer_put(import->writer, page->place, import->pixels);
    if (!error)
        error = stack_writer_put_source(import->writer, page->place, picture->path, picture->page);
    console_progress(&import->console, host_seconds(), 0, ++import->done, import->order.page_count);
    return error_add_context(error, "%s", import->settings.output);
}

static struct error *copy_file(struct import *import, size_t file)
{
    const struct page_order *order = &import->order;
    struct picture picture;
    struct error *error = picture_open(&picture, order->files[file].path);
    while (!error && import->done < order->page_count && order->pages[import->done].file == file)
        error = copy_page(import, &picture);
    picture_close(&picture);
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
        stack_writer_open(path, import->form, import->order.page_count,
                          import->settings.keep_axes ? &import->axes : NULL, &import->writer),
        "%s", output);
    for (size_t file = 0; !error && file < import->order.file_count; file++)
        error = copy_file(import, file);
    console_clear(&import->console);
    free(import->pixels);
    return error_first(error, error_add_context(stack_writer_close(import->writer), "%s", output));
}

static void report(const struct import *import)
{
    text_write_printable(stderr, import->settings.output);
    size_t frames = import->order.page_count;
    struct short_text count = *import->axes.letters
                                  ? hyperstack_describe(&import->axes)
                                  : format_short("%zu frame%s", frames, frames == 1 ? "" : "s");
    fprintf(stderr, ": %s of %s from ", count.text, format_form(import->form).text);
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
    struct temp_file temp_file;
    error = temp_file_begin(&temp_file, settings->output, settings->overwrite);
    if (!error)
        error = list_pages(import);
    if (!error)
        error = temp_file_check_room(
            &temp_file, size_multiply(import->order.page_count, frame_form_bytes(import->form)));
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
     .help = "TIFF or PNG files, whose pages agree in size and type. FILE:/N is one of several OME "
             "images, from 0"},
    {"output", "STACK.h5", NULL, parse_text, AT(output), .letter = 'o', .help = "The stack"},
    {"keep-order", NULL, "false", parse_switch, AT(keep_order),
     .help = "Take the files as they are listed, not in natural order (f2 before f10)"},
    {"keep-axes", NULL, "false", parse_switch, AT(keep_axes),
     .help = "Keep the times, slices and channels of an ImageJ or OME hyperstack apart, and its "
             "scale, for the analyses to use"},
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
    page_order_release(&import.order);
    warnings_release(&import.warnings);
    free(kept);
    return error;
}

const struct command import_command = {
    "import",
    "FILES... -o STACK.h5 [OPTIONS]",
    "Turn TIFF or PNG files into an HDF5 stack. Each page becomes a frame.",
    import_main,
};
