/* The steps of a run that one thread takes while the others wait. */
#ifndef SLABCORR_ENGINE_STEPS_H
#define SLABCORR_ENGINE_STEPS_H

#include "engine/run.h"

/* Once the stations are equipped: sets up workers, reading and the result file. */
struct error *step_begin_run(struct run *run);

void step_begin_pass(struct run *run);
struct error *step_finish_pass(struct run *run, bool *again);

/* Summarises the result and gives it its final name. */
struct error *step_finish_run(struct run *run, struct run_report *report);

void step_report_devices(const struct run *run, struct run_report *report);

#endif
