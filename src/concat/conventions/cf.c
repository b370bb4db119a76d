/* CF's packing, missing values and ragged arrays. */
#include "concat/conventions/conventions.h"

const pl_convention PL_CF = {0};
