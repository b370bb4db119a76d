/* Snapshots of GADGET and its kin. */
#include "concat/conventions/conventions.h"

const pl_convention PL_GADGET = {0};
