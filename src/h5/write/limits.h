/* Types that HDF5 cannot store, or stores wrongly. On any rank, and without calling HDF5. */
#ifndef PL_H5_WRITE_LIMITS_H
#define PL_H5_WRITE_LIMITS_H

#include "type/type.h"

/* Why no dataset or attribute can have this type, or NULL. */
const char *pl_h5_type_fault(const pl_type *type);

/* Why so many values cannot pass through one H5Awrite or H5Dwrite, or NULL. */
const char *pl_h5_values_fault(const pl_type *type, int64_t count);

#endif
