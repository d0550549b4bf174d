#include "base/to_json.h"
#include "base/topology.h"
#include "cli/commands.h"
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

static json_t *rates_to_json(const double *rates)
{
    json_t *object = json_object();
    for (int test = 0; test < LINK_TESTS; test++)
        object = with_member(object, link_names[test].key, whole_to_json(rates[test]));
    return object;
}

static json_t *entry_to_json(const struct inventory_entry *entry, int threads, bool measured)
{
    const struct device *device = &entry->device;
    json_t *object = json_object();
    object = with_member(object, "name", text_to_json(device->name.text));
    object = with_member(object, "kind", json_string(device->is_host ? "cpu" : "gpu"));
    object = with_member(object, device->is_host ? "threads" : "index",
                         json_integer(device->is_host ? threads : device->ordinal));
    object = with_member(object, "problem", text_to_json(entry->problem));
    object = with_member(object, "memory_bytes", size_to_json(device->total_bytes));
    object = with_member(object, "free_bytes", size_to_json(device->free_bytes));
    object = with_member(object, "bus_id", text_to_json(device->bus_id.text));
    object = with_member(object, "numa_node",
                         device->node == NO_NODE ? json_null() : json_integer(device->node));
    if (measured && !device->is_host) {
        object = with_member(object, "bytes_per_second_alone", rates_to_json(entry->alone));
        object = with_member(object, "bytes_per_second_together", rates_to_json(entry->together));
    }
    if (measured)
        object =
            with_member(object, "bytes_per_second_from_input", whole_to_json(entry->from_input));
    return object;
}

static json_t *build_to_json(void)
{
    json_t *build = json_object(), *codecs = json_array();
    for (size_t i = 0; built_in_codec(i); i++)
        codecs = with_element(codecs, json_string(built_in_codec(i)));
    build = with_member(build, "cuda", text_to_json(cuda_version().text));
    build = with_member(build, "mpi", text_to_json(ranks_library()));
    build = with_member(build, "hdf5", text_to_json(hdf5_version().text));
    return with_member(build, "codecs", codecs);
}

static json_t *inventory_to_json(const struct inventory *inventory, bool measured)
{
    json_t *devices = json_array();
    for (size_t i = 0; i < inventory->count; i++)
        devices = with_element(devices,
                               entry_to_json(&inventory->entries[i], inventory->threads, measured));
    return json_pack("{so so so}", "devices", devices, "no_gpu_reason",
                     text_to_json(inventory->no_gpu_reason), "build", build_to_json());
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
        error =
            write_json(stdout, inventory_to_json(&inventory, settings.bandwidth || settings.input),
                       JSON_INDENT(2), "\n");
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
