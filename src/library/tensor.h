/* DLPack's description of an array, to and from ours. */
#ifndef SLABCORR_LIBRARY_TENSOR_H
#define SLABCORR_LIBRARY_TENSOR_H

#include <dlpack/dlpack.h>

#include "io/memory_array.h"

struct error *tensor_to_array(const DLTensor *tensor, struct memory_array *array);

DLDataType tensor_type_of(enum pixel_type type);

#endif
