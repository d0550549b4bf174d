#include "cli/report.h"

#include "base/file.h"

enum { MAX_DEVICES_NAMED = 4 };

static const char *const stage_names[TIME_COUNT] = {
    [TIME_READ] = "read",         [TIME_COPY_IN] = "copy_in", [TIME_KERNELS] = "kernels",
    [TIME_COPY_OUT] = "copy_out", [TIME_WRITE] = "write",
};

/* Items a second, leaving out the making of contexts, buffers and plans. */
static double streamed_rate(const struct run_report *report)
{
    return (double)report->items / (report->seconds - report->startup_seconds);
}

void report_write_summary(FILE *stream, const struct job *job, const struct run_report *report)
{
    if (report->was_finished) {
        fputs("There is nothing to resume: the result is complete in ", stream);
        text_write_printable(stream, report->result_name);
        fputc('\n', stream);
        return;
    }
    if (report->resumed_items)
        fprintf(stream, "Resumed after %zu %ss.\n", report->resumed_items, report->item_name);
    fprintf(stream, "%s: %zu %s%s in %s (%s a second) on ", job->analysis->name, report->items,
            report->item_name, report->items == 1 ? "" : "s", format_duration(report->seconds).text,
            format_rate(streamed_rate(report)).text);
    if (report->device_count > MAX_DEVICES_NAMED)
        fprintf(stream, "%zu devices", report->device_count);
    else
        for (size_t i = 0; i < report->device_count; i++)
            fprintf(stream, "%s%s", i ? ", " : "", report->devices[i].name.text);
    fprintf(stream, ".\n%s", report->findings);
    if (report->unreadable_items)
        fprintf(stream, "Unreadable %ss, skipped and flagged in status: %zu.\n", report->item_name,
                report->unreadable_items);
    fputs("The result is in ", stream);
    text_write_printable(stream, report->result_name);
    fputc('\n', stream);
}

void report_write_rates(FILE *stream, const struct run_report *report)
{
    double resident = 0;
    for (size_t i = 0; i < report->device_count; i++)
        resident += report->devices[i].resident_rate;
    fprintf(stream, "{\"resident\": %.7g, \"streamed\": %.7g}\n", resident, streamed_rate(report));
}

static void write_stages(FILE *stream, const struct device_report *devices, size_t count)
{
    fputs("\"stage_seconds\": {", stream);
    for (int stage = 0; stage < TIME_COUNT; stage++) {
        double seconds = 0;
        for (size_t i = 0; i < count; i++)
            seconds += devices[i].stage_seconds[stage];
        fprintf(stream, "%s\"%s\": %.6f", stage ? ", " : "", stage_names[stage], seconds);
    }
    fputc('}', stream);
}

static void write_device(FILE *stream, const struct device_report *device)
{
    fputs("    {\"name\": ", stream);
    json_write_string(stream, device->name.text);
    fprintf(stream,
            ", \"items\": %zu, \"batch\": %zu, \"streams\": %zu, \"arena_bytes\": %zu,\n     ",
            device->items, device->batch, device->streams, device->arena_bytes);
    fprintf(stream, "\"bytes_copied_in\": %zu, ", device->bytes_copied_in);
    write_stages(stream, device, 1);
    fputc('}', stream);
}

struct error *report_write_stats(const char *path, const struct run_report *report)
{
    FILE *stream = fopen(path, "w");
    if (!stream)
        return error_from_errno("the result is complete, but --stats cannot write %s", path);
    fprintf(stream, "{\n  \"items\": %zu,\n  \"seconds\": %.6f,\n  \"startup_seconds\": %.6f,\n  ",
            report->items, report->seconds, report->startup_seconds);
    fprintf(stream, "\"unreadable_items\": %zu,\n  ", report->unreadable_items);
    write_stages(stream, report->devices, report->device_count);
    fputs(",\n  \"devices\": [", stream);
    for (size_t i = 0; i < report->device_count; i++) {
        fputs(i ? ",\n" : "\n", stream);
        write_device(stream, &report->devices[i]);
    }
    fputs("\n  ]\n}\n", stream);
    if (!stream_close(stream))
        return error_from_errno("the result is complete, but --stats cannot write %s", path);
    return NULL;
}
