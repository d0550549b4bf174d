#include "formats/hdf5/input/inspect.h"
#include "cli/commands.h"
#include "cli/json.h"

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

static void write_json_extents(const char *key, const size_t *extents, int count)
{
    printf(", \"%s\": %s", key, count ? "[" : "null");
    for (int axis = 0; axis < count; axis++)
        printf("%zu%s", extents[axis], axis + 1 < count ? ", " : "]");
}

static void write_json_entry(const struct inspection_entry *entry)
{
    json_print_text("", "path", entry->path);
    json_print_text(", ", "problem", entry->problem);
    if (entry->problem)
        return;
    write_json_extents("shape", entry->extents, entry->rank);
    printf(", \"type\": \"%s\", \"bytes\": %zu, \"parts\": %zu", pixel_type_name(entry->type),
           entry->bytes, entry->part_count);
    write_json_extents("chunks", entry->chunk, entry->chunk_rank);
    fputs(", \"filters\": [", stdout);
    for (size_t i = 0; i < entry->filters.count; i++)
        printf("%s\"%s\"", i ? ", " : "", entry->filters.names[i]);
    printf("], \"fast_path\": %s, ", entry->slow_reason ? "false" : "true");
    json_print_text("", "slow_reason", entry->slow_reason);
}

static void write_json(const char *name, const struct inspection *inspection)
{
    json_print_text("{\n  ", "file", name);
    json_print_text(",\n  ", "default", inspection->default_path);
    json_print_text(",\n  ", "default_problem", inspection->default_problem);
    fputs(",\n  \"datasets\": [", stdout);
    for (size_t i = 0; i < inspection->count; i++) {
        fputs(i ? ",\n    {" : "\n    {", stdout);
        write_json_entry(&inspection->entries[i]);
        putchar('}');
    }
    puts("\n  ]\n}");
}

static const struct option_spec inspect_options[] = {
    {"file", "FILE", NULL, parse_text, offsetof(struct inspect_settings, file), .positional = true,
     .help = "An HDF5 file, or FILE:/path for one dataset or group in it"},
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
    if (!error && !helped)
        (settings.json ? write_json : write_text)(settings.file, &inspection);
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
