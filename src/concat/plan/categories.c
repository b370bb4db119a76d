/* From united labels to datasets and changes. */
#include "concat/plan/categories.h"

#include "concat/plan/computed.h"
#include "concat/plan/label_keys.h"
#include "concat/plan/shifts.h"
#include "core/collective.h"
#include "type/scalars.h"
#include "type/values.h"

static const char UNITED[] = "the union of the inputs' labels";

void pl_expect_labels(pl_job_entry *entry) {
    entry->rule = (pl_rule){.action = PL_ONCE, .reason = UNITED};
    entry->type = entry->seen->largest->type;
}

void pl_store_labels(pl_job *job, pl_job_entry *entry, const pl_labels *labels) {
    if (labels->type)
        pl_set_values(job, entry, UNITED, labels->type, 1, &labels->count, labels->values);
}

/* The largest value is left free, as pandas does. */
static const pl_type *type_for_codes(const pl_type *type, int64_t label_count) {
    while (type->size < 8 && (label_count + 1) >> (8 * type->size - type->is_signed))
        type = pl_type_number(PL_INTEGER, 2 * type->size, type->is_signed);
    return type;
}

static void widen_codes(pl_job *job, pl_job_entry *codes, const char *member, int64_t label_count) {
    int64_t offset = 0;
    const pl_type *code = pl_column_type(codes->spec->type, member, &offset);
    if (!code || code->kind != PL_INTEGER) {
        if (codes->rows)
            pl_refuse(job, codes->seen->first_input, codes,
                      "should hold the codes of labels, but its values are not integers");
        return;
    }
    const pl_type *needed = type_for_codes(code, label_count);
    if (needed != code)
        pl_retype_shifted(job, (pl_shifted){codes, member, &codes->rule}, needed);
}

void pl_recode(pl_job *job, pl_job_entry *codes, const char *member, const pl_labels *labels) {
    widen_codes(job, codes, member, labels->count);
    if (codes->old_spec)
        codes->rewrites |= labels->renumbers_first || !pl_type_equal(codes->old_spec->type, codes->spec->type);
    PL_EACH(slab, codes->placements) {
        const pl_label_table *table = pl_labels_in(job, labels, slab->source.input);
        if (table && table->codes && pl_source_is_in_file(&slab->source))
            pl_add_change(job, slab,
                          (pl_change){.kind = PL_LOOK_UP,
                                      .member = member,
                                      .table = table->codes,
                                      .table_size = table->count * (int64_t)sizeof *table->codes});
    }
}

/* Putting the union in another order. */

/* NULL on failure. */
static const pl_label_table *renumber_table(pl_job *job, const pl_label_table *table, const int64_t *new_codes) {
    pl_label_table made = {.count = table->count};
    int64_t *codes = pl_arena_allocate(job->context, &job->arena, made.count, sizeof *codes);
    for (int64_t at = 0; codes && at < made.count; at++) {
        int64_t code = pl_united_code(table, at);
        codes[at] = code == PL_NONE ? PL_NONE : new_codes[code];
        if (codes[at] != at)
            made.codes = codes;
    }
    return pl_arena_copy(job->context, &job->arena, &made, sizeof made);
}

static void renumber_tables(pl_job *job, pl_labels *labels, const int64_t *new_codes) {
    pl_map made = {0};
    for (int64_t at = 0; at < job->shares.count && pl_ok(job->context); at++) {
        uintptr_t old = (uintptr_t)labels->tables[at];
        const pl_label_table *known = pl_map_find(&made, &old, sizeof old);
        if (old && !known)
            known =
                pl_map_put(job->context, &made, &old, sizeof old, renumber_table(job, labels->tables[at], new_codes));
        labels->tables[at] = known;
    }
    pl_map_clear(&made);
}

/* `order` has the present codes, in the order that is wanted. */
static void reorder(pl_job *job, pl_labels *labels, const int64_t *order) {
    size_t size = (size_t)labels->type->size;
    char *values = pl_arena_allocate(job->context, &job->arena, labels->count, size);
    int64_t *input_counts = pl_arena_allocate(job->context, &job->arena, labels->count, sizeof *input_counts);
    int64_t *new_codes = pl_allocate(job->context, labels->count, sizeof *new_codes);
    if (pl_ok(job->context)) {
        for (int64_t code = 0; code < labels->count; code++) {
            memcpy(values + (size_t)code * size, (const char *)labels->values + (size_t)order[code] * size, size);
            input_counts[code] = labels->input_counts[order[code]];
            new_codes[order[code]] = code;
            labels->renumbers_first |= order[code] < labels->first_count && order[code] != code;
        }
        labels->values = values;
        labels->input_counts = input_counts;
        renumber_tables(job, labels, new_codes);
    }
    free(new_codes);
}

static int by_label(const void *left, const void *right, void *state) {
    const pl_labels *labels = state;
    const pl_type *type = pl_type_of_label_value(labels->type);
    const char *a = (const char *)labels->values + *(const int64_t *)left * type->size;
    const char *b = (const char *)labels->values + *(const int64_t *)right * type->size;
    if (type->kind == PL_STRING)
        return strcmp(pl_load_text(a), pl_load_text(b));
    if (type->kind == PL_FIXED_STRING)
        return memcmp(a, b, (size_t)type->size);
    long double x = 0, y = 0;
    pl_convert_numbers(1, type, a, 0, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), &x, 0);
    pl_convert_numbers(1, type, b, 0, pl_type_native(PLAIT_TYPE_LONG_DOUBLE), &y, 0);
    return (x > y) - (x < y);
}

void pl_sort_labels(pl_job *job, pl_labels *labels) {
    int64_t *order =
        labels->count > labels->first_count ? pl_allocate(job->context, labels->count, sizeof *order) : NULL;
    if (!order)
        return;
    for (int64_t code = 0; code < labels->count; code++)
        order[code] = code;
    qsort_r(order, (size_t)labels->count, sizeof *order, by_label, labels);
    reorder(job, labels, order);
    free(order);
}

/* Of this rank's inputs; INT64_MAX if none has them all. */
static int64_t first_with_all(const pl_job *job, const pl_labels *labels) {
    PL_EACH(share, job->shares) {
        const pl_label_table *table = pl_labels_in(job, labels, share->input);
        if (table && table->count == labels->count && labels->repeats_in == PL_NONE)
            return share->input;
    }
    return INT64_MAX;
}

/* Two neighbours in an input's list that another order has the other way round. */
typedef struct contradiction {
    int64_t input, before, after;
} contradiction;

/* Of this rank's inputs; its input is INT64_MAX if there is none. */
static contradiction find_contradiction(const pl_job *job, const pl_labels *labels, const int64_t *ranks) {
    PL_EACH(share, job->shares) {
        const pl_label_table *table = pl_labels_in(job, labels, share->input);
        for (int64_t at = 1; table && at < table->count; at++) {
            int64_t before = pl_united_code(table, at - 1), after = pl_united_code(table, at);
            if (before != PL_NONE && after != PL_NONE && ranks[before] > ranks[after])
                return (contradiction){share->input, before, after};
        }
    }
    return (contradiction){.input = INT64_MAX};
}

/* Collective. Gives the union the order of `model`, the first input that has all its labels, or leaves it
 * as it is and returns false: if there is none (INT64_MAX), or an input contradicts it. */
static bool rank(pl_job *job, pl_labels *labels, int64_t *model, contradiction *own) {
    plait_context *context = job->context;
    int64_t candidate = first_with_all(job, labels), count = labels->count;
    *model = candidate;
    if (labels->differs_in == PL_NONE)
        return true;
    int64_t *ranks = pl_allocate_zeroed(context, 2 * count, sizeof *ranks);
    bool is_ranked = !pl_agree(context) && ranks && !pl_allreduce(context, model, 1, MPI_MIN) && *model != INT64_MAX;
    for (int64_t at = 0; is_ranked && candidate == *model && at < count; at++) {
        int64_t code = pl_united_code(pl_labels_in(job, labels, candidate), at);
        if (code != PL_NONE)
            ranks[code] = at;
    }
    if (is_ranked && !pl_allreduce(context, ranks, count, MPI_MAX)) {
        *own = find_contradiction(job, labels, ranks);
        int64_t first = own->input;
        is_ranked = !pl_allreduce(context, &first, 1, MPI_MIN) && first == INT64_MAX;
    }
    if (is_ranked) {
        int64_t *order = ranks + count;
        for (int64_t code = 0; code < count; code++)
            order[ranks[code]] = code;
        reorder(job, labels, order);
    }
    free(ranks);
    return is_ranked;
}

bool pl_try_ranking(pl_job *job, pl_labels *labels) {
    return rank(job, labels, &(int64_t){0}, &(contradiction){0});
}

plait_status pl_rank_labels(pl_job *job, pl_labels *labels) {
    const pl_job_entry place = {.path = labels->place.path};
    char before[PL_TYPE_TEXT_SIZE], after[PL_TYPE_TEXT_SIZE];
    contradiction own = {.input = INT64_MAX};
    int64_t model = 0;
    if (!rank(job, labels, &model, &own) && model == INT64_MAX)
        pl_refuse(job, labels->differs_in, &place,
                  "its categories are ordered, but not those of %s, and no input has them all to give their order",
                  job->inputs[labels->first_input]);
    if (own.input != INT64_MAX)
        pl_refuse(job, own.input, &place, "its categories are ordered, and %s comes before %s, but after it in %s",
                  pl_label_text(labels, own.before, before), pl_label_text(labels, own.after, after),
                  job->inputs[model]);
    return pl_agree(job->context);
}
