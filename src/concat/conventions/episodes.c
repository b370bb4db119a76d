/* Robot episodes. */
#include "concat/conventions/conventions.h"

const pl_convention PL_EPISODES = {0};
