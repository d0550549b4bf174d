#include "base/to_json.h"
#include "cli/commands.h"
#include "formats/inspection.h"

struct inspect_settings {
    const char *file;
    bool json;
};

static void write_entry(const struct inspection_entry *entry)
{
    text_write_printable(stdout, entry->path);
    fputs("\n    ", stdout);
    if (entry->problem) {
        fputs("cannot be read: ", stdout);
        text_write_printable(stdout, entry->problem);
        putchar('\n');
        return;
    }
    printf("%s %s, %s", format_extents(entry->extents, entry->rank).text,
           pixel_type_name(entry->type), format_bytes(entry->bytes).text);
    if (*entry->letters)
        printf(", axes %s", entry->letters);
    if (entry->part_count > 1)
        printf(", in %zu datasets", entry->part_count);
    if (entry->chunk_rank)
        printf("; chunks of %s", format_extents(entry->chunk, entry->chunk_rank).text);
    else
        fputs("; no chunks", stdout);
    for (size_t i = 0; i < entry->filters.count; i++)
        printf("%s%s", i ? " + " : "; ", entry->filters.names[i]);
    if (entry->slow_reason)
        printf("\n    slow path, on one core: %s\n", entry->slow_reason);
    else
        puts("; fast path");
}

static void write_text(const char *name, const struct inspection *inspection)
{
    for (size_t i = 0; i < inspection->count; i++)
        write_entry(&inspection->entries[i]);
    fputs(inspection->count ? "\nAs an input, " : "As an input, ", stdout);
    if (inspection->default_path) {
        text_write_printable(stdout, name);
        fputs(" means ", stdout);
        text_write_printable(stdout, inspection->default_path);
    } else {
        fputs("the file alone is refused: ", stdout);
        text_write_printable(stdout, inspection->default_problem);
    }
    putchar('\n');
}

static json_t *extents_to_json(const size_t *extents, int count)
{
    json_t *array = count ? json_array() : json_null();
    for (int axis = 0; axis < count; axis++)
        array = with_element(array, size_to_json(extents[axis]));
    return array;
}

static json_t *entry_to_json(const struct inspection_entry *entry)
{
    json_t *object = json_object();
    object = with_member(object, "path", text_to_json(entry->path));
    object = with_member(object, "problem", text_to_json(entry->problem));
    if (entry->problem)
        return object;
    json_t *filters = json_array();
    for (size_t i = 0; i < entry->filters.count; i++)
        filters = with_element(filters, text_to_json(entry->filters.names[i]));
    object = with_member(object, "shape", extents_to_json(entry->extents, entry->rank));
    object = with_member(object, "axes", text_to_json(*entry->letters ? entry->letters : NULL));
    object = with_member(object, "type", json_string(pixel_type_name(entry->type)));
    object = with_member(object, "bytes", size_to_json(entry->bytes));
    object = with_member(object, "parts", size_to_json(entry->part_count));
    object = with_member(object, "chunks", extents_to_json(entry->chunk, entry->chunk_rank));
    object = with_member(object, "filters", filters);
    object = with_member(object, "fast_path", json_boolean(!entry->slow_reason));
    return with_member(object, "slow_reason", text_to_json(entry->slow_reason));
}

static json_t *inspection_to_json(const char *name, const struct inspection *inspection)
{
    json_t *object = json_object(), *datasets = json_array();
    for (size_t i = 0; i < inspection->count; i++)
        datasets = with_element(datasets, entry_to_json(&inspection->entries[i]));
    object = with_member(object, "file", text_to_json(name));
    object = with_member(object, "default", text_to_json(inspection->default_path));
    object = with_member(object, "default_problem", text_to_json(inspection->default_problem));
    return with_member(object, "datasets", datasets);
}

static const struct option_spec inspect_options[] = {
    {"file", "FILE", NULL, parse_text, offsetof(struct inspect_settings, file), .positional = true,
     .help = "Any input, or FILE:/path for one array or group in it"},
    {"json", NULL, "false", parse_switch, offsetof(struct inspect_settings, json),
     .help = "Print JSON"},
    {0},
};

static struct error *inspect_main(const struct command *command, struct arguments arguments)
{
    struct inspect_settings settings = {0};
    struct option_set set;
    struct inspection inspection = {0};
    bool helped = false;
    struct error *error =
        command_read_options(command, arguments, inspect_options, &settings, &set, &helped);
    if (!error && !helped)
        error = inspect_file(settings.file, &inspection);
    if (!error && !helped && settings.json)
        error = write_json(stdout, inspection_to_json(settings.file, &inspection), JSON_INDENT(2),
                           "\n");
    else if (!error && !helped)
        write_text(settings.file, &inspection);
    inspection_release(&inspection);
    option_set_release(&set);
    return error;
}

const struct command inspect_command = {
    "inspect",
    "FILE [--json]",
    "List a file's images, and how each would be read. On the fast path, pixels are read and "
    "decoded on all cores.",
    inspect_main,
};
