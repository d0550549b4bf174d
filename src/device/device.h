/* A device has memory, streams and a table of kernels. The CPU is one too. */
#ifndef SLABCORR_DEVICE_DEVICE_H
#define SLABCORR_DEVICE_DEVICE_H

#include "base/text.h"
#include "common/kernel.h"

enum { DEVICE_CPU = -1 };

enum transfer_mode { TRANSFER_PINNED, TRANSFER_PAGEABLE, TRANSFER_MAPPED };

/* Points in a batch's way through a stream. */
enum mark { MARK_START, MARK_COPIED_IN, MARK_COMPUTED, MARK_COPIED_OUT, MARK_COUNT };

struct bus_id {
    char text[24];
};

struct device {
    const struct device_ops *ops;
    const struct kernel *const *kernels;
    const struct backend *kernel_backend;
    int ordinal;  /* CUDA's, or DEVICE_CPU */
    bool is_host; /* its kernels work on host memory, so nothing is copied */
    struct short_text name;
    struct bus_id bus_id;
    int node; /* NUMA, or NO_NODE */
    size_t total_bytes;
    size_t free_bytes; /* when it was last opened or entered */
    size_t cache_bytes;
    size_t stream_count;
    void **streams;
    void *backend;
};

/* A GPU's operations must all come from the thread that last opened or entered it. */
struct device_ops {
    struct error *(*open)(struct device *device);
    void (*close)(struct device *device); /* also after an open that failed */

    /* Takes an open and idle device over from whichever thread had it, and restarts its clock. */
    struct error *(*enter)(struct device *device);

    struct error *(*allocate)(struct device *device, size_t bytes, void **memory);
    void (*release)(struct device *device, void *memory, size_t bytes);

    /* Pins host memory for every GPU, so only once all of them are open. `address` is where this
     * device's kernels see it, or NULL if the system would not pin it. */
    struct error *(*pin)(struct device *device, void *host, size_t bytes, void **address);
    void (*unpin)(struct device *device, void *host);

    /* These are enqueued. */
    struct error *(*copy_in)(struct device *device, size_t stream, void *to, const void *host,
                             size_t bytes);
    struct error *(*copy_out)(struct device *device, size_t stream, void *host, const void *from,
                              size_t bytes);
    struct error *(*copy_within)(struct device *device, size_t stream, void *to, const void *from,
                                 size_t bytes);
    struct error *(*clear)(struct device *device, size_t stream, void *memory, size_t bytes);
    struct error *(*mark)(struct device *device, size_t stream, enum mark mark);
    /* What the stream gets from now on waits for the other's last MARK_COMPUTED. */
    struct error *(*follow)(struct device *device, size_t stream, size_t other);

    /* These are about the stream's last MARK_COPIED_OUT. */
    struct error *(*poll)(struct device *device, size_t stream, bool *reached);
    struct error *(*wait)(struct device *device, size_t stream);

    /* Once it is reached: when each mark was, in seconds on the device's clock. */
    struct error *(*mark_times)(struct device *device, size_t stream, double seconds[MARK_COUNT]);
};

extern const struct device_ops cpu_device_ops;
extern const struct device_ops cuda_device_ops;

/* The GPUs that this process may use. If there are none, `reason` says why. Neither this nor
 * gpu_bus_id, which is empty on failure, creates a context. */
int gpu_count(const char **reason);
struct bus_id gpu_bus_id(int ordinal);

/* The same in every process that sees this GPU. The slices of one card under MIG share its bus ID,
 * but not this. It creates no context either. */
uint64_t gpu_fingerprint(int ordinal);

/* Of the CUDA runtime in this build, as 13000 for 13.0; 0 if there is none. */
int gpu_runtime_version(void);

struct error *device_open(struct device *device, int ordinal, size_t stream_count);
void device_close(struct device *device);

/* Enqueues the last mark and waits for it. */
struct error *device_drain(struct device *device, size_t stream);

#endif
