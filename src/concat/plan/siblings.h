/* The columns of each group, and how their lengths go together. HDF5 does not say which datasets make up a table, so
 * the inputs' lengths have to. */
#ifndef PL_CONCAT_PLAN_SIBLINGS_H
#define PL_CONCAT_PLAN_SIBLINGS_H

#include "concat/job.h"

typedef struct pl_siblings {
    PL_LIST(int64_t) columns; /* their entries */
    pl_ranges inputs;         /* of this rank's, those in which any has rows */
    int64_t table;            /* the group that lists its columns: itself, unless they were adopted */
} pl_siblings;

/* A joined dataset with values, whose rows must stay in step with those of others. */
bool pl_is_table_column(const pl_job_entry *entry);
/* Whether it holds running ends. */
bool pl_holds_ends(const pl_job_entry *entry);
/* In one of this rank's inputs. An indptr's leading zero is no row. */
int64_t pl_column_rows(const pl_job_entry *column, int64_t input);
/* Likewise the last of its running ends, or 0. */
int64_t pl_last_end(pl_job *job, const pl_job_entry *column, int64_t input);

/* One for each entry there is now, and empty unless that is a group. NULL on failure. */
pl_siblings *pl_list_siblings(pl_job *job);
void pl_free_siblings(pl_siblings *groups, int64_t count);
/* The first that has rows in one of this rank's inputs, or NULL. */
const pl_job_entry *pl_sibling_with_rows(const pl_job *job, const pl_siblings *group, int64_t input);
/* Collective, and agrees first. Gives a group the columns of each subgroup that is as long as it in all inputs that
 * have both. A format's own groups, and those of netCDF, stay apart. */
void pl_adopt_subgroups(pl_job *job, pl_siblings *groups);

/* What the inputs that have both say of a column and a sibling. */
typedef struct pl_relation {
    bool is_in_step;  /* they are always equally long */
    bool is_content;  /* the sibling holds running ends, and the column is always as long as the last of them */
    bool has_content; /* the other way round */
} pl_relation;

/* Collective. One for each of the group's columns; free it. NULL on all ranks if any has failed. */
pl_relation *pl_relate_column(pl_job *job, const pl_siblings *group, const pl_job_entry *column);

#endif
