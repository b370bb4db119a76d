/* AnnData, and sparse matrices like its own. */
#include "concat/conventions/conventions.h"

static const char SPARSE[] = "an AnnData sparse matrix needs --indptr for its indptr, and its shape attribute mended";
static const char CATEGORIES[] = "AnnData category codes are right only if all inputs share their categories (--once)";

static const pl_caution CAUTIONS[] = {
    {SPARSE, .attribute = "encoding-type", "csr_matrix"},
    {SPARSE, .attribute = "encoding-type", "csc_matrix"},
    {SPARSE, .attribute = "h5sparse_format"},
    {CATEGORIES, .attribute = "encoding-type", "categorical"},
    {CATEGORIES, .name = "__categories"},
    {"AnnData's var, varm and varp describe columns, and need --once", .name = "var", "encoding-type", "dataframe"},
    {"the starts of a sparse matrix's rows count from each input's start unless given --indptr", .name = "indptr"},
    {0}};

const pl_convention PL_ANNDATA = {.cautions = CAUTIONS};
