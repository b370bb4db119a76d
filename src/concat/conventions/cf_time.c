/* CF's times. */
#include "concat/conventions/conventions.h"

const pl_convention PL_CF_TIME = {0};
