#include "common/kernel.h"

const struct kernel *const cuda_kernels[STAGE_COUNT] = {
#define STAGE(name, cpu, cuda, ...) [name] = &(cuda),
#include "stages.def"
};
