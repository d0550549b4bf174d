#include "library/stats.h"

#include <float.h>

#include "base/file.h"
#include "base/to_json.h"

static const char *const stage_names[TIME_COUNT] = {
    [TIME_READ] = "read",         [TIME_COPY_IN] = "copy_in", [TIME_KERNELS] = "kernels",
    [TIME_COPY_OUT] = "copy_out", [TIME_WRITE] = "write",
};

static void add_device(struct device_report *total, const struct device_report *device)
{
    total->name = device->name;
    total->items += device->items;
    total->bytes_copied_in += device->bytes_copied_in;
    total->batch = size_max(total->batch, device->batch);
    total->streams = size_max(total->streams, device->streams);
    total->arena_bytes = size_max(total->arena_bytes, device->arena_bytes);
    for (int stage = 0; stage < TIME_COUNT; stage++)
        total->stage_seconds[stage] += device->stage_seconds[stage];
}

struct error *stats_add(struct run_report *total, const struct run_report *report)
{
    total->items += report->items;
    total->unreadable_items += report->unreadable_items;
    total->was_finished &= report->was_finished;
    total->startup_seconds += report->startup_seconds;
    flag_counts_merge(&total->flags, &report->flags);
    for (size_t i = 0; i < report->warnings.texts.count; i++)
        warnings_add(&total->warnings, "%s", report->warnings.texts.names[i]);
    for (size_t i = 0; i < report->device_count; i++) {
        if (i == total->device_count) {
            struct error *error = list_grow(&total->devices, i, sizeof *total->devices);
            if (error)
                return error;
            total->devices[total->device_count++] = (struct device_report){0};
        }
        add_device(&total->devices[i], &report->devices[i]);
    }
    return total->warnings.lacked_memory ? error_out_of_memory() : NULL;
}

static json_t *seconds_to_json(double seconds)
{
    return real_to_json(rint(1e6 * seconds) / 1e6);
}

static json_t *stages_to_json(const struct device_report *devices, size_t count)
{
    json_t *stages = json_object();
    for (int stage = 0; stage < TIME_COUNT; stage++) {
        double seconds = 0;
        for (size_t i = 0; i < count; i++)
            seconds += devices[i].stage_seconds[stage];
        stages = with_member(stages, stage_names[stage], seconds_to_json(seconds));
    }
    return stages;
}

static json_t *device_to_json(const struct device_report *device)
{
    json_t *object = json_object();
    object = with_member(object, "name", text_to_json(device->name.text));
    object = with_member(object, "items", size_to_json(device->items));
    object = with_member(object, "batch", size_to_json(device->batch));
    object = with_member(object, "streams", size_to_json(device->streams));
    object = with_member(object, "arena_bytes", size_to_json(device->arena_bytes));
    object = with_member(object, "bytes_copied_in", size_to_json(device->bytes_copied_in));
    return with_member(object, "stage_seconds", stages_to_json(device, 1));
}

static json_t *flags_to_json(const struct flag_counts *counts)
{
    json_t *flags = json_object();
    for (size_t bit = 0; *flag_name(bit).text; bit++)
        flags = with_member(flags, flag_name(bit).text, size_to_json(counts->by_bit[bit]));
    return flags;
}

static json_t *warnings_to_json(const struct warnings *warnings)
{
    json_t *texts = json_array();
    for (size_t i = 0; i < warnings->texts.count; i++)
        texts = with_element(texts, text_to_json(warnings->texts.names[i]));
    return texts;
}

static json_t *stats_to_json(const struct run_report *report)
{
    json_t *stats = json_object(), *devices = json_array();
    for (size_t i = 0; i < report->device_count; i++)
        devices = with_element(devices, device_to_json(&report->devices[i]));
    stats = with_member(stats, "items", size_to_json(report->items));
    stats = with_member(stats, "seconds", seconds_to_json(report->seconds));
    stats = with_member(stats, "startup_seconds", seconds_to_json(report->startup_seconds));
    stats = with_member(stats, "unreadable_items", size_to_json(report->unreadable_items));
    if (!report->was_finished)
        stats = with_member(stats, "flagged", flags_to_json(&report->flags));
    stats = with_member(stats, "warnings", warnings_to_json(&report->warnings));
    stats =
        with_member(stats, "stage_seconds", stages_to_json(report->devices, report->device_count));
    return with_member(stats, "devices", devices);
}

struct error *stats_write(const char *path, FILE *standard_output, const struct run_report *report)
{
    FILE *stream = means_standard_output(path) ? standard_output : fopen(path, "w");
    if (!stream)
        return error_from_errno("the result is complete, but --stats cannot write %s", path);
    struct error *error = write_json(stream, stats_to_json(report),
                                     JSON_INDENT(2) | JSON_REAL_PRECISION(DBL_DIG), "\n");
    if (stream != standard_output && !stream_close(stream) && !error)
        return error_from_errno("the result is complete, but --stats cannot write %s", path);
    return error;
}
