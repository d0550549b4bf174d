#include "cli/report.h"

#include "base/to_json.h"

enum { MAX_DEVICES_NAMED = 4 };

/* Items a second, leaving out the making of contexts, buffers and plans. */
static double streamed_rate(const struct run_report *report)
{
    return (double)report->items / (report->seconds - report->startup_seconds);
}

void report_write_summary(FILE *stream, const char *analysis, const struct run_report *report)
{
    if (report->was_finished) {
        fputs("There is nothing to resume: the result is complete in ", stream);
        text_write_printable(stream, report->result_name);
        fputc('\n', stream);
        return;
    }
    if (report->resumed_items)
        fprintf(stream, "Resumed after %zu %ss.\n", report->resumed_items, report->unit_name);
    fprintf(stream, "%s: %zu %s%s in %s (%s a second) on ", analysis, report->items,
            report->unit_name, report->items == 1 ? "" : "s", format_duration(report->seconds).text,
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

struct error *report_write_rates(FILE *stream, const struct run_report *report)
{
    double resident = 0;
    for (size_t i = 0; i < report->device_count; i++)
        resident += report->devices[i].resident_rate;
    json_t *rates = json_pack("{so so}", "resident", real_to_json(resident), "streamed",
                              real_to_json(streamed_rate(report)));
    return write_json(stream, rates, JSON_REAL_PRECISION(7), "\n");
}
