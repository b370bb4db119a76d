/* Star forests, for ghost exchanges. Each rank has an array of roots and an array of leaves, and each leaf names one
 * root by its rank and index. A root may have any number of leaves, on any ranks. A broadcast copies roots to their
 * leaves, and a reduction combines leaves into their roots. Other entries are neither read nor written.
 *
 * Buffers are in host memory. They may overlap, or be one array: a call reads every value as it was before the call,
 * also from an entry that is both a leaf and a root. A buffer that nothing moves through may be NULL.
 *
 * Broadcasts and reductions are collective. The ranks agree in a forest's first one, and in any with larger items than
 * before, because those allocate; there even a begin waits for all ranks. The others add no agreement by default, and
 * what goes wrong in them is not shared:
 *  - A missing buffer fails on its rank, and one that is read also on the ranks that it was meant for.
 *  - Ranks that differ in forest, direction or item size fail where a message has the wrong length, or wait for ever.
 *  - Ranks that differ in reduction or type each apply their own. One whose own is refused leaves the others waiting.
 * The `check` option turns all of these into the same error on every rank. After a failure, the entries that were to be
 * written are unspecified. After PLAIT_ERROR_MPI or PLAIT_ERROR_TIMEOUT, MPI may still use both buffers. */
#ifndef PLAIT_FOREST_H
#define PLAIT_FOREST_H

#include <plait/exchange.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_forest plait_forest;

/* A root starts from its own value, and takes its leaves one at a time: by rank, and within a rank by position. So a
 * sum is the same in every run, and the last leaf is the one that replaces.
 *
 * Sums of integers wrap round. A minimum or maximum is NaN if any of its values is, and complex numbers have neither.
 * For booleans the sum and the maximum are "or", and the minimum is "and". */
typedef enum plait_reduction {
    PLAIT_REDUCTION_SUM = 0,
    PLAIT_REDUCTION_MIN = 1,
    PLAIT_REDUCTION_MAX = 2,
    PLAIT_REDUCTION_REPLACE = 3
} plait_reduction;

/* Collective. This rank has `root_count` roots. Its leaf i names root indices[i] of rank owners[i], and is entry
 * positions[i] of the leaves' array, or entry i if `positions` is NULL. Positions come in any order, and must not
 * repeat. The arrays are not kept. A rank, index or position that is wrong fails on every rank, with a NULL forest. */
PLAIT_API plait_status plait_forest_create(plait_context *context, int64_t root_count, int64_t leaf_count,
                                           const int *owners, const int64_t *indices, const int64_t *positions,
                                           plait_forest **out);

/* Collective, as plait_plan_configure. */
PLAIT_API plait_status plait_forest_configure(plait_forest *forest, const plait_plan_options *options);

/* Collective; the forest and `item_size` must match. Each leaf becomes a copy of its root. */
PLAIT_API plait_status plait_forest_broadcast(plait_forest *forest, size_t item_size, const void *roots, void *leaves);

/* Collective; all but the buffers must match. Combines each leaf into its root. An item is `width` values of a numeric
 * or boolean type, which are combined separately. */
PLAIT_API plait_status plait_forest_reduce(plait_forest *forest, plait_reduction reduction, plait_type type,
                                           int64_t width, const void *leaves, void *roots);

/* Collective. These start the calls above. If one succeeds, the leaves and the roots that they name are plait's until
 * plait_forest_end, though those that the call only reads may be read. All other entries stay yours. A forest runs one
 * call at a time; several forests may overlap, if none writes an entry that another reads or writes. Reductions into
 * the same roots may overlap too: each takes effect as it ends. */
PLAIT_API plait_status plait_forest_broadcast_begin(plait_forest *forest, size_t item_size, const void *roots,
                                                    void *leaves);
PLAIT_API plait_status plait_forest_reduce_begin(plait_forest *forest, plait_reduction reduction, plait_type type,
                                                 int64_t width, const void *leaves, void *roots);

/* Not collective, as plait_exchange_progress. The results are there only after plait_forest_end. */
PLAIT_API plait_status plait_forest_progress(plait_forest *forest, int *done);

/* Collective. Completes the call that was begun. Begin and end several forests in one order on all ranks. */
PLAIT_API plait_status plait_forest_end(plait_forest *forest);

/* Not collective. End a begun call first: otherwise it is abandoned, and MPI may still use its buffers. */
PLAIT_API void plait_forest_destroy(plait_forest *forest);

#ifdef __cplusplus
}
#endif
#endif
