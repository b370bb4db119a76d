/* Loom files. */
#include "concat/conventions/conventions.h"

const pl_convention PL_LOOM = {0};
