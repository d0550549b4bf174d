#include "engine/messaging.h"

const struct messaging *const messaging = NULL;
