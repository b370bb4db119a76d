/* Cell Ranger's matrices. */
#include "concat/conventions/conventions.h"

const pl_convention PL_TENX = {0};
