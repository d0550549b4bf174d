/* What the engine is asked to do, and what it reports. */
#ifndef SLABCORR_ENGINE_JOB_H
#define SLABCORR_ENGINE_JOB_H

#include "analysis/analysis.h"
#include "base/cancel.h"
#include "engine/session.h"
#include "formats/memory/memory_sink.h"
#include "io/stack.h"

/* Zeroed, it is "auto": every GPU, or else the CPU. */
struct device_choice {
    bool all_gpus, cpu;
    size_t gpu_count;
    int gpus[LIMIT_DEVICES];
};

enum bad_chunk_rule { BAD_CHUNK_FAILS, BAD_CHUNK_IS_SKIPPED };

enum detector_mask_rule { DETECTOR_MASK_AUTO, DETECTOR_MASK_NONE };

/* Counts and sizes are 0 where the engine is to choose. */
struct run_settings {
    const char *input, *output;
    bool overwrite, resume;
    int on_bad_chunk;
    struct selection selection;
    const char *mask, *dark, *flat;
    int detector_mask;
    struct device_choice devices;
    size_t threads, streams, batch, memory;
    int transfer;
    bool no_affinity;
    const char *stats, *trace;
    bool quiet;
};

enum notice_kind { NOTICE_INFORMATION, NOTICE_WARNING };

struct batch_trace {
    size_t device, stream;
    const char *device_name;
    struct item_range tasks;
    double marks[MARK_COUNT]; /* on the device's own clock */
};

/* From these on, until the run returns, ending the process has a cost. */
enum run_phase {
    PHASE_WRITING,    /* it loses work that cancelling would keep */
    PHASE_COMMITTING, /* it may leave a file of the user's in need of repair */
};

/* Called from any thread, one at a time. Each may be NULL. */
struct observer {
    void (*notice)(void *context, enum notice_kind kind, const char *text);
    void (*progress)(void *context, int pass, size_t done, size_t total);
    void *context;
    void (*trace)(void *trace_context, const struct batch_trace *batch);
    void *trace_context;
    void (*enter_phase)(enum run_phase phase);
};

struct job {
    const struct analysis *analysis;
    const void *analysis_settings;
    const struct run_settings *settings;
    const char *command; /* for the result's attributes, as is the config */

    /* Optional: the text to free, with the inputs' full names and what each auto came to. */
    struct error *(*write_config)(const void *context, const struct input_log *inputs,
                                  const struct settled_options *settled, char **config);
    const void *config_context;

    const char *choices; /* a line "--name = value" for each option that changes the numbers */
    struct observer observer;
    bool measure_resident;        /* after the run, time the kernels alone */
    const atomic_int *cancel;     /* stops it after the batches in flight */
    struct array_list arrays;     /* that the settings may name in place of files */
    struct memory_result *result; /* if not NULL, this takes the place of the output file */
};

enum run_stage { TIME_READ, TIME_COPY_IN, TIME_KERNELS, TIME_COPY_OUT, TIME_WRITE, TIME_COUNT };

struct device_report {
    struct short_text name;
    size_t items;
    size_t batch, streams, arena_bytes, bytes_copied_in;
    double stage_seconds[TIME_COUNT]; /* summed over its streams */
    double resident_rate;
};

struct run_report {
    size_t items;            /* the tasks that this run computed; passes that repeat add none */
    size_t resumed_items;    /* that earlier runs had */
    size_t unreadable_items; /* in the whole result */
    bool was_finished;       /* already, so that this run did nothing */
    const char *unit_name;   /* of the first two */
    const char *item_name;
    char *result_name; /* FILE:/group */
    double seconds;
    double startup_seconds; /* making contexts, buffers and plans */
    size_t device_count;
    struct device_report *devices; /* of every rank */

    /* On rank 0. */
    char *findings;
    struct flag_counts flags; /* in the whole result */
    struct warnings warnings;
};

/* Without a session, the devices are opened for this job alone. Release the report after an error
 * too. */
struct error *engine_run(struct session *session, const struct job *job, struct run_report *report);
void run_report_release(struct run_report *report);

#endif
