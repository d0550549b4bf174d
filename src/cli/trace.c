#include "cli/trace.h"

#include "base/file.h"

static const char *const stage_names[MARK_COUNT - 1] = {"copy in", "kernels", "copy out"};

void trace_batch(void *context, const struct batch_trace *batch)
{
    struct trace *trace = context;
    bool is_first = !trace->stream;
    if (is_first && !trace->error) {
        trace->stream = fopen(trace->path, "w");
        if (!trace->stream)
            trace->error = error_from_errno("--trace cannot write %s", trace->path);
    }
    if (!trace->stream)
        return;
    if (!trace->named[batch->device]) {
        fprintf(
            trace->stream,
            "%s\n{\"ph\": \"M\", \"name\": \"process_name\", \"pid\": %zu, \"args\": {\"name\": ",
            is_first ? "[" : ",", batch->device);
        json_write_string(trace->stream, batch->device_name);
        fputs("}}", trace->stream);
        trace->named[batch->device] = true;
    }
    for (int stage = 0; stage < MARK_COUNT - 1; stage++)
        fprintf(trace->stream,
                ",\n{\"ph\": \"X\", \"name\": \"%s\", \"pid\": %zu, \"tid\": %zu, \"ts\": %.1f, "
                "\"dur\": %.1f, \"args\": {\"first\": %zu, \"count\": %zu}}",
                stage_names[stage], batch->device, batch->stream, 1e6 * batch->marks[stage],
                1e6 * (batch->marks[stage + 1] - batch->marks[stage]), batch->first_item,
                batch->item_count);
}

struct error *trace_close(struct trace *trace)
{
    if (!trace->stream)
        return trace->error;
    fputs("\n]\n", trace->stream);
    if (!stream_close(trace->stream))
        return error_from_errno("--trace cannot write %s", trace->path);
    return NULL;
}
