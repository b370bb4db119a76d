/* An NXdata or NXmonitor has a signal, and fields that label its axes. The group's attributes say which is which; in
 * older files the fields' own do. Each may be a link to a dataset elsewhere, which several groups then share. */
#include "concat/conventions/nexus.h"
#include "concat/plan/attributes.h"

#include <string.h>

static const char ERRORS[] = "_errors";

/* For each axis of a field, the signal's that it lies along. */
typedef struct span {
    int count; /* 0 if that is not known */
    int64_t axes[PL_MAX_RANK];
} span;

typedef struct name_list {
    int count;
    const char *items[PL_MAX_RANK];
} name_list;

typedef struct plot {
    pl_job *job;
    pl_job_entry *group, *signal;
} plot;

/* Old files give numbers as text too. 0 if there is none. */
static int64_t number_in(pl_job *job, const pl_job_entry *entry, const char *name) {
    const pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    const char *text = pl_entry_text(job->context, &job->arena, entry, name);
    const pl_integers *numbers = merged ? pl_attribute_integers(job->context, &job->arena, &merged->value) : NULL;
    if (text)
        return strtol(text, NULL, 10);
    return numbers && numbers->count == 1 ? numbers->items[0] : 0;
}

/* From an attribute that is a list of texts, or one text that has them all. */
static name_list names_in(pl_job *job, const pl_job_entry *entry, const char *attribute) {
    static const char SEPARATORS[] = ":, []'\"";
    const pl_merged_attribute *merged = pl_entry_attribute(entry, attribute);
    const pl_attribute *all = merged && merged->value.values ? &merged->value : NULL;
    name_list names = {0};
    for (int64_t at = 0; all && at < all->count && names.count < PL_MAX_RANK; at++) {
        pl_attribute one = {.type = all->type, .count = 1, .values = (const char *)all->values + at * all->type->size};
        const char *text = "";
        size_t length = 0;
        char *words = pl_attribute_text(&one, &text, &length) && length
                          ? pl_arena_copy(job->context, &job->arena, text, (int64_t)length)
                          : NULL;
        char *rest = NULL;
        if (!words)
            names.items[names.count++] = ".";
        for (char *word = words ? strtok_r(words, SEPARATORS, &rest) : NULL; word && names.count < PL_MAX_RANK;
             word = strtok_r(NULL, SEPARATORS, &rest))
            names.items[names.count++] = word;
    }
    return names;
}

/* -1 if the name has none. */
static int place_among(name_list names, const char *name) {
    for (int at = 0; at < names.count; at++)
        if (!strcmp(names.items[at], name))
            return at;
    return -1;
}

static name_list axes_of(const plot *of) {
    return names_in(of->job, pl_entry_attribute(of->group, "axes") ? of->group : of->signal, "axes");
}

static bool is_stacked(const pl_job_entry *entry) {
    return pl_action_of(entry)->adds_axis;
}

/* These two are as the inputs have them, before any stacking; the second in the first that has values. */
static int rank_of(const pl_job_entry *entry) {
    return pl_entry_rank(entry) - pl_action_of(entry)->adds_axis;
}

static int64_t length_of(const pl_job_entry *entry, int axis) {
    const pl_variant *first = entry->seen->variants.items;
    return entry->seen->variants.count ? pl_spec_length(first->spec, first->rows, axis + pl_action_of(entry)->adds_axis)
                                       : 0;
}

/* Best if it has a value for each index, and next if it has the edges between them. */
static int fit(const plot *of, const pl_job_entry *field, int64_t axis) {
    int64_t excess = length_of(field, 0) - length_of(of->signal, (int)axis);
    return excess == 0 ? 2 : excess == 1;
}

/* The standard counts `axis` from the last, and many writers from the first. */
static int64_t numbered_axis(const plot *of, const pl_job_entry *field) {
    int64_t number = number_in(of->job, field, "axis"), rank = rank_of(of->signal);
    if (number < 1 || number > rank)
        return -1;
    return fit(of, field, rank - number) >= fit(of, field, number - 1) ? rank - number : number - 1;
}

static const char *indices_name(const plot *of, const char *name) {
    return pl_job_text(of->job, "%s_indices", name);
}

static span span_by_indices(const plot *of, const char *name) {
    pl_job *job = of->job;
    const char *attribute = indices_name(of, name);
    const pl_merged_attribute *merged = pl_entry_attribute(of->group, attribute);
    const pl_integers *indices = merged ? pl_attribute_integers(job->context, &job->arena, &merged->value) : NULL;
    char *text = merged ? (char *)pl_entry_text(job->context, &job->arena, of->group, attribute) : NULL;
    span found = {0};
    for (; indices && found.count < indices->count; found.count++)
        found.axes[found.count] = indices->items[found.count];
    while (text && found.count < PL_MAX_RANK && (text = strpbrk(text, "0123456789")))
        found.axes[found.count++] = strtol(text, &text, 10);
    return found;
}

static bool lies_as_signal(const plot *of, const char *name) {
    return pl_nexus_field(of->job, of->group, name) == of->signal || !strcmp(name, ERRORS + 1) ||
           place_among(names_in(of->job, of->group, "auxiliary_signals"), name) >= 0;
}

/* A field's uncertainties lie as it does. */
static const char *described_name(const plot *of, const char *name) {
    int64_t stem = (int64_t)strlen(name) - (int64_t)strlen(ERRORS);
    const char *base = stem > 0 && !strcmp(name + stem, ERRORS) ? pl_job_text(of->job, "%.*s", (int)stem, name) : NULL;
    return base && pl_nexus_field(of->job, of->group, base) ? base : name;
}

static span span_of(const plot *of, const char *name) {
    span found = span_by_indices(of, name);
    if (lies_as_signal(of, name))
        for (found.count = 0; found.count < rank_of(of->signal); found.count++)
            found.axes[found.count] = found.count;
    if (found.count)
        return found;
    found.axes[0] = place_among(axes_of(of), name);
    if (found.axes[0] < 0)
        found.axes[0] = numbered_axis(of, pl_nexus_field(of->job, of->group, name));
    found.count = found.axes[0] >= 0;
    return found;
}

/* An output that is appended to counts the axis of its stack already. */
static span find_span(const plot *of, const char *name, const pl_job_entry *field) {
    span found = span_of(of, name);
    if (!found.count)
        found = span_of(of, described_name(of, name));
    int limit = of->signal->old_spec ? pl_entry_rank(of->signal) : rank_of(of->signal);
    for (int at = 0; at < found.count; at++)
        if (found.axes[at] < 0 || found.axes[at] >= limit)
            return (span){0};
    return found.count == rank_of(field) ? found : (span){0};
}

/* -1 if it is stacked or kept once. An append goes on along the one axis that can grow. */
static int joined_axis(const pl_job_entry *signal) {
    const pl_spec *old = signal->old_spec;
    if (!pl_has_joined_axis(signal) || pl_action_of(signal)->adds_axis)
        return -1;
    bool follows_old = old && signal->old_rows && !signal->has_given_axis && __builtin_popcount(old->unlimited) == 1;
    return follows_old ? __builtin_ctz(old->unlimited) : signal->axis;
}

static bool has_own_axis_pattern(const pl_job *job, const pl_job_entry *field) {
    const pl_path_pattern *pattern = pl_rules_axis(&job->rules, field->path);
    return pattern && !pattern->is_bare;
}

static void refuse_for_stack(const plot *of, const pl_job_entry *field, const char *cause) {
    if (of->job->input_count > 1)
        pl_refuse(
            of->job, field->seen->first_input, field,
            "%s; --stack %s gives each input's signal a row of its own, --sum adds them up, and --format plain joins "
            "it as plain data",
            cause, of->signal->path);
}

static void keep_once(const plot *of, pl_job_entry *field) {
    pl_job *job = of->job;
    field->rule = (pl_rule){.action = PL_ONCE, .reason = "on another axis of its NXdata than the joined one"};
    if (!is_stacked(of->signal))
        field->rule.advice = pl_job_text(job, "--stack for it and for %s keeps each input's", of->signal->path);
    pl_job_explain(job, "%s labels an axis of %s that is not joined, and is kept once", field->path, of->signal->path);
}

/* `deciders` has, for each dataset, the signal that has decided its rule. */
static void decide(const plot *of, pl_job_entry *field, span lies, pl_job_entry **deciders) {
    pl_job *job = of->job;
    pl_job_entry **decider = &deciders[field - job->entries.items];
    int along = joined_axis(of->signal), axis = -1;
    for (int at = 0; at < lies.count; at++)
        axis = lies.axes[at] == along ? at : axis;
    if (*decider) {
        if (axis != (field->rule.action == PL_ONCE ? -1 : field->axis))
            refuse_for_stack(axis < 0 ? &(plot){job, .signal = *decider} : of, field,
                             "is joined for one NXdata, and kept once for another");
        return;
    }
    if (field->rule.action != PL_JOIN || field->dimensions || has_own_axis_pattern(job, field))
        return;
    *decider = of->signal;
    field->axis = (int)pl_max(axis, 0);
    field->has_given_axis = axis > 0 || (axis == 0 && field->has_given_axis);
    if (axis < 0) {
        keep_once(of, field);
        return;
    }
    field->rule.reason = field->rule.reason ? field->rule.reason : "on the joined axis of its NXdata";
    if (field->seen->largest_size && length_of(field, axis) == length_of(of->signal, along) + 1)
        refuse_for_stack(of, field, "holds the edges of bins, which cannot be laid end to end");
}

/* Stacking. */

/* Whether the attribute is to be rewritten. An output that is appended to has it right. */
static bool needs_new_axis(const plot *of, const pl_job_entry *entry, const char *name) {
    const pl_merged_attribute *merged = pl_entry_attribute(entry, name);
    if (of->signal->old_spec)
        pl_keep_first_attribute(entry, name);
    return !of->signal->old_spec && !(merged && merged->is_given);
}

static void set_list(const plot *of, const char *name, plait_type type, int64_t count, const void *items) {
    pl_job *job = of->job;
    pl_attribute list = {name, pl_type_native(type), PL_SPACE_SIMPLE, .rank = 1, .count = count};
    list.shape = pl_arena_copy(job->context, &job->arena, &count, sizeof count);
    list.values = pl_arena_copy(job->context, &job->arena, items, count * list.type->size);
    if (list.shape && list.values)
        pl_entry_set_attribute(job->context, of->group, &list);
}

static void add_axis_to_indices(const plot *of, const char *name, const pl_job_entry *field, span lies) {
    const char *attribute = indices_name(of, name);
    bool is_needed = pl_entry_attribute(of->group, attribute) ||
                     (is_stacked(field) && !lies_as_signal(of, name) && described_name(of, name) == name);
    if (!is_needed || !needs_new_axis(of, of->group, attribute) || !lies.count)
        return;
    int64_t indices[PL_MAX_RANK + 1] = {0}, count = is_stacked(field);
    for (int at = 0; at < lies.count; at++)
        indices[count++] = lies.axes[at] + 1;
    set_list(of, attribute, PLAIT_TYPE_INT64, count, indices);
}

/* No field labels the new axis. */
static void add_axis_to_names(const plot *of) {
    pl_job *job = of->job;
    const char *names[PL_MAX_RANK + 1] = {"."}, *text = ".";
    name_list old = axes_of(of);
    for (int at = 0; at < old.count; at++) {
        names[at + 1] = old.items[at];
        text = pl_job_text(job, "%s:%s", text, old.items[at]);
    }
    if (old.count != rank_of(of->signal) && !of->signal->old_spec)
        return;
    if (pl_entry_attribute(of->group, "axes") && needs_new_axis(of, of->group, "axes"))
        set_list(of, "axes", PLAIT_TYPE_STRING, old.count + 1, (const void *)names);
    if (pl_entry_attribute(of->signal, "axes") && needs_new_axis(of, of->signal, "axes"))
        pl_settle_text(&job->catalog, of->signal, "axes", text);
}

static void follow_stack(const plot *of, const char *name, const pl_job_entry *field, span lies) {
    const char *base = described_name(of, name);
    const pl_job_entry *like = lies_as_signal(of, base) ? of->signal : pl_nexus_field(of->job, of->group, base);
    if (lies.count && field->rule.action == PL_JOIN && like && is_stacked(like))
        pl_refuse(of->job, field->seen->first_input, field, "has the shape of %s, so give --stack for it too",
                  like->path);
    add_axis_to_indices(of, name, field, lies);
}

/* The dataset that a member of an NXdata leads to, or NULL. */
static pl_job_entry *field_of(pl_job *job, const pl_job_entry *member) {
    if (member->kind == PL_ABSENT || member->kind == PL_GROUP || member->parent == PL_NONE)
        return NULL;
    const pl_job_entry *group = &job->entries.items[member->parent];
    bool is_member = pl_is_nexus_group(job, group, "NXdata") || pl_is_nexus_group(job, group, "NXmonitor");
    pl_job_entry *field = is_member ? pl_job_dataset(job, member->path) : NULL;
    return field && pl_entry_rank(field) ? field : NULL;
}

static bool is_signal(pl_job *job, const pl_job_entry *member, const pl_job_entry *field) {
    const char *name = pl_entry_text(job->context, &job->arena, &job->entries.items[member->parent], "signal");
    return name ? !strcmp(name, pl_last_name(member->path)) : number_in(job, field, "signal") == 1;
}

void pl_choose_nexus_axes(pl_job *job) {
    pl_job_entry **signals = (void *)pl_allocate_zeroed(job->context, 2 * job->entries.count, sizeof *signals);
    if (!signals)
        return;
    pl_job_entry **deciders = signals + job->entries.count;
    PL_EACH(member, job->entries) {
        pl_job_entry *field = field_of(job, member);
        if (field && !signals[member->parent] && is_signal(job, member, field))
            signals[member->parent] = field;
    }
    PL_EACH(member, job->entries) {
        pl_job_entry *field = field_of(job, member);
        if (!field || !signals[member->parent])
            continue;
        plot of = {job, &job->entries.items[member->parent], signals[member->parent]};
        span lies = find_span(&of, pl_last_name(member->path), field);
        if (is_stacked(of.signal))
            follow_stack(&of, pl_last_name(member->path), field, lies);
        if (lies.count && !is_stacked(field))
            decide(&of, field, lies, deciders);
    }
    PL_EACH(group, job->entries) {
        pl_job_entry *signal = signals[group - job->entries.items];
        if (signal && is_stacked(signal))
            add_axis_to_names(&(plot){job, group, signal});
    }
    free((void *)signals);
}
