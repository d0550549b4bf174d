/* What a result remembers of the run that made it. */
#ifndef SLABCORR_TOOLS_RECALL_H
#define SLABCORR_TOOLS_RECALL_H

#include "formats/hdf5/result/result_reader.h"
#include "options/request.h"

/* Its settings. The request starts zeroed; release it after an error too. */
struct error *recall_request(const struct result_reader *result, struct request *request);

struct input_shape {
    size_t frame_count;
    struct shape frame; /* whole */
};

struct error *recall_input_shape(const struct result_reader *result, const struct request *request,
                                 struct input_shape *shape);

#endif
