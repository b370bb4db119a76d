/* The steps of a job, by folder; concat.c has their order. Each is called on all ranks, and returns the same
 * status on all. One that does not end with an agreement may leave a failure for the next step's. */
#ifndef PL_CONCAT_STEPS_H
#define PL_CONCAT_STEPS_H

#include "concat/job.h"

/* inputs/: which rank reads what. */

/* Puts the inputs in the order of the option `sort_by`. */
plait_status pl_sort_inputs(pl_job *job);
/* Checks the inputs as files, and gives each rank its shares of them. */
plait_status pl_share_inputs(pl_job *job);

/* plan/: what the output will hold. All ranks decide alike, and each learns only its own placements. */

/* Fills the entries, and makes this rank's placements. Until they are placed, their rows land where they are. */
plait_status pl_scan(pl_job *job);
/* Finds the dimension on each axis of each dataset, and how long it is in each input. */
plait_status pl_find_dimensions(pl_job *job);
/* Decides each dataset's rule, axis, type and shape, and refuses what cannot be joined. */
plait_status pl_decide_schema(pl_job *job);
/* Refuses, skips, fills or drops the datasets that some inputs lack, as the option `missing` says. */
plait_status pl_fill_missing(pl_job *job);
/* Computes the datasets of the option `sum`. */
plait_status pl_add_up_datasets(pl_job *job);
/* Adds the datasets of the option `source_column`. */
plait_status pl_add_source_columns(pl_job *job);
/* Compares what is kept once across the inputs. */
plait_status pl_check_once(pl_job *job);
/* Decides which partition keys the output has, and computes their placements. */
plait_status pl_build_keys(pl_job *job);
/* Shifts each input's ids past the highest so far. */
plait_status pl_shift_ids(pl_job *job);
/* Gives each slab its place in the output, and its transform. */
plait_status pl_place_slabs(pl_job *job);
/* Warns of columns whose lengths differ in some inputs, and not in the others. */
plait_status pl_review_lengths(pl_job *job);
/* Keeps one of the steps that repeat a time, as the option `overlap` asks, or warns of them. */
plait_status pl_drop_repeated_times(pl_job *job);
/* Refuses, sums or warns about attributes, and warns about structures that need more than a join. */
plait_status pl_review(pl_job *job);
/* Its part that applies the option `set_attributes`. Not collective. */
void pl_set_given_attributes(pl_job *job);
/* Chooses each dataset's method and encoding. */
plait_status pl_choose_methods(pl_job *job);
/* Suits the method to the settings of each dataset that is appended to, and refuses those known to go wrong. */
plait_status pl_prepare_growth(pl_job *job);
/* Chooses shuffle and effort for each compressed dataset, from a sample of its values. */
plait_status pl_choose_encoders(pl_job *job);
/* Turns the plan of the whole join into that of the selected rows. */
plait_status pl_select_rows(pl_job *job);
/* Tells the `describe` callback. */
plait_status pl_describe(pl_job *job);

/* tiles/: the part of the plan for inputs that each say where they lie. Both do nothing for other inputs. */

/* Learns where each input lies, and so which datasets are assembled from tiles and which are kept once. */
plait_status pl_find_tiles(pl_job *job);
/* Gives those datasets their shapes, and tiles that cover them exactly. Refuses gaps, and overlaps that disagree. */
plait_status pl_place_tiles(pl_job *job);

/* move/: writing it. */

/* Comes before the scan, which reads an output that is appended to under its lock. A dry run touches nothing. */
plait_status pl_open_output(pl_job *job);
/* Rank 0 makes the output's objects and attributes. */
plait_status pl_create_objects(pl_job *job);
/* Rank 0 writes the values that only HDF5 can. */
plait_status pl_write_by_hdf5(pl_job *job);
/* Hands the placements of all other datasets to the store, which writes their chunks. */
plait_status pl_store_entries(pl_job *job);
/* Likewise the selected rows, which the table reader fetches. */
plait_status pl_move_selected_rows(pl_job *job);
/* Adds the datasets of `job->derived`. */
plait_status pl_write_derived(pl_job *job);
/* Finishes the metadata and puts the output in its place, unless an input has changed meanwhile. */
plait_status pl_commit_output(pl_job *job);

/* verify/: comparing it instead, or as well. */

/* With the option `verify`, has the commit run a job that verifies the output. */
plait_status pl_demand_proof(pl_job *job);
/* Comes first, so that a missing output is reported before the inputs are read. */
plait_status pl_start_verifying(pl_job *job);
/* Compares the output with what the plan says that it should hold. */
plait_status pl_compare_output(pl_job *job);

#endif
