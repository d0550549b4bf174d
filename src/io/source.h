/* An array of pixels, whatever its format. A format says how the pixels are stored and where each
 * chunk lies; the reader does the rest, on many threads. A format takes any lock that it needs. */
#ifndef SLABCORR_IO_SOURCE_H
#define SLABCORR_IO_SOURCE_H

#include "base/limits.h"
#include "base/list.h"
#include "base/pixel.h"
#include "base/scale.h"
#include "codec/pipeline.h"
#include "io/input_log.h"
#include "io/nexus_place.h"
#include "io/validity.h"

enum part_access {
    ACCESS_FILE,     /* the reader reads and decodes the chunks that are located */
    ACCESS_MEMORY,   /* one chunk with no filter, located at a pointer */
    ACCESS_FALLBACK, /* through the format's own `read` */
    ACCESS_DECODER,  /* through its `decode`, a whole chunk at a time */
};

/* One of the arrays that share out a source's first axis, such as a file of a series. It has the
 * source's rank and type, and its other extents. */
struct source_part {
    int rank;
    bool added_axis; /* the first axis, of length 1, is not in the file */
    size_t extents[LIMIT_DATASET_AXES];
    enum pixel_type type;
    bool swapped; /* located pixels are not in this machine's byte order */

    enum part_access access;
    bool chunked;
    size_t chunk[LIMIT_DATASET_AXES];      /* the extents, if it is not chunked; never 0 */
    int order[LIMIT_DATASET_AXES];         /* the axes as a chunk stores them, the slowest first */
    ptrdiff_t strides[LIMIT_DATASET_AXES]; /* in bytes, for ACCESS_MEMORY; other chunks are dense */
    struct pipeline pipeline;
};

/* `count` indices of the source's first axis, and where they are on that of a part. */
struct span {
    size_t part;
    size_t first, step;
    size_t part_first, part_step;
    size_t count;
};

/* The first member of a format's own struct. */
struct source {
    const struct source_format *format;
    char *name; /* for messages, and to open it again */

    /* What the file says, if anything. */
    char letters[LIMIT_DATASET_AXES + 1]; /* as --axes has them */
    struct scale scale;
    struct source_validity validity;
    struct nexus_place nexus;

    struct gpu_memory gpu; /* for ACCESS_MEMORY */

    /* Why the first axis ends early, as where a file is lost; or NULL. */
    struct error *loss;

    int rank;
    size_t extents[LIMIT_DATASET_AXES];
    enum pixel_type type;
    size_t part_count, span_count;
    const struct source_part **parts; /* they stay the format's */
    struct span *spans;               /* by their first index */
};

struct chunk_place {
    size_t corner[LIMIT_DATASET_AXES]; /* in its part; `locate` is given this, and sets the rest */
    size_t bytes;                      /* 0 leaves the chunk to `read`; SIZE_MAX is "enough" */
    uint32_t filter_mask;              /* a bit for each filter that was skipped */
    int descriptor;
    uint64_t address;
    const uint8_t *pointer; /* instead of those two, for ACCESS_MEMORY */
};

struct part_box {
    size_t first[LIMIT_DATASET_AXES], step[LIMIT_DATASET_AXES], count[LIMIT_DATASET_AXES];
};

enum { MAX_NOT_FRAMES = 3 };

struct source_request {
    const char *name;
    const char *not_frames[MAX_NOT_FRAMES]; /* names, or NULL: images that a group leaves out */
    const char *axes;                       /* the user's, or NULL; files may make an axis of it */
};

/* All but `open` and `close` are called from several threads at once. */
struct source_format {
    /* Whether a user's name means something in this format. */
    bool (*probe)(const char *name);

    /* The log gains every file that the source depends on. It may give a source with an error. */
    struct error *(*open)(const struct source_request *request, struct input_log *log,
                          struct source **source);
    void (*close)(struct source *source);

    /* Unless it fails, what it opened stays open until `put_back` has the same places. A format
     * that locates nothing needs neither, and one that opens nothing needs no `put_back`. */
    struct error *(*locate)(struct source *source, size_t part, struct chunk_place *places,
                            size_t count);
    void (*put_back)(struct source *source, size_t part, const struct chunk_place *places,
                     size_t count);
    bool locates_under_lock; /* and opens one file, however many places it is given */

    /* For a box within a chunk that was asked for, not located, and not yet put back. It goes over
     * zeros, in row-major order and this machine's byte order. */
    struct error *(*read)(struct source *source, size_t part, const struct part_box *box,
                          void *pixels);

    /* For ACCESS_DECODER: the chunk at `corner`, in this machine's byte order. */
    struct error *(*decode)(struct source *source, const size_t *corner, void *pixels);

    /* Names the part before the message. Without it, the source's name does. */
    struct error *(*blame)(const struct source *source, size_t part, struct error *error);
};

/* In src/formats, in the order that they are probed. The last takes any name. */
extern const struct source_format *const source_formats[];

const struct source_format *source_format_of(const char *name);

/* Close it after an error too. */
struct error *source_open(const struct source_request *request, struct input_log *log,
                          struct source **source);
void source_close(struct source *source);

/* The span from `index` on. The first part answers for an index that is in none. */
struct span source_span_at(const struct source *source, size_t index);

/* Whether any of a chunk's pixels cost as much as all of them. */
static inline bool part_must_decode(const struct source_part *part)
{
    return part->pipeline.count > 0 || part->access == ACCESS_DECODER;
}

static inline bool source_is_on_gpu(const struct source *source, int ordinal)
{
    return source->gpu.fetch && source->gpu.ordinal == ordinal;
}

/* The part that the first index is in. */
const struct source_part *source_first_part(const struct source *source);

/* These call the format, or do what its lack of that function means. */
struct error *source_locate(struct source *source, size_t part, struct chunk_place *places,
                            size_t count);
void source_put_back(struct source *source, size_t part, const struct chunk_place *places,
                     size_t count);
struct error *source_blame(const struct source *source, size_t part, struct error *error);

/* For formats. */

/* Makes a part one row-major chunk. Refuses a rank that is out of range before it reads extents. */
struct error *part_set_extents(struct source_part *part, int rank, const size_t *extents);

struct error *source_add_part(struct source *source, const struct source_part *part);
struct error *source_add_span(struct source *source, struct span span);

/* Gives a source that has no part yet the shape and type of its only one. */
struct error *source_set_only_part(struct source *source, const struct source_part *part);

/* Frees what a struct source owns. */
void source_release(struct source *source);

#endif
