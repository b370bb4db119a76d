/* What other parts of a join need to know of netCDF-4. */
#ifndef PL_CONCAT_CONVENTIONS_NETCDF_H
#define PL_CONCAT_CONVENTIONS_NETCDF_H

#include "concat/job.h"

struct pl_verifier;

#define PL_DIMENSION_ID "_Netcdf4Dimid"
#define PL_DIMENSION_IDS "_Netcdf4Coordinates"
/* How the NAME starts of a scale that only holds a length. */
#define PL_NOT_A_VARIABLE "This is a netCDF dimension but not a netCDF variable."

bool pl_looks_like_netcdf(const pl_job *job);
bool pl_is_dimension_without_variable(const pl_job_entry *scale);
/* The dataset that an attribute of `user` names, or NULL. */
pl_job_entry *pl_find_variable(pl_job *job, const pl_job_entry *user, const char *name);

/* One value of the dataset's type that netCDF's readers take as missing; NULL for zeros. */
const void *pl_missing_value(pl_job *job, const pl_job_entry *entry);

/* netcdf_ids.c */

/* A dimension's, or -1. */
int64_t pl_dimension_id(pl_job *job, const pl_job_entry *dimension);
/* A coordinate with several axes cannot have scales, and gives its other dimensions by their ids. */
void pl_find_dimensions_by_id(pl_job *job);
/* Numbers the dimensions from 0, and gives each variable its dimensions' ids. */
void pl_number_dimensions(pl_job *job);
/* For verify: any numbering will do, so this takes the output's. */
void pl_adopt_dimension_ids(struct pl_verifier *verify);

#endif
