#include "base/topology.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "engine/mpi/ranks.h"
#include "engine/run/inventory.h"
#include "formats/hdf5/abilities.h"

struct devices_settings {
    const char *input;
    bool bandwidth, json;
};

static const struct {
    const char *key, *label;
} link_names[LINK_TESTS] = {
    [TO_DEVICE_PINNED] = {"to_device_pinned", "to it, pinned"},
    [FROM_DEVICE_PINNED] = {"from_device_pinned", "from it, pinned"},
    [TO_DEVICE_PAGEABLE] = {"to_device_pageable", "to it, pageable"},
    [FROM_DEVICE_PAGEABLE] = {"from_device_pageable", "from it, pageable"},
};

/* Empty in a build without CUDA. */
static struct short_text cuda_version(void)
{
    int version = gpu_runtime_version();
    return version ? format_short("%d.%d", version / 1000, version % 1000 / 10)
                   : (struct short_text){""};
}

static void write_entry(const struct inventory_entry *entry, int threads)
{
    const struct device *device = &entry->device;
    printf("%s\n", device->name.text);
    if (entry->problem) {
        printf("    cannot be used: %s\n", entry->problem);
        return;
    }
    printf("    %s free of %s", format_bytes(device->free_bytes).text,
           format_bytes(device->total_bytes).text);
    if (device->is_host)
        printf("; threads: %d; NUMA nodes: %d\n", threads, topology_node_count());
    else if (device->node == NO_NODE)
        printf("; bus %s; NUMA node not known\n", device->bus_id.text);
    else
        printf("; bus %s; NUMA node %d\n", device->bus_id.text, device->node);
    for (int test = 0; test < LINK_TESTS; test++)
        if (!isnan(entry->alone[test]))
            printf("    %-18s %6.1f GB/s alone, %6.1f with all GPUs at once\n",
                   link_names[test].label, entry->alone[test] / 1e9, entry->together[test] / 1e9);
    if (isnan(entry->alone[TO_DEVICE_PINNED]) && !isnan(entry->alone[TO_DEVICE_PAGEABLE]))
        puts("    host memory cannot be pinned; see ulimit -l");
    if (!isnan(entry->from_input))
        printf("    %-18s %6.1f GB/s\n", "from the input", entry->from_input / 1e9);
}

static void write_text(const struct inventory *inventory)
{
    if (inventory->no_gpu_reason)
        printf("No GPU: %s\n", inventory->no_gpu_reason);
    for (size_t i = 0; i < inventory->count; i++)
        write_entry(&inventory->entries[i], inventory->threads);
    printf("\nThis build\n    CUDA    %s\n    MPI     %s\n    HDF5    %s\n    codecs ",
           gpu_runtime_version() ? cuda_version().text : "none",
           ranks_library() ? ranks_library() : "none", hdf5_version().text);
    for (size_t i = 0; built_in_codec(i); i++)
        printf(" %s", built_in_codec(i));
    putchar('\n');
}

static void write_json_rates(const char *key, const double *rates)
{
    printf(",\n     \"%s\": {", key);
    for (int test = 0; test < LINK_TESTS; test++)
        json_print_number(test ? ", " : "", link_names[test].key, rates[test]);
    putchar('}');
}

static void write_json_entry(const struct inventory_entry *entry, int threads, bool measured)
{
    const struct device *device = &entry->device;
    json_print_text("    {", "name", device->name.text);
    json_print_text(", ", "kind", device->is_host ? "cpu" : "gpu");
    json_print_number(", ", device->is_host ? "threads" : "index",
                      device->is_host ? threads : device->ordinal);
    json_print_text(", ", "problem", entry->problem);
    json_print_number(",\n     ", "memory_bytes", (double)device->total_bytes);
    json_print_number(", ", "free_bytes", (double)device->free_bytes);
    json_print_text(", ", "bus_id", device->bus_id.text);
    json_print_number(", ", "numa_node", device->node == NO_NODE ? NAN : (double)device->node);
    if (measured && !device->is_host) {
        write_json_rates("bytes_per_second_alone", entry->alone);
        write_json_rates("bytes_per_second_together", entry->together);
    }
    if (measured)
        json_print_number(",\n     ", "bytes_per_second_from_input", entry->from_input);
    putchar('}');
}

static void write_json(const struct inventory *inventory, bool measured)
{
    fputs("{\n  \"devices\": [", stdout);
    for (size_t i = 0; i < inventory->count; i++) {
        fputs(i ? ",\n" : "\n", stdout);
        write_json_entry(&inventory->entries[i], inventory->threads, measured);
    }
    json_print_text("\n  ],\n  ", "no_gpu_reason", inventory->no_gpu_reason);
    json_print_text(",\n  \"build\": {", "cuda", cuda_version().text);
    json_print_text(", ", "mpi", ranks_library());
    json_print_text(", ", "hdf5", hdf5_version().text);
    fputs(", \"codecs\": [", stdout);
    for (size_t i = 0; built_in_codec(i); i++)
        printf("%s\"%s\"", i ? ", " : "", built_in_codec(i));
    puts("]}\n}");
}

#define AT(field) offsetof(struct devices_settings, field)

static const struct option_spec devices_options[] = {
    {"input", "INPUT", "none", parse_text, AT(input), .positional = true,
     .help = "A stack, named as for an analysis. Also measures the rate from it to each device"},
    {"bandwidth", NULL, "false", parse_switch, AT(bandwidth),
     .help = "Measure copies to and from each GPU, pinned and pageable, alone and all at once"},
    {"json", NULL, "false", parse_switch, AT(json), .help = "Print JSON"},
    {0},
};

static struct error *devices_main(const struct command *command, struct arguments arguments)
{
    struct devices_settings settings = {0};
    struct option_set set;
    struct inventory inventory = {0};
    bool helped = false;
    struct error *error =
        command_read_options(command, arguments, devices_options, &settings, &set, &helped);
    if (!error && !helped)
        error = inventory_make(&inventory, settings.bandwidth, settings.input);
    if (!error && !helped && settings.json)
        write_json(&inventory, settings.bandwidth || settings.input);
    else if (!error && !helped)
        write_text(&inventory);
    inventory_release(&inventory);
    option_set_release(&set);
    return error;
}

const struct command devices_command = {
    "devices",
    "[--bandwidth [INPUT]] [--json]",
    "List the GPUs and the CPU, and what this build has.",
    devices_main,
};
