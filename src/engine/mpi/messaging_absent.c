#include "engine/mpi/messaging.h"

const struct messaging *const messaging = NULL;
