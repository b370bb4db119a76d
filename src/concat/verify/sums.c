/* Adding up the inputs' datasets once more, in the plainest way, and comparing the output's. */
#include "concat/plan/sums.h"
#include "concat/verify/rules.h"
#include "concat/verify/verify.h"
#include "core/collective.h"
#include "dataset/gaps.h"
#include "dataset/packing.h"
#include "type/values.h"

#include <inttypes.h>
#include <math.h>

typedef struct total {
    long double sum, magnitude; /* of the terms, and of their absolute values */
} total;

typedef struct totals {
    plait_context *context;
    total *items; /* for the elements of all summed datasets, one after another */
    int64_t count;
} totals;

static int64_t count_summed(const pl_job_entry *entry) {
    bool is_summed = entry->kind == PL_DATASET && entry->rule.action == PL_TOTAL;
    return is_summed ? entry->rows * pl_spec_row_elements(entry->spec) : 0;
}

/* Free them. NULL on failure. */
static long double *read_all(pl_job *job, pl_box_reader *reader, const pl_source *source, int64_t count) {
    long double *values = pl_allocate_zeroed(job->context, count, sizeof *values);
    pl_box whole;
    pl_spec_box(source->spec, source->rows, &whole);
    if (values && pl_box_volume(&whole) == count)
        pl_read_box(reader, 0, source, &whole, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), NULL, values);
    return values;
}

static void add_input(pl_job *job, int64_t input, total *next) {
    PL_EACH(entry, job->entries) {
        int64_t count = count_summed(entry);
        bool has_terms = count && pl_ranges_contain(&entry->seen->filled, input);
        pl_source source;
        long double *terms = has_terms && !pl_find_source(job, entry, input, &source)
                                 ? read_all(job, job->box_reader, &source, count)
                                 : NULL;
        if (terms && pl_ok(job->context))
            pl_blank_missing_terms(job, entry, &source, count, terms);
        for (int64_t at = 0; terms && at < count; at++) {
            next[at].sum += terms[at];
            next[at].magnitude += fabsl(terms[at]);
        }
        free(terms);
        next += count;
    }
}

static void pack(void *state, pl_buffer *bytes) {
    const totals *all = state;
    pl_put(all->context, bytes, all->items, all->count * (int64_t)sizeof(total));
}

static void absorb(void *state, pl_cursor *bytes) {
    const totals *all = state;
    for (int64_t at = 0; at < all->count; at++) {
        total later;
        memcpy(&later, pl_take(bytes, sizeof later), sizeof later);
        all->items[at].sum += later.sum;
        all->items[at].magnitude += later.magnitude;
    }
}

/* The relative error of one rounding. */
static long double precision_of(const pl_type *type) {
    if (type->kind != PL_FLOAT)
        return 0;
    return type->size == 2 ? 0x1p-11L : type->size == 4 ? 0x1p-24L : 0x1p-53L;
}

static bool is_close(long double found, total expected, long double tolerance) {
    if (!isfinite(expected.sum))
        return isnan(expected.sum) ? isnan(found) : found == expected.sum;
    return fabsl(found - expected.sum) <= tolerance * expected.magnitude;
}

static void compare(pl_verifier *verify, const pl_job_entry *entry, const total *expected) {
    pl_job *job = verify->job;
    pl_object found;
    if (pl_h5_find(verify->output, entry->path, &found) || found.kind != PL_DATASET)
        return;
    if (found.rows != entry->rows || !pl_same_row_shape(found.spec, entry->spec) ||
        found.spec->type->kind != entry->spec->type->kind ||
        !pl_type_covers(job->context, found.spec->type, entry->spec->type)) {
        pl_refuse(job, PL_NONE, entry, "does not have the shape and type of the inputs' sum");
        return;
    }
    pl_packing packing = {0};
    if (pl_can_be_packed(found.spec->type))
        pl_read_packing(found.spec, found.attributes, &packing);
    pl_source source = pl_source_of(&found, entry->path, 0);
    long double *values = read_all(job, verify->output_reader, &source, count_summed(entry));
    long double tolerance = precision_of(entry->spec->type) * (long double)entry->seen->input_count;
    for (int64_t at = 0; values && at < count_summed(entry) && pl_ok(job->context); at++)
        if (!is_close(values[at], expected[at], tolerance) &&
            !(isnan(expected[at].sum) && pl_is_marker(&packing, values[at])))
            pl_refuse(job, PL_NONE, entry, "value %" PRId64 " is %.20Lg, but the inputs' add up to %.20Lg", at,
                      values[at], expected[at].sum);
    free(values);
}

void pl_verify_sums(pl_verifier *verify) {
    pl_job *job = verify->job;
    totals all = {.context = job->context};
    PL_EACH(entry, job->entries)
        all.count += count_summed(entry);
    if (!all.count)
        return;
    all.items = pl_allocate_zeroed(job->context, all.count, sizeof *all.items);
    PL_EACH(share, job->shares)
        if (all.items && pl_ok(job->context) && pl_has_start_of(job, share->input))
            add_input(job, share->input, all.items);
    const total *next = pl_agree(job->context) || pl_merge(job->context, &all, pack, absorb) ? NULL : all.items;
    PL_EACH(entry, job->entries) {
        if (!next || !count_summed(entry))
            continue;
        if (job->context->rank == 0 && pl_ok(job->context))
            compare(verify, entry, next);
        if (entry->spec->type->kind == PL_FLOAT)
            pl_map_set(job->context, &verify->derived, entry->path, strlen(entry->path), 0);
        next += count_summed(entry);
    }
    free(all.items);
}
