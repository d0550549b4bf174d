#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/host.h"
#include "base/list.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/temp_file.h"
#include "formats/hdf5/result/stack_writer.h"
#include "formats/pictures/page_axes.h"
#include "formats/pictures/page_reader.h"
#include "formats/pictures/series.h"
#include "io/locator.h"

struct import_settings {
    const char *first_file, *output;
    bool keep_order, keep_axes, overwrite, quiet;
};

struct import {
    struct import_settings settings;
    struct name_list files;
    struct input_log log;
    struct page_list list;
    struct hyperstack axes;
};

static struct error *expand_series(struct name_list *files, bool keeps_order)
{
    struct name_list given = *files;
    struct error *error = NULL;
    *files = (struct name_list){0};
    for (size_t i = 0; !error && i < given.count; i++) {
        size_t first = files->count;
        bool is_list = false;
        error = names_a_series(given.names[i]) ? series_expand(given.names[i], files, &is_list)
                                               : name_list_take(files, strdup(given.names[i]));
        if (!error && keeps_order)
            name_list_sort_naturally(
                &(struct name_list){files->names + first, files->count - first});
    }
    name_list_release(&given);
    return error;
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
        warnings_add(&import->log.warnings,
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
    struct page_list *list = &import->list;
    struct error *error = expand_series(&import->files, settings->keep_order);
    if (error)
        return error;
    if (!settings->keep_order)
        sort_files(import);
    struct page_list made = {&import->log, settings->keep_order, settings->keep_axes};
    error = page_list_make(&made, &import->files);
    import->list = made;
    if (!error && !settings->keep_axes)
        page_axes_warn_of_flattening(list);
    if (!error && settings->keep_axes)
        error = page_axes_require_one_image(list);
    if (!error && settings->keep_axes)
        error = page_axes_find(list, JOIN_TIMES, &import->axes);
    if (!error)
        error = page_list_check_forms(list);
    for (size_t i = 0; !error && i < import->log.files.count; i++)
        if (same_file(settings->output, import->log.files.names[i]))
            error = error_refused("%s is one of the files to import; give -o another name",
                                  settings->output);
    const struct warnings *warnings = &import->log.warnings;
    for (size_t i = 0; i < warnings->texts.count; i++)
        console_say(stderr, warnings->texts.names[i]);
    return error || !warnings->lacked_memory ? error : error_out_of_memory();
}

static struct error *copy_pages(const struct import *import, struct stack_writer *writer)
{
    const struct page_list *list = &import->list;
    struct console console;
    struct page_reader reader;
    console_start(&console, stderr, import->settings.quiet);
    page_reader_start(&reader, list);
    void *pixels = malloc(frame_form_bytes(page_list_form(list)));
    struct error *error = pixels ? NULL : error_out_of_memory();
    for (size_t i = 0; !error && i < list->page_count; i++) {
        const struct listed_page *page = &list->pages[i];
        error = page_reader_read(&reader, i, pixels);
        if (error)
            break;
        error = stack_writer_put(writer, i, pixels);
        if (!error)
            error = stack_writer_put_source(writer, i, list->files[page->file].path, page->page);
        error = error_add_context(error, "%s", import->settings.output);
        console_progress(&console, host_seconds(), 0, i + 1, list->page_count);
    }
    console_clear(&console);
    page_reader_release(&reader);
    free(pixels);
    return error;
}

static struct error *write_stack(const struct import *import, const char *path)
{
    const char *output = import->settings.output;
    struct stack_writer *writer = NULL;
    struct error *error = error_add_context(
        stack_writer_open(path, page_list_form(&import->list), import->list.page_count,
                          import->settings.keep_axes ? &import->axes : NULL, &writer),
        "%s", output);
    if (!error)
        error = copy_pages(import, writer);
    return error_first(error, error_add_context(stack_writer_close(writer), "%s", output));
}

static void report(const struct import *import)
{
    text_write_printable(stderr, import->settings.output);
    size_t frames = import->list.page_count;
    struct short_text count = *import->axes.letters
                                  ? hyperstack_describe(&import->axes)
                                  : format_short("%zu frame%s", frames, frames == 1 ? "" : "s");
    fprintf(stderr, ": %s of %s from ", count.text,
            frame_form_describe(page_list_form(&import->list)).text);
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
    enum file_kind kind = kind_by_contents(settings->output);
    if (kind != KIND_OTHER && kind != KIND_HDF5)
        return error_refused(
            "%s is in the %s format, which import never replaces; name the stack with "
            "-o STACK.h5",
            settings->output, kind_name(kind));
    struct error *error = refuse_dataset_name(settings->output);
    if (error)
        return error;
    struct temp_file temp_file;
    error = temp_file_begin(&temp_file, settings->output, settings->overwrite);
    if (!error)
        error = list_pages(import);
    if (!error)
        error = temp_file_check_room(
            &temp_file, size_multiply(import->list.page_count,
                                      frame_form_bytes(page_list_form(&import->list))));
    if (!error)
        error = write_stack(import, temp_file.temporary);
    error = temp_file_finish(&temp_file, error);
    if (!error && !settings->quiet)
        report(import);
    return error;
}

#define AT(field) offsetof(struct import_settings, field)
static const struct option_spec import_options[] = {
    {"files", "FILES", NULL, parse_text, AT(first_file), .positional = true,
     .help = "Files, folders or globs, whose pages agree in size and type. FILE:/N is one of "
             "several OME images, from 0"},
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
    page_list_release(&import.list);
    input_log_release(&import.log);
    free(kept);
    return error;
}

const struct command import_command = {
    "import",
    "FILES... -o STACK.h5 [OPTIONS]",
    "Copy images of any format into one HDF5 stack. Each page becomes a frame. The analyses need "
    "no such copy.",
    import_main,
};
