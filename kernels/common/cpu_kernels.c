#include "common/kernel.h"

const struct kernel *const cpu_kernels[STAGE_COUNT] = {
#define STAGE(name, cpu, cuda, ...) [name] = &(cpu),
#include "stages.def"
};
