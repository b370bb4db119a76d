/* NeXus. */
#include "concat/conventions/conventions.h"

const pl_convention PL_NEXUS = {0};
