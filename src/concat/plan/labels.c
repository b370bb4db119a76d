/* Each rank unites the lists of its own inputs, the unions merge in rank order, and each rank then renumbers its tables
 * by the result. */
#include "concat/plan/labels.h"

#include "concat/plan/label_keys.h"
#include "core/collective.h"
#include "type/values.h"

#include <string.h>

typedef struct label {
    pl_range key; /* in `keys`. It ends with how often the label has appeared before in its list */
    int64_t input_count;
    int64_t last_input, appearances; /* the input in which it was last read, and how often */
} label;

typedef struct list_type {
    const pl_type *type;
    int64_t input; /* the first that has it */
} list_type;

/* The union of the lists of consecutive inputs. */
typedef struct label_union {
    PL_LIST(label) labels;
    pl_buffer keys;
    pl_map codes;             /* by key */
    PL_LIST(list_type) types; /* of the lists that are not empty */
    list_type first;          /* the first list's; NULL if there is none */
    int64_t first_count, list_count, repeats_in;
} label_union;

typedef struct own_table {
    pl_label_table *table;
    int64_t *codes;
    int64_t input; /* the first that has it */
} own_table;

/* What a rank keeps for one pl_labels. */
typedef struct uniting {
    pl_labels *out;
    label_union own, all;
    PL_LIST(own_table) tables;
    pl_map by_codes; /* to a place in `tables` */
} uniting;

typedef struct uniter {
    pl_job *job;
    uniting *lists;
    int64_t count;

    /* The list that is being read. */
    uniting *list;
    int64_t input;
    PL_LIST(int64_t) codes;
    bool has_labels;
} uniter;

static pl_cursor key_of(const label_union *united, int64_t code) {
    pl_range key = united->labels.items[code].key;
    return (pl_cursor){.at = united->keys.items + key.start, .left = pl_length(key)};
}

/* The label with this key, which is added if it is new. That moves the others. NULL on failure. */
static label *enter(plait_context *context, label_union *united, const void *key, int64_t size) {
    int64_t code = pl_map_get(&united->codes, key, (size_t)size), start = united->keys.count;
    if (code != PL_NONE)
        return &united->labels.items[code];
    pl_put(context, &united->keys, key, size);
    bool added = pl_map_set(context, &united->codes, key, (size_t)size, united->labels.count) &&
                 PL_PUSH(context, &united->labels, (label){.key = {start, start + size}, .last_input = PL_NONE});
    return added && pl_ok(context) ? &united->labels.items[united->labels.count - 1] : NULL;
}

static void add_type(plait_context *context, label_union *united, list_type later) {
    PL_EACH(known, united->types)
        if (pl_type_equal(known->type, later.type))
            return;
    (void)PL_PUSH(context, &united->types, later);
}

/* Reading this rank's inputs. */

static label *enter_appearance(plait_context *context, label_union *united, pl_buffer *key, int64_t earlier) {
    int64_t size = key->count;
    pl_put_int(context, key, earlier);
    label *found = pl_ok(context) ? enter(context, united, key->items, key->count) : NULL;
    key->count = size;
    return found;
}

static void read_label(void *state, pl_buffer *key) {
    uniter *unite = state;
    plait_context *context = unite->job->context;
    label_union *own = &unite->list->own;
    if (unite->list->out->merges_repeats && pl_is_key_of_nan(key)) {
        (void)PL_PUSH(context, &unite->codes, PL_NONE);
        return;
    }
    unite->has_labels = true;
    label *found = enter_appearance(context, own, key, 0);
    bool repeats = found && found->last_input == unite->input;
    if (repeats && own->repeats_in == PL_NONE)
        own->repeats_in = unite->input;
    if (repeats && !unite->list->out->merges_repeats)
        found = enter_appearance(context, own, key, found->appearances++);
    if (!found)
        return;
    if (found->last_input != unite->input) {
        found->last_input = unite->input;
        found->appearances = 1;
        found->input_count += pl_has_start_of(unite->job, unite->input);
    }
    (void)PL_PUSH(context, &unite->codes, found - own->labels.items);
}

/* The table of the codes just read. NULL on failure. */
static const pl_label_table *keep_table(uniter *unite) {
    pl_job *job = unite->job;
    uniting *list = unite->list;
    const void *codes = unite->codes.count ? (const void *)unite->codes.items : "";
    int64_t size = unite->codes.count * (int64_t)sizeof(int64_t);
    int64_t known = pl_map_get(&list->by_codes, codes, (size_t)size);
    if (known != PL_NONE)
        return list->tables.items[known].table;
    pl_label_table table = {.count = unite->codes.count};
    own_table kept = {.table = pl_arena_copy(job->context, &job->arena, &table, sizeof table),
                      .codes = pl_arena_copy(job->context, &job->arena, codes, size),
                      .input = unite->input};
    pl_map_set(job->context, &list->by_codes, codes, (size_t)size, list->tables.count);
    return pl_ok(job->context) && PL_PUSH(job->context, &list->tables, kept) ? kept.table : NULL;
}

static void note_list(uniter *unite, const pl_type *type) {
    label_union *own = &unite->list->own;
    if (!own->first.type) {
        own->first = (list_type){type, unite->input};
        own->first_count = own->labels.count;
    }
    if (unite->has_labels)
        add_type(unite->job->context, own, (list_type){type, unite->input});
    own->list_count += pl_has_start_of(unite->job, unite->input);
}

static void read_list(uniter *unite) {
    pl_job *job = unite->job;
    pl_labels *out = unite->list->out;
    unite->codes.count = 0;
    unite->has_labels = false;
    const pl_type *type = pl_read_labels(job, &out->place, unite->input, read_label, unite);
    if (!type)
        return;
    note_list(unite, type);
    if (pl_ok(job->context))
        out->tables[unite->input - pl_own_inputs(job).start] = keep_table(unite);
}

static void read_own_inputs(uniter *unite) {
    pl_job *job = unite->job;
    pl_range inputs = pl_own_inputs(job);
    for (unite->input = inputs.start; unite->input < inputs.end && pl_ok(job->context); unite->input++) {
        pl_progress_again(job->context);
        for (unite->list = unite->lists; unite->list < unite->lists + unite->count && pl_ok(job->context);
             unite->list++)
            read_list(unite);
    }
}

/* Merging the ranks' unions. */

static void pack_type(plait_context *context, list_type type, pl_buffer *bytes) {
    pl_put_int(context, bytes, type.input);
    pl_type_pack(context, type.type, bytes);
}

static list_type unpack_type(pl_job *job, pl_cursor *bytes) {
    int64_t input = pl_take_int(bytes);
    return (list_type){pl_type_unpack(job->context, &job->arena, bytes), input};
}

static void pack_union(plait_context *context, const label_union *united, pl_buffer *bytes) {
    pl_put_int(context, bytes, united->first.type != NULL);
    if (!united->first.type)
        return;
    pack_type(context, united->first, bytes);
    pl_put_int(context, bytes, united->first_count);
    pl_put_int(context, bytes, united->list_count);
    pl_put_int(context, bytes, united->repeats_in);
    pl_put_int(context, bytes, united->types.count);
    PL_EACH(type, united->types)
        pack_type(context, *type, bytes);
    pl_put_int(context, bytes, united->labels.count);
    PL_EACH(each, united->labels) {
        pl_put_int(context, bytes, each->input_count);
        pl_put_int(context, bytes, pl_length(each->key));
        pl_put(context, bytes, united->keys.items + each->key.start, pl_length(each->key));
    }
}

static void absorb_labels(plait_context *context, label_union *united, pl_cursor *bytes) {
    for (int64_t left = pl_take_int(bytes); left > 0 && pl_ok(context); left--) {
        int64_t input_count = pl_take_int(bytes), size = pl_take_int(bytes);
        label *found = enter(context, united, pl_take(bytes, size), size);
        if (found)
            found->input_count += input_count;
    }
}

static void absorb_union(pl_job *job, label_union *united, pl_cursor *bytes) {
    if (!pl_take_int(bytes))
        return;
    list_type first = unpack_type(job, bytes);
    int64_t first_count = pl_take_int(bytes);
    if (!united->first.type) {
        united->first = first;
        united->first_count = first_count;
    }
    united->list_count += pl_take_int(bytes);
    int64_t repeats_in = pl_take_int(bytes);
    if (united->repeats_in == PL_NONE)
        united->repeats_in = repeats_in;
    for (int64_t left = pl_take_int(bytes); left > 0 && pl_ok(job->context); left--) {
        list_type type = unpack_type(job, bytes);
        if (type.type)
            add_type(job->context, united, type);
    }
    absorb_labels(job->context, united, bytes);
}

static void pack(void *state, pl_buffer *bytes) {
    const uniter *unite = state;
    for (int64_t at = 0; at < unite->count; at++)
        pack_union(unite->job->context, &unite->lists[at].own, bytes);
}

/* This only adds labels, so the rank's own keep their codes. */
static void absorb(void *state, pl_cursor *bytes) {
    uniter *unite = state;
    for (int64_t at = 0; at < unite->count && pl_ok(unite->job->context); at++)
        absorb_union(unite->job, &unite->lists[at].own, bytes);
}

/* Collective. */
static plait_status merge_unions(uniter *unite) {
    pl_buffer merged = {0};
    if (!pl_merge_and_broadcast(unite->job->context, unite, pack, absorb, &merged)) {
        pl_cursor bytes = {.at = merged.items, .left = merged.count};
        for (int64_t at = 0; at < unite->count && pl_ok(unite->job->context); at++)
            absorb_union(unite->job, &unite->lists[at].all, &bytes);
    }
    free(merged.items);
    return pl_agree(unite->job->context);
}

/* Handing out the result. */

/* Integers go with floats if the labels themselves fit. Enums count as numbers, so they must be of one type. */
static const pl_type *common_type(pl_job *job, const label_union *all) {
    if (all->types.count <= 1)
        return all->types.count ? all->types.items[0].type : all->first.type;
    const pl_type **types = pl_arena_allocate(job->context, &job->arena, all->types.count, sizeof(const pl_type *));
    if (!types)
        return NULL;
    bool any_text = false, any_float = false;
    for (int64_t at = 0; at < all->types.count; at++) {
        types[at] = all->types.items[at].type;
        any_text |= pl_type_is_text(types[at]);
        any_float |= types[at]->kind == PL_FLOAT;
        if (types[at]->kind == PL_ENUM)
            return NULL;
    }
    const pl_type *common = pl_type_unify(job->context, &job->arena, types, all->types.count);
    return common || any_text ? common : pl_type_native(any_float ? PLAIT_TYPE_FLOAT64 : PLAIT_TYPE_INT64);
}

static void refuse_types(pl_job *job, const uniting *list) {
    char here[PL_TYPE_TEXT_SIZE], there[PL_TYPE_TEXT_SIZE];
    const list_type *first = list->all.types.items, *last = first + list->all.types.count - 1, *odd = first;
    while (odd < last && pl_type_is_text(odd->type) == pl_type_is_text(first->type))
        odd++;
    pl_refuse(job, odd->input, &(pl_job_entry){.path = list->out->place.path},
              "no type holds both its labels, which are %s, and those of %s, which are %s",
              pl_type_describe(odd->type, here), job->inputs[first->input], pl_type_describe(first->type, there));
}

static void give_union(pl_job *job, const uniting *list) {
    const label_union *all = &list->all;
    pl_labels *out = list->out;
    out->count = all->labels.count;
    out->type = common_type(job, all);
    out->list_count = all->list_count;
    out->first_input = all->first.type ? all->first.input : PL_NONE;
    out->first_count = all->first_count;
    out->repeats_in = all->repeats_in;
    int64_t size = out->type ? out->type->size : 1;
    char *values = pl_arena_allocate(job->context, &job->arena, out->count, (size_t)size);
    int64_t *input_counts = pl_arena_allocate(job->context, &job->arena, out->count, sizeof *input_counts);
    for (int64_t code = 0; code < out->count && pl_ok(job->context); code++) {
        pl_cursor key = key_of(all, code);
        key.left -= (int64_t)sizeof(int64_t);
        input_counts[code] = all->labels.items[code].input_count;
        if (!out->type || !pl_label_from_key(job->context, &job->arena, key, out->type, values + code * size))
            refuse_types(job, list);
    }
    out->values = values;
    out->input_counts = input_counts;
}

static int64_t united_code(const uniting *list, int64_t own_code) {
    pl_cursor key = key_of(&list->own, own_code);
    return pl_map_get(&list->all.codes, key.at, (size_t)key.left);
}

/* Returns the first of this rank's inputs whose list is not the very first one, or INT64_MAX. */
static int64_t renumber_tables(const uniting *list) {
    int64_t differs_in = INT64_MAX;
    PL_EACH(own, list->tables) {
        for (int64_t at = 0; at < own->table->count; at++) {
            own->codes[at] = own->codes[at] == PL_NONE ? PL_NONE : united_code(list, own->codes[at]);
            if (own->codes[at] != at)
                own->table->codes = own->codes;
        }
        bool differs = own->table->codes || own->table->count != list->all.first_count;
        if (differs && own->input != list->all.first.input)
            differs_in = pl_min(differs_in, own->input);
    }
    return differs_in;
}

/* Collective. */
static void give_results(const uniter *unite, int64_t *differs_in) {
    pl_job *job = unite->job;
    for (int64_t at = 0; at < unite->count && pl_ok(job->context); at++) {
        give_union(job, &unite->lists[at]);
        differs_in[at] = renumber_tables(&unite->lists[at]);
    }
    if (!pl_agree(job->context) && !pl_allreduce(job->context, differs_in, unite->count, MPI_MIN))
        for (int64_t at = 0; at < unite->count; at++)
            unite->lists[at].out->differs_in = differs_in[at] == INT64_MAX ? PL_NONE : differs_in[at];
}

static void clear_union(label_union *united) {
    free(united->labels.items);
    free(united->keys.items);
    free(united->types.items);
    pl_map_clear(&united->codes);
}

plait_status pl_unite_labels(pl_job *job, pl_labels *lists, int64_t count) {
    plait_context *context = job->context;
    uniter unite = {.job = job, .lists = pl_allocate_zeroed(context, count, sizeof(uniting))};
    int64_t *differs_in = pl_allocate(context, count, sizeof *differs_in);
    for (; unite.lists && unite.count < count; unite.count++) {
        pl_labels *out = &lists[unite.count];
        out->tables = pl_arena_allocate(context, &job->arena, job->shares.count, sizeof(const pl_label_table *));
        unite.lists[unite.count] = (uniting){.out = out, .own.repeats_in = PL_NONE, .all.repeats_in = PL_NONE};
    }
    pl_match_int(context, count);
    read_own_inputs(&unite);
    if (!pl_agree(context) && count && !merge_unions(&unite))
        give_results(&unite, differs_in);
    for (int64_t at = 0; at < unite.count; at++) {
        clear_union(&unite.lists[at].own);
        clear_union(&unite.lists[at].all);
        free(unite.lists[at].tables.items);
        pl_map_clear(&unite.lists[at].by_codes);
    }
    free(unite.lists);
    free(unite.codes.items);
    free(differs_in);
    return pl_status(context);
}

const char *pl_label_text(const pl_labels *labels, int64_t code, char text[PL_TYPE_TEXT_SIZE]) {
    return pl_values_describe(labels->type, 1, (const char *)labels->values + code * labels->type->size, text);
}
