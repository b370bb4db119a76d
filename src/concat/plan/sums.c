/* Adding up datasets.
 *
 * A sum must not depend on how inputs are shared among ranks, so all is added as integers. A term is cut into limbs of
 * 32 bits, which cannot overflow for fewer than 2^31 inputs. Integers keep every bit. Floats keep 96 bits from the top
 * of each element's largest term, which a first pass finds. */
#include "concat/plan/sums.h"

#include "concat/move/values.h"
#include "concat/plan/computed.h"
#include "concat/plan/packings.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "dataset/fill.h"
#include "type/values.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_VALUES = 1 << 20, /* of all summed datasets together */
    LIMB_BITS = 32,
    LIMBS = 3,
    KEPT_BITS = LIMBS * LIMB_BITS,
    LOWEST_EXPONENT = -1100 /* below that of any double */
};

/* The numbers of one element, after its limbs. A NaN counts as both. */
enum {
    INFINITIES_ABOVE = LIMBS,
    INFINITIES_BELOW,
    WIDTH
};

typedef struct adder {
    int64_t *starts; /* for each entry, the place of its first element in the next two */
    int64_t *tops;   /* the exponent above each element's limbs */
    int64_t *sums;
    int64_t count;
} adder;

static bool is_summed(const pl_job_entry *entry) {
    return entry->kind == PL_DATASET && entry->rule.action == PL_TOTAL;
}

static bool is_real(const pl_job_entry *entry) {
    return is_summed(entry) && entry->spec->type->kind == PL_FLOAT;
}

static int64_t count_values(const pl_job_entry *entry) {
    return entry->rows * pl_spec_row_elements(entry->spec);
}

static const pl_type *type_of_sum(pl_job *job, const pl_type *sum, const pl_type *term) {
    const pl_type *common = pl_type_unify(job->context, &job->arena, (const pl_type *[]){sum, term}, 2);
    if (common)
        return common;
    return pl_type_native(sum->kind == PL_FLOAT || term->kind == PL_FLOAT ? PLAIT_TYPE_FLOAT64 : PLAIT_TYPE_INT64);
}

static void check_term(pl_job *job, const pl_job_entry *entry, const pl_source *term) {
    const pl_variant *first = entry->seen->variants.items;
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    if (term->rows && term->rows != first->rows)
        pl_refuse(job, term->input, entry, "cannot be summed: it has shape %s, but %s in %s",
                  pl_shape_text(term->spec, term->rows, here), pl_shape_text(first->spec, first->rows, there),
                  job->inputs[first->input]);
}

static void prepare(pl_job *job, pl_job_entry *entry, adder *all) {
    if (!entry->seen->largest_size) {
        entry->rule.action = PL_ONCE;
        return;
    }
    PL_EACH(variant, entry->seen->variants) {
        const pl_type *type = variant->spec->type;
        if (type->kind != PL_INTEGER && type->kind != PL_FLOAT)
            pl_refuse(job, variant->input, entry, "--sum needs numbers");
        else
            entry->spec->type = type_of_sum(job, entry->spec->type, type);
    }
    PL_EACH(slab, entry->placements)
        check_term(job, entry, &slab->source);
    entry->rows = entry->seen->variants.items[0].rows;
    all->starts[entry - job->entries.items] = all->count;
    if (count_values(entry) > MOST_VALUES - all->count)
        pl_refuse(job, entry->seen->first_filled, entry, "--sum is for small datasets, of at most %d values in all",
                  MOST_VALUES);
    else
        all->count += count_values(entry);
}

void pl_blank_missing_terms(pl_job *job, const pl_job_entry *entry, const pl_source *source, int64_t count,
                            long double *terms) {
    pl_packing own, common;
    if (!pl_can_be_packed(source->spec->type) || !pl_find_packing(job, entry, source, &own) ||
        !pl_entry_packing(job, entry, source->spec, &common))
        return;
    if (own.offset != 0 || own.scale != common.scale || own.meant.is_signed != own.stored.is_signed)
        pl_refuse(job, source->input, entry, "cannot be summed, as it is packed; unpack it first");
    for (int64_t at = 0; at < count && (job->is_netcdf || pl_declares_missing(&own)); at++)
        if (pl_is_marker(&own, terms[at]))
            terms[at] = NAN;
}

/* This rank's part of an input's dataset, and where its elements lie in the adder. Free it. NULL if there is none. */
static long double *read_terms(pl_job *job, const adder *all, const pl_job_entry *entry, const pl_placement *slab,
                               pl_range *places) {
    const pl_source *source = &slab->source;
    int64_t start = all->starts[entry - job->entries.items], width = pl_spec_row_elements(source->spec);
    *places = (pl_range){start + slab->taken.start * width, start + slab->taken.end * width};
    long double *terms = pl_length(*places) ? pl_allocate(job->context, pl_length(*places), sizeof *terms) : NULL;
    pl_source readable = pl_is_appended_to(job, source->input) ? pl_whole_source(job, slab) : *source;
    pl_box box;
    pl_spec_rows_box(source->spec, slab->taken, &box);
    if (terms)
        pl_read_box(job->box_reader, 0, &readable, &box, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), NULL, terms);
    if (terms && pl_ok(job->context))
        pl_blank_missing_terms(job, entry, source, pl_length(*places), terms);
    if (pl_ok(job->context))
        return terms;
    free(terms);
    return NULL;
}

static void raise_tops(pl_job *job, void *state, const pl_job_entry *entry, const pl_placement *slab) {
    const adder *all = state;
    pl_range places;
    long double *terms = read_terms(job, all, entry, slab, &places);
    for (int64_t at = places.start; terms && at < places.end; at++) {
        long double term = terms[at - places.start];
        if (isfinite(term) && term != 0)
            all->tops[at] = pl_max(all->tops[at], ilogbl(term) + 1);
    }
    free(terms);
}

static void add_term(long double term, int64_t top, int64_t *sum) {
    if (!isfinite(term)) {
        sum[INFINITIES_ABOVE] += !(term < 0);
        sum[INFINITIES_BELOW] += !(term > 0);
        return;
    }
    long double rest = ldexpl(term, (int)-top);
    for (int limb = 0; limb < LIMBS; limb++) {
        rest *= 0x1p32L;
        int64_t whole = (int64_t)rest;
        sum[limb] += whole;
        rest -= (long double)whole;
    }
}

static void add_terms(pl_job *job, void *state, const pl_job_entry *entry, const pl_placement *slab) {
    const adder *all = state;
    pl_range places;
    long double *terms = read_terms(job, all, entry, slab, &places);
    for (int64_t at = places.start; terms && at < places.end; at++)
        add_term(terms[at - places.start], all->tops[at], all->sums + WIDTH * at);
    free(terms);
}

static long double total_of(const int64_t *sum, int64_t top, long double missing) {
    if (sum[INFINITIES_ABOVE] && sum[INFINITIES_BELOW])
        return missing;
    if (sum[INFINITIES_ABOVE] || sum[INFINITIES_BELOW])
        return sum[INFINITIES_ABOVE] ? INFINITY : -INFINITY;
    long double total = 0;
    for (int limb = 0; limb < LIMBS; limb++)
        total = total * 0x1p32L + (long double)sum[limb];
    return ldexpl(total, (int)(top - KEPT_BITS));
}

/* What a sum is if a term is missing. */
static long double missing_total(pl_job *job, const pl_job_entry *entry, const pl_type *type) {
    pl_packing packing;
    if (!pl_can_be_packed(type) || !pl_entry_packing(job, entry, &(pl_spec){.type = type}, &packing))
        return NAN;
    return type->kind == PL_INTEGER || pl_declares_missing(&packing) ? packing.markers[0] : NAN;
}

/* pl_set_values keeps a fill value only in its own type. */
static void convert_fill(pl_job *job, pl_job_entry *entry, const pl_type *type) {
    pl_spec spec = *entry->seen->largest;
    if (!pl_type_equal(spec.type, type))
        spec.type_path = NULL;
    spec.type = type;
    pl_take_fill(job->context, &job->arena, &spec, pl_fill_giver(entry));
    const pl_spec *kept = pl_h5_keep_spec(job->open_files.reader, &spec);
    if (kept)
        entry->seen->largest = kept;
}

/* False if they do not fit the type. */
static bool store_totals(pl_job *job, pl_job_entry *entry, const adder *all, const pl_type *type) {
    int64_t start = all->starts[entry - job->entries.items], count = count_values(entry);
    long double missing = missing_total(job, entry, type);
    char *values = pl_arena_allocate(job->context, &job->arena, count, (size_t)type->size);
    for (int64_t at = 0; at < count; at++) {
        long double total = total_of(all->sums + WIDTH * (start + at), all->tops[start + at], missing);
        if (!values || !pl_convert(job->context, NULL, 1, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), &total, type,
                                   values + at * type->size))
            return false;
    }
    pl_box whole;
    pl_entry_box(entry, &whole);
    pl_rule rule = entry->rule;
    convert_fill(job, entry, type);
    pl_set_values(job, entry, NULL, type, whole.rank, whole.count, values);
    entry->rule = rule;
    return true;
}

static void finish(pl_job *job, pl_job_entry *entry, const adder *all) {
    const pl_type *own = entry->spec->type, *wide = pl_type_number(own->kind, sizeof(int64_t), own->is_signed);
    if (!store_totals(job, entry, all, own) && !store_totals(job, entry, all, wide))
        pl_refuse(job, PL_NONE, entry, "the sum overflows 64 bits");
    pl_job_explain(job, "%s is added up over the %" PRId64 " inputs that have it", entry->path,
                   entry->seen->input_count);
}

/* Collective. */
static plait_status add_up(pl_job *job, adder *all) {
    plait_context *context = job->context;
    all->tops = pl_allocate(context, all->count, sizeof *all->tops);
    all->sums = pl_allocate_zeroed(context, WIDTH * all->count, sizeof *all->sums);
    PL_EACH(entry, job->entries)
        for (int64_t at = 0; all->tops && is_summed(entry) && at < count_values(entry); at++)
            all->tops[all->starts[entry - job->entries.items] + at] = is_real(entry) ? LOWEST_EXPONENT : KEPT_BITS;
    pl_each_placement_by_input(job, is_real, raise_tops, all);
    if (pl_agree(context) || pl_allreduce(context, all->tops, all->count, MPI_MAX))
        return pl_status(context);
    pl_each_placement_by_input(job, is_summed, add_terms, all);
    if (pl_agree(context) || pl_allreduce(context, all->sums, WIDTH * all->count, MPI_SUM))
        return pl_status(context);
    PL_EACH(entry, job->entries)
        if (is_summed(entry) && all->tops && all->sums && pl_ok(context))
            finish(job, entry, all);
    return pl_agree(context);
}

plait_status pl_add_up_datasets(pl_job *job) {
    adder all = {.starts = pl_allocate_zeroed(job->context, job->entries.count, sizeof *all.starts)};
    PL_EACH(entry, job->entries)
        if (is_summed(entry) && all.starts && pl_ok(job->context))
            prepare(job, entry, &all);
    if (!pl_agree(job->context) && all.count)
        add_up(job, &all);
    free(all.starts);
    free(all.tops);
    free(all.sums);
    return pl_status(job->context);
}
