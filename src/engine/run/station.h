/* A device fitted out for a plan: its stages, its arena, and a ring of host buffers with one slot
 * for each stream. */
#ifndef SLABCORR_ENGINE_RUN_STATION_H
#define SLABCORR_ENGINE_RUN_STATION_H

#include "engine/plan/plan.h"
#include "engine/run/unpacking.h"

/* What a batch is copied from and to. */
struct batch_buffers {
    struct block frames, sums;
    struct block outputs[MAX_OUTPUTS];
};

/* It must not move once it is opened. */
struct station {
    const struct plan *plan;
    int ordinal;
    size_t sharers; /* stations of any rank on the same GPU, this one included */
    size_t peers;   /* stations in the whole run */
    size_t most_streams;

    struct device device;
    struct workshop workshop;
    void *analysis_worker;
    struct open_stage conditioning;
    struct block conditioned;
    struct unpacking unpacking;

    struct arena ring;
    char *ring_memory;
    char *ring_address; /* as the device sees it; NULL unless it is pinned */
    bool pinning_refused;
    bool frames_stay; /* in the ring, as do the conditioned ones */
    struct batch_buffers host, on_device;
    struct block frame_indices, flags;
    size_t bytes_copied_in; /* by a GPU's batches */
};

/* Creates the context. */
struct error *station_open(struct station *station);

/* Only once every station is open: sizes the batches to the device's memory, and allocates. */
struct error *station_equip(struct station *station, struct crew *crew, size_t host_bytes);
void station_close(struct station *station);

static inline size_t station_batch(const struct station *station)
{
    return station->workshop.site.capacity;
}

static inline size_t station_streams(const struct station *station)
{
    return station->workshop.site.stream_count;
}

/* One batch for one stream. A stream's sums run on over batches, since they may be as large as
 * many frames. */
struct order {
    size_t stream;
    int pass;
    struct item_range items;
    const uint16_t *flags; /* nonzero for the items to leave out; may be NULL */
    bool starts_sums, ends_sums;
    bool is_unpacked; /* the device has decoded the frames, so they need no copy */
};

/* Enqueues the kernels alone, on frames that the device can see. */
struct error *station_compute(struct station *station, const struct order *order,
                              const void *frames);

/* Enqueues a batch whose frames are in the stream's slot: copy in, kernels, copy out. */
struct error *station_launch(struct station *station, const struct order *order);

/* Enqueues a copy of a batch's input, and counts its bytes. */
struct error *station_copy_in(struct station *station, size_t stream, void *to, const void *host,
                              size_t bytes);

/* Enqueues the copy of a stream's sums to its slot. */
struct error *station_fetch_sums(struct station *station, size_t stream, int pass);

#endif
