/* Where a result goes: a file, or memory. Any thread writes its values straight into place. */
#ifndef SLABCORR_IO_SINK_H
#define SLABCORR_IO_SINK_H

#include "base/cancel.h"
#include "base/limits.h"
#include "base/list.h"
#include "base/output.h"
#include "base/scale.h"
#include "base/thread_pool.h"
#include "base/warnings.h"
#include "io/journal.h"
#include "io/nexus_place.h"

enum { RESULT_MAX_OUTPUTS = MAX_OUTPUTS + 2 };

struct result_description {
    const char *analysis;
    const char *command, *config, *devices, *identity;
    struct warnings *warnings; /* they grow until the commit, also by those of a resumed run */
    struct scale scale;        /* the input's, with the time from one selected frame to the next */
    const struct nexus_place *xpcs; /* the input's, if a file of its own is an NXxpcs entry too */
    size_t batch;
    int least_method_version; /* of a partial result that this job's numbers can go on from */
    size_t item_count;
    int leading_count; /* the axes that index items */
    size_t leading[LIMIT_DATASET_AXES];
    size_t output_count;
    struct output outputs[RESULT_MAX_OUTPUTS]; /* the analysis's, then the engine's */
    struct journal_shape journal;
};

/* Of an output, for all of its items. */
size_t result_output_bytes(const struct result_description *description, size_t output);

/* Returns how many there are: the leading axes, unless it is `once`, and then its own. */
int result_output_extents(const struct result_description *description, size_t output,
                          size_t *extents);

enum beginning { BEGIN_AFRESH, BEGIN_RESUMED, BEGIN_FINISHED };

struct sink_request {
    const struct name_list *input_files, *input_names; /* which the result must spare */
    bool overwrite, resume;
};

/* The first member of each kind's own state. */
struct sink {
    const struct sink_ops *ops;
    const struct result_description *description;
    const char *name;
    const char *host_file; /* that the result goes into beside other things, or NULL */
    bool repeats_work;     /* that an earlier release's method did; known once it has begun */
    bool wastes_space;     /* in that file, which an earlier result took; known once it has begun */
    void *layout;          /* what the other ranks need of rank 0's, before they join */
    size_t layout_bytes;
};

/* Rank 0 alone begins, checks the room, creates, takes checkpoints and commits. */
struct sink_ops {
    struct error *(*check_room)(const struct sink *sink);
    struct error *(*create)(struct sink *sink); /* every value starts as 0 */

    /* `offset` is in bytes, from the start of the output. */
    struct error *(*write)(const struct sink *sink, size_t output, size_t offset, size_t bytes,
                           const void *values);
    struct error *(*read)(const struct sink *sink, size_t output, size_t offset, size_t bytes,
                          void *values);

    /* Optional, on a leader of the pool: the last work that may be cancelled. */
    bool (*compresses)(const struct sink *sink);
    struct error *(*compress)(const struct sink *sink, struct thread_pool *pool,
                              const atomic_int *cancel);

    /* Hands the result over. Until then, what was in its place stays whole. */
    struct error *(*commit)(struct sink *sink, bool may_replace);
    void (*close)(struct sink *sink); /* and frees it */

    /* NULL for a sink that does not outlast the process, which begins afresh and has one rank. */
    const struct durable_ops *durable;
};

struct durable_ops {
    bool (*uses_file)(const struct sink *sink, const char *path);

    /* Decides from what earlier runs left, and loads the checkpoint for BEGIN_RESUMED. */
    struct error *(*begin)(struct sink *sink, const struct sink_request *request,
                           enum beginning *beginning, struct checkpoint *checkpoint);
    struct error *(*join)(struct sink *sink);

    /* Puts this process's writes on the disk; or only starts that, and leaves failures to sync. */
    struct error *(*sync)(const struct sink *sink);
    void (*start_sync)(const struct sink *sink);

    /* Drops what this machine has cached, so that it reads what other machines wrote. */
    void (*refresh)(const struct sink *sink);

    /* All that it calls done must have been synced. */
    struct error *(*checkpoint)(struct sink *sink, const struct checkpoint *checkpoint);

    /* An unfinished result that this run made goes when the sink is closed, unless it is kept. */
    void (*keep)(struct sink *sink);
    const char *(*kept_in)(const struct sink *sink); /* NULL if it will go */
};

/* Some items of an output; a `once` output has the single item 0. */
struct output_box {
    size_t output;
    struct item_range items;
    const struct box *pixels; /* of an image-shaped output; NULL for all of each item */
};

/* The values lie densely, in the box's shape. */
struct error *sink_write(const struct sink *sink, struct output_box box, const void *values);
struct error *sink_read(const struct sink *sink, struct output_box box, void *values);

#endif
