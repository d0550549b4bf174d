/* Which devices a run uses, and which thread does what. */
#ifndef SLABCORR_ENGINE_PLAN_ROSTER_H
#define SLABCORR_ENGINE_PLAN_ROSTER_H

#include "engine/run/run.h"

/* Makes a station for each of this rank's devices, and gives the number of threads to ask for. It
 * is an exchange among the ranks.
 */
struct error *roster_choose_devices(struct run *run, int *team_size);

/* OpenMP may grant fewer. Devices that get no thread are left out. */
void roster_fit_team(struct run *run, int team_size);

/* Once the stations are equipped. */
struct error *roster_assign_workers(struct run *run);

#endif
