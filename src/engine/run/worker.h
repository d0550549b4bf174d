#ifndef SLABCORR_ENGINE_RUN_WORKER_H
#define SLABCORR_ENGINE_RUN_WORKER_H

#include "engine/run/launch.h"
#include "engine/run/run.h"

/* Takes batches through the worker's ring until the schedule has no more. */
struct error *worker_run_pass(struct run *run, size_t index);

/* Puts a batch's frames into `frames`. It needs a reader_finish, after an error too. */
struct error *worker_start_reading(const struct reader *reader, struct frame_read *read,
                                   const struct launch *launch, void *frames);

/* Times the kernels alone, on more batches in the device's memory than its cache holds. */
struct error *worker_measure_resident(struct run *run, size_t index);

/* As each pass begins. Refuses one that the measurement could not repeat. */
struct error *resident_note_pass(struct run *run);

#endif
