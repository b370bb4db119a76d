/* Formats that no rule can join. */
#include "concat/conventions/conventions.h"

const pl_convention PL_UNJOINABLE = {0};
