/* The CPU copies a bundle of lines to where they are dense and in its cache, and FFTW takes them.
 */
#ifndef SLABCORR_KERNELS_LINES_CPU_H
#define SLABCORR_KERNELS_LINES_CPU_H

#include "common/fft.h"
#include "tiles/lines.h"

enum { BUNDLE_LINES = 16, LINE_MULTIPLE = 8, BUNDLE_COPIES = 5 };

struct cpu_lines {
    int pitch;
    struct fft_plan *forward, *backward;
};

/* One of a thread's BUNDLE_COPIES. */
void *cpu_bundle(const struct line_plan *plan, int thread, int copy);

int cpu_line_length(int needed);
struct error *cpu_lines_open(struct line_plan *plan, const struct kernel_site *site);
void cpu_lines_close(struct line_plan *plan);
void cpu_lines_transform(struct queue queue, const struct line_plan *plan,
                         const struct line_pass *pass);

#endif
