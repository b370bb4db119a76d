/* Finding the columns of a group that are equally long in most inputs but not in all, which puts later rows out of
 * step.
 *
 * No rank knows every input's lengths, so each column's are summed up in two hashes, of the even and of the odd inputs.
 * Columns with the same hashes form a set, and an ordinary table is one set. Only sets of one group are compared input
 * by input, each with a few neighbours in the order of either hash: in a small group those are all the others, and two
 * sets that differ in a single input share a hash. So time and messages follow the number of datasets. */
#include "concat/conventions/conventions.h"
#include "concat/plan/dimensions.h"
#include "concat/steps.h"
#include "core/collective.h"
#include "key/tuples.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    HALVES = 2,
    NEIGHBOURS = 6,
    MOST_IN_DETAIL = 4 /* warnings; one more names the rest */
};

typedef struct column_set {
    int64_t group, hashes[HALVES];
    int64_t entry, size; /* its first column, and the number of them */
    int64_t reported;    /* its own number, until a warning connects it with an earlier set: then that one's */
} column_set;

typedef struct set_pair {
    int64_t sets[2];          /* the likelier culprit first */
    int64_t equal, different; /* inputs in which either has rows */
} set_pair;

typedef struct search {
    pl_job *job;
    const pl_job_entry *entries;
    int64_t *hashes; /* for each entry */
    PL_LIST(column_set) sets;
    PL_LIST(set_pair) pairs;
} search;

/* Offsets and row numbers have another length than what they point into, and variables are padded to their dimension.
 */
static bool is_column(const pl_job *job, const pl_job_entry *entry) {
    if (entry->kind != PL_DATASET || !entry->seen->largest_size || pl_joined_dimension(job, entry) != PL_NONE ||
        pl_claimed_by(job, entry))
        return false;
    if (pl_action_of(entry)->has_target)
        return job->entries.items[entry->numbered].parent != entry->parent;
    return (entry->rule.action == PL_JOIN || entry->rule.action == PL_IDS) &&
           !pl_conventions_caution(entry->path, NULL);
}

static void hash_lengths(const search *all) {
    const pl_job *job = all->job;
    PL_EACH(entry, job->entries)
        PL_EACH(placement, entry->placements)
            if (!placement->tile && pl_slab_length(placement) && pl_has_start_of(job, placement->source.input))
                all->hashes[HALVES * (entry - all->entries) + placement->source.input % HALVES] ^=
                    (int64_t)pl_tuple_hash((int64_t[]){pl_slab_length(placement), placement->source.input}, 2);
}

static int by_hash(const void *left, const void *right, void *half) {
    const column_set *a = left, *b = right;
    int first = *(const int *)half;
    return PL_COMPARE({a->group, b->group}, {a->hashes[first], b->hashes[first]}, {b->size, a->size},
                      {a->hashes[!first], b->hashes[!first]});
}

static column_set set_of(const search *all, int64_t entry) {
    const int64_t *hashes = all->hashes + HALVES * entry;
    return (column_set){all->entries[entry].parent, {hashes[0], hashes[1]}, entry, .size = 1};
}

static void gather_sets(search *all) {
    pl_job *job = all->job;
    pl_map numbers = {0};
    for (int64_t at = 0; at < job->entries.count && pl_ok(job->context); at++) {
        if (!is_column(job, &all->entries[at]))
            continue;
        column_set set = set_of(all, at);
        int64_t known = pl_map_get(&numbers, &set, offsetof(column_set, entry));
        set.reported = all->sets.count;
        if (known >= 0 && known < all->sets.count)
            all->sets.items[known].size++;
        else if (PL_PUSH(job->context, &all->sets, set))
            pl_map_set(job->context, &numbers, &set, offsetof(column_set, entry), set.reported);
    }
    pl_map_clear(&numbers);
}

static void add_pair(search *all, const column_set *a, const column_set *b) {
    bool a_is_odd = a->size != b->size ? a->size < b->size : all->entries[a->entry].rows < all->entries[b->entry].rows;
    (void)PL_PUSH(all->job->context, &all->pairs,
                  (set_pair){.sets = {(a_is_odd ? a : b)->reported, (a_is_odd ? b : a)->reported}});
}

static void pair_sets(search *all) {
    pl_job *job = all->job;
    int64_t count = all->sets.count;
    column_set *sorted =
        count ? pl_arena_copy(job->context, &job->arena, all->sets.items, count * (int64_t)sizeof *sorted) : NULL;
    for (int half = 0; sorted && half < HALVES; half++) {
        qsort_r(sorted, (size_t)count, sizeof *sorted, by_hash, &half);
        for (int64_t at = 0; at < count; at++)
            for (int64_t next = at + 1; next < pl_min(at + 1 + NEIGHBOURS, count); next++)
                if (sorted[next].group == sorted[at].group)
                    add_pair(all, &sorted[at], &sorted[next]);
    }
}

static const pl_job_entry *column_of(const search *all, const set_pair *pair, int side) {
    return &all->entries[all->sets.items[pair->sets[side]].entry];
}

/* What this rank's inputs say of a pair. */
typedef struct finding {
    int64_t equal, different;
    int64_t first_from_end, last; /* of the inputs in which they differ, for a reduction to the largest */
} finding;

static int64_t input_at(const pl_job_entry *column, int64_t at) {
    return at < column->placements.count ? column->placements.items[at].source.input : INT64_MAX;
}

static finding compare_lengths(const search *all, const set_pair *pair) {
    const pl_job_entry *a = column_of(all, pair, 0), *b = column_of(all, pair, 1);
    finding found = {0};
    for (int64_t in_a = 0, in_b = 0; in_a < a->placements.count || in_b < b->placements.count;) {
        int64_t input = pl_min(input_at(a, in_a), input_at(b, in_b));
        int64_t a_rows = input_at(a, in_a) == input ? pl_slab_length(&a->placements.items[in_a++]) : 0;
        int64_t b_rows = input_at(b, in_b) == input ? pl_slab_length(&b->placements.items[in_b++]) : 0;
        bool is_skipped = all->job->options.missing == PLAIT_MISSING_SKIP && !(a_rows && b_rows);
        if (is_skipped || !pl_has_start_of(all->job, input))
            continue;
        found.equal += a_rows && a_rows == b_rows;
        if (a_rows == b_rows)
            continue;
        found.different++;
        found.first_from_end = pl_max(found.first_from_end, all->job->input_count - input);
        found.last = input;
    }
    return found;
}

/* Collective. */
static plait_status count_differences(search *all) {
    plait_context *context = all->job->context;
    int64_t *counts = pl_allocate(context, 2 * all->pairs.count, sizeof *counts);
    for (int64_t at = 0; at < all->pairs.count && counts; at++) {
        finding found = compare_lengths(all, &all->pairs.items[at]);
        counts[2 * at] = found.equal;
        counts[2 * at + 1] = found.different;
    }
    if (!pl_agree(context) && !pl_allreduce(context, counts, 2 * all->pairs.count, MPI_SUM))
        for (int64_t at = 0; at < all->pairs.count && counts; at++) {
            all->pairs.items[at].equal = counts[2 * at];
            all->pairs.items[at].different = counts[2 * at + 1];
        }
    free(counts);
    return pl_status(context);
}

static int by_likeness(const void *left, const void *right) {
    const set_pair *a = left, *b = right;
    return PL_COMPARE({a->different, b->different}, {a->sets[0], b->sets[0]}, {a->sets[1], b->sets[1]});
}

static int64_t first_connected(const search *all, int64_t set) {
    column_set *sets = all->sets.items;
    for (; sets[set].reported != set; set = sets[set].reported)
        sets[set].reported = sets[sets[set].reported].reported;
    return set;
}

/* Keeps the pairs that are equal at least as often as not, and that no two other such pairs imply. Lengths that are
 * equal less often are so by chance. */
static void choose_pairs(search *all) {
    int64_t kept = 0;
    if (all->pairs.count)
        qsort(all->pairs.items, (size_t)all->pairs.count, sizeof(set_pair), by_likeness);
    PL_EACH(pair, all->pairs) {
        int64_t a = first_connected(all, pair->sets[0]), b = first_connected(all, pair->sets[1]);
        if (a == b || !pair->different || pair->equal < pair->different)
            continue;
        all->sets.items[pl_max(a, b)].reported = pl_min(a, b);
        all->pairs.items[kept++] = *pair;
    }
    all->pairs.count = kept;
}

/* Collective, with no agreement. */
static void warn_in_detail(const search *all, const set_pair *pair, int64_t first, int64_t last) {
    pl_job *job = all->job;
    const pl_job_entry *odd = column_of(all, pair, 0), *usual = column_of(all, pair, 1);
    const column_set *set = &all->sets.items[pair->sets[0]];
    int64_t rows[] = {pl_rows_in_input(odd, first), pl_rows_in_input(usual, first)};
    if (pl_allreduce(job->context, rows, PL_COUNT(rows), MPI_MAX))
        return;
    pl_names columns = {0};
    for (int64_t at = set->entry; at < job->entries.count; at++) {
        column_set own = set_of(all, at);
        if (is_column(job, &all->entries[at]) && !memcmp(&own, set, offsetof(column_set, entry)))
            pl_names_add(&columns, all->entries[at].path);
    }
    char more[PL_MESSAGE_SIZE / 4] = "";
    if (pair->different > 1)
        (void)snprintf(more, sizeof more, " (they differ in %" PRId64 " inputs, last in %s)", pair->different,
                       job->inputs[last]);
    pl_job_warn(job,
                "%s: %s: %" PRId64 " rows, but %" PRId64
                " in %s, which is equally long in other inputs%s; later rows of the group are out of step",
                job->inputs[first], pl_names_text(&columns), rows[0], rows[1], usual->path, more);
}

/* Collective. */
static plait_status warn_of_pairs(const search *all) {
    pl_job *job = all->job;
    int64_t count = all->pairs.count, *inputs = pl_allocate(job->context, 2 * count, sizeof *inputs);
    for (int64_t at = 0; at < count && inputs; at++) {
        finding found = compare_lengths(all, &all->pairs.items[at]);
        inputs[2 * at] = found.first_from_end;
        inputs[2 * at + 1] = found.last;
    }
    pl_names others = {0};
    if (!pl_agree(job->context) && !pl_allreduce(job->context, inputs, 2 * count, MPI_MAX))
        for (int64_t at = 0; at < count && inputs; at++) {
            const set_pair *pair = &all->pairs.items[at];
            int64_t first = job->input_count - inputs[2 * at];
            char place[sizeof others.text];
            (void)snprintf(place, sizeof place, "%s in %s", column_of(all, pair, 0)->path, job->inputs[first]);
            if (at < MOST_IN_DETAIL)
                warn_in_detail(all, pair, first, inputs[2 * at + 1]);
            else
                pl_names_add(&others, place);
        }
    if (others.length)
        pl_job_warn(job, "these columns fall out of step with their groups too: %s", pl_names_text(&others));
    free(inputs);
    return pl_status(job->context);
}

plait_status pl_review_lengths(pl_job *job) {
    plait_context *context = job->context;
    search all = {.job = job, .entries = job->entries.items};
    all.hashes = job->input_count > 1 ? pl_entry_vector(job, HALVES) : NULL;
    if (!all.hashes)
        return pl_status(context);
    hash_lengths(&all);
    if (!pl_allreduce(context, all.hashes, HALVES * job->entries.count, MPI_BXOR)) {
        gather_sets(&all);
        pair_sets(&all);
    }
    if (!count_differences(&all))
        choose_pairs(&all);
    if (pl_ok(context) && all.pairs.count)
        warn_of_pairs(&all);
    free(all.hashes);
    free(all.sets.items);
    free(all.pairs.items);
    return pl_status(context);
}
