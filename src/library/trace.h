/* --trace: each batch's stages in the Trace Event format, which Perfetto and Chrome show. A device
 * is a process there, and a stream a thread. */
#ifndef SLABCORR_LIBRARY_TRACE_H
#define SLABCORR_LIBRARY_TRACE_H

#include "engine/job.h"

/* Starts zeroed but for the path. The file is created with the first batch. */
struct trace {
    const char *path;
    FILE *stream;
    struct error *error;
    size_t event_count;
    bool named[LIMIT_DEVICES + 1];
};

void trace_batch(void *trace, const struct batch_trace *batch);
struct error *trace_close(struct trace *trace);

#endif
