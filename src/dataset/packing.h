/* What a netCDF variable's stored numbers stand for: which are missing, and how the others are scaled. A long double
 * holds any of them exactly. */
#ifndef PL_DATASET_PACKING_H
#define PL_DATASET_PACKING_H

#include "h5/model.h"

enum {
    PL_MOST_MARKERS = 16
};

/* It holds no pointers. */
typedef struct pl_packing {
    pl_type stored;
    pl_type meant; /* the same bytes, with the sign that `_Unsigned` gives them */

    double scale, offset;
    int64_t unpacked_size; /* of the float that readers compute in; 0 if the numbers are not scaled */

    /* These are numbers of the meant type, before scaling. */
    long double least, most;                /* that are valid; infinite without a limit */
    int marker_count;                       /* of the numbers that mean "missing" */
    long double markers[PL_MOST_MARKERS];   /* the first is the one to write, and is set even if the count is 0 */
    bool has_fill_value, has_missing_value; /* which attributes declare them */
} pl_packing;

/* The attributes that a packing is read from; the list ends with NULL. */
extern const char *const PL_PACKING_ATTRIBUTES[];

static inline bool pl_can_be_packed(const pl_type *type) {
    return type->kind == PL_INTEGER || (type->kind == PL_FLOAT && type->size >= 4);
}

static inline bool pl_declares_missing(const pl_packing *packing) {
    return packing->has_fill_value || packing->has_missing_value;
}

/* For a dataset of such a type. False if there are too many markers. */
bool pl_read_packing(const pl_spec *spec, const pl_attributes *attributes, pl_packing *out);

/* What netCDF gives a number that was never written. */
long double pl_default_fill(const pl_type *type);
/* Whether the type holds the number exactly. */
bool pl_holds_number(const pl_type *type, long double number);

bool pl_is_marker(const pl_packing *packing, long double number);
bool pl_is_missing(const pl_packing *packing, long double number);
/* Rounded as readers round it. */
long double pl_scale_number(const pl_packing *packing, long double number);

bool pl_same_scaling(const pl_packing *a, const pl_packing *b);
bool pl_same_valid_range(const pl_packing *a, const pl_packing *b);
bool pl_same_packing(const pl_packing *a, const pl_packing *b);

/* Whether stored numbers need more than another type to mean the same under `to`. That is scaled as `from` is or not at
 * all, and holds all its numbers. */
bool pl_needs_repacking(const pl_packing *from, const pl_packing *to);
/* Does that, between buffers that do not overlap, on any thread. False if a number does not fit. */
bool pl_repack(int64_t count, const pl_packing *from, const void *stored, const pl_packing *to, void *out);

/* Between stored values and numbers of the meant type. The second is false if one does not fit. */
void pl_load_numbers(const pl_packing *packing, int64_t count, const void *stored, long double *out);
bool pl_store_numbers(const pl_packing *packing, int64_t count, const long double *numbers, void *out);

#endif
