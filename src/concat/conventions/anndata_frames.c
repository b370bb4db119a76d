/* AnnData's dataframes. */
#include "concat/conventions/conventions.h"

const pl_convention PL_ANNDATA_FRAMES = {0};
