/* vaex's strings. */
#include "concat/conventions/conventions.h"

const pl_convention PL_VAEX = {0};
