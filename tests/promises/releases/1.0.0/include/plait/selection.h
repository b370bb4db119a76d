/* Selections: which rows a rank wants, and in what order.
 *
 * A selection is a list of half-open ranges [start, end), in any order; they may overlap, repeat or be empty. It never
 * changes once made, and can be used for any number of reads, on any context. No call here is collective, and none
 * takes more than n log n steps for n ranges. A failure sets `*out` to NULL; a collective call that is given that NULL
 * fails on every rank, so there is no need to agree on it first. */
#ifndef PLAIT_SELECTION_H
#define PLAIT_SELECTION_H

#include <plait/core.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct plait_selection plait_selection;

/* `ranges` holds `count` pairs: start, end, start, end... with 0 <= start <= end. They are copied. */
PLAIT_API plait_status plait_selection_create(plait_context *context, int64_t count, const int64_t *ranges,
                                              plait_selection **out);

/* From `count` row numbers. Each run of consecutive rows becomes one range. */
PLAIT_API plait_status plait_selection_create_rows(plait_context *context, int64_t count, const int64_t *rows,
                                                   plait_selection **out);

/* From text such as "5:9,0:3,7": rows and half-open ranges, with commas or white space between them. */
PLAIT_API plait_status plait_selection_parse(plait_context *context, const char *text, plait_selection **out);

/* How many rows a read returns, repeats included. */
PLAIT_API int64_t plait_selection_row_count(const plait_selection *selection);

/* The ranges, as pairs that belong to the selection. */
PLAIT_API int64_t plait_selection_range_count(const plait_selection *selection);
PLAIT_API const int64_t *plait_selection_ranges(const plait_selection *selection);

/* These four make a new selection in canonical form: its ranges ascend, and none is empty or touches another. */
PLAIT_API plait_status plait_selection_canonical(const plait_selection *selection, plait_selection **out);
PLAIT_API plait_status plait_selection_union(const plait_selection *a, const plait_selection *b, plait_selection **out);
PLAIT_API plait_status plait_selection_intersection(const plait_selection *a, const plait_selection *b,
                                                    plait_selection **out);
/* The rows of `a` that are not in `b`. */
PLAIT_API plait_status plait_selection_difference(const plait_selection *a, const plait_selection *b,
                                                  plait_selection **out);

PLAIT_API void plait_selection_destroy(plait_selection *selection);

#ifdef __cplusplus
}
#endif
#endif
