#include "library/trace.h"

#include <float.h>

#include "base/file.h"
#include "base/to_json.h"

static const char *const stage_names[MARK_COUNT - 1] = {"copy in", "kernels", "copy out"};

static json_t *microseconds_to_json(double seconds)
{
    return real_to_json(rint(1e7 * seconds) / 10);
}

static json_t *device_event(const struct batch_trace *batch)
{
    return json_pack("{ss ss so s{so}}", "ph", "M", "name", "process_name", "pid",
                     size_to_json(batch->device), "args", "name", text_to_json(batch->device_name));
}

static json_t *stage_event(const struct batch_trace *batch, int stage)
{
    const double *marks = &batch->marks[stage];
    json_t *event = json_pack("{ss ss}", "ph", "X", "name", stage_names[stage]);
    event = with_member(event, "pid", size_to_json(batch->device));
    event = with_member(event, "tid", size_to_json(batch->stream));
    event = with_member(event, "ts", microseconds_to_json(marks[0]));
    event = with_member(event, "dur", microseconds_to_json(marks[1] - marks[0]));
    return with_member(event, "args",
                       json_pack("{so so}", "first", size_to_json(batch->tasks.first), "count",
                                 size_to_json(batch->tasks.count)));
}

/* The array is written an element at a time, so that a long run's events take no memory. */
static void write_event(struct trace *trace, json_t *event)
{
    fputs(trace->event_count++ ? ",\n" : "[\n", trace->stream);
    trace->error = error_first(trace->error,
                               write_json(trace->stream, event, JSON_REAL_PRECISION(DBL_DIG), ""));
}

void trace_batch(void *context, const struct batch_trace *batch)
{
    struct trace *trace = context;
    if (!trace->stream && !trace->error) {
        trace->stream = fopen(trace->path, "w");
        if (!trace->stream)
            trace->error = error_from_errno("--trace cannot write %s", trace->path);
    }
    if (trace->error)
        return;
    if (!trace->named[batch->device])
        write_event(trace, device_event(batch));
    trace->named[batch->device] = true;
    for (int stage = 0; stage < MARK_COUNT - 1; stage++)
        write_event(trace, stage_event(batch, stage));
}

struct error *trace_close(struct trace *trace)
{
    if (!trace->stream)
        return trace->error;
    fputs("\n]\n", trace->stream);
    if (!stream_close(trace->stream) && !trace->error)
        return error_from_errno("--trace cannot write %s", trace->path);
    return trace->error;
}
