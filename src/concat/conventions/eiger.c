/* The master files of Eiger detectors. */
#include "concat/conventions/conventions.h"

const pl_convention PL_EIGER = {0};
