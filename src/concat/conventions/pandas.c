/* pandas' tables and frames. */
#include "concat/conventions/conventions.h"

const pl_convention PL_PANDAS = {0};
