/* Which devices a run uses, and which thread does what. */
#ifndef SLABCORR_ENGINE_PLAN_DEVICE_CHOICE_H
#define SLABCORR_ENGINE_PLAN_DEVICE_CHOICE_H

#include "engine/run/run.h"

/* Before the plan is made: starts the run's census, if it may use a GPU. */
void device_choice_look_ahead(struct run *run, const struct device_choice *choice);

/* Makes an executor for each of this rank's devices, and gives the number of threads to ask for. It
 * is an exchange among the ranks.
 */
struct error *device_choice_resolve(struct run *run, int *team_size);

/* OpenMP may grant fewer. Devices that get no thread are left out. */
void device_choice_fit_team(struct run *run, int team_size);

/* Once the executors are equipped. */
struct error *device_choice_assign_workers(struct run *run);

/* Takes the executors' failures, once they have all tried to start. Under "auto" a GPU that cannot
 * is only marked, for the next to drop before the team starts again. */
struct error *device_choice_weigh_failures(struct run *run, bool *drops_any);
struct error *device_choice_drop_unusable(struct run *run);

/* An exchange among all ranks, which gives each executor its place. */
void device_choice_number(struct run *run);

#endif
