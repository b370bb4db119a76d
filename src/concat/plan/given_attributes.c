/* The attributes that the option `set_attributes` gives. */
#include "concat/plan/attributes.h"
#include "concat/steps.h"
#include "type/parse.h"
#include "type/scalars.h"

#include <inttypes.h>
#include <string.h>

/* One attribute of one object, while it is being set. */
typedef struct setting {
    pl_job *job;
    const pl_job_entry *entry;
    const pl_path_pattern *pattern;
    pl_attribute attribute;
    const char **texts; /* one for each value */
} setting;

static void refuse_value(const setting *set, const char *cause) {
    char type[PL_TYPE_TEXT_SIZE];
    const pl_merged_attribute *present = pl_entry_attribute(set->entry, set->attribute.name);
    int64_t input = present && present->input != PL_NONE ? present->input : set->entry->seen->first_input;
    pl_refuse(set->job, input, set->entry, "attribute '%s' is %s, and --set-attr '%s' %s", set->attribute.name,
              pl_type_describe(set->attribute.type, type), set->pattern->given, cause);
}

static char *without_padding(char *text) {
    text += strspn(text, " [");
    size_t length = strlen(text);
    while (length && strchr(" ]", text[length - 1]))
        text[--length] = '\0';
    return text;
}

/* A lone text is taken as it is. Else commas part the values, and brackets around them mean nothing. */
static bool split_values(setting *set) {
    pl_job *job = set->job;
    int64_t count = set->attribute.count, found = 0;
    char *rest = pl_arena_text(job->context, &job->arena, set->pattern->value);
    set->texts = pl_arena_allocate(job->context, &job->arena, count, sizeof *set->texts);
    if (!rest || !set->texts)
        return false;
    if (count == 1 && pl_type_is_text(set->attribute.type)) {
        set->texts[0] = rest;
        return true;
    }
    for (; rest; found++) {
        const char *text = without_padding(strsep(&rest, ","));
        if (found < count)
            set->texts[found] = text;
    }
    if (found != count)
        refuse_value(set, pl_job_text(job, "must give %" PRId64 " of them, not %" PRId64, count, found));
    return found == count;
}

static bool is_ascii(const char *text) {
    while (*text && !((unsigned char)*text & 0x80))
        text++;
    return !*text;
}

/* A string's width is only room, and grows as it does in a join. To netCDF it is the length of the text. */
static const pl_type *type_for_texts(const setting *set) {
    pl_job *job = set->job;
    pl_type type = *set->attribute.type;
    bool is_fixed = type.kind == PL_FIXED_STRING, is_characters = is_fixed && job->is_netcdf;
    int64_t terminator = type.padding == PL_NUL_TERMINATED && !is_characters;
    if (is_characters)
        type.size = 1;
    for (int64_t at = 0; at < set->attribute.count; at++) {
        type.utf8 |= !is_characters && !is_ascii(set->texts[at]);
        if (is_fixed && (int64_t)strlen(set->texts[at]) > type.size)
            type.size = (int64_t)strlen(set->texts[at]) + terminator;
    }
    return pl_arena_copy(job->context, &job->arena, &type, sizeof type);
}

static void store_text(const pl_type *type, const char *text, char *value) {
    if (type->kind == PL_STRING) {
        pl_store_text(text, value);
        return;
    }
    memset(value, type->padding == PL_SPACE_PADDED ? ' ' : 0, (size_t)type->size);
    memcpy(value, text, strnlen(text, (size_t)type->size));
}

static void parse_values(setting *set) {
    pl_job *job = set->job;
    pl_attribute *attribute = &set->attribute;
    bool is_text = pl_type_is_text(attribute->type);
    const pl_type *type = is_text ? type_for_texts(set) : attribute->type;
    char *values = type ? pl_arena_allocate(job->context, &job->arena, attribute->count, (size_t)type->size) : NULL;
    for (int64_t at = 0; values && at < attribute->count; at++) {
        if (is_text)
            store_text(type, set->texts[at], values + at * type->size);
        else if (!pl_parse_number(job->context, type, set->texts[at], values + at * type->size))
            refuse_value(set, pl_job_text(job, "gives '%s', which does not fit", set->texts[at]));
    }
    attribute->type = type;
    attribute->values = values;
}

/* netCDF's classic model has neither strings of variable length nor integers of 64 bits. */
static const pl_type *type_of_new(pl_job *job, const char *text) {
    static const pl_type CHARACTERS = {.kind = PL_FIXED_STRING, .size = 1};
    const pl_type *number = pl_type_of_typed_number(job->context, text), *narrow = pl_type_native(PLAIT_TYPE_INT32);
    if (!number)
        return job->is_netcdf ? &CHARACTERS : pl_type_native(PLAIT_TYPE_STRING);
    bool narrows = job->is_netcdf && number->kind == PL_INTEGER;
    return narrows && pl_parse_number(job->context, narrow, text, &(int32_t){0}) ? narrow : number;
}

/* Readers want it in its dataset's type. */
static bool marks_missing(const pl_job_entry *entry, const char *name) {
    return entry->kind == PL_DATASET && pl_type_is_numeric(entry->spec->type) &&
           (!strcmp(name, "_FillValue") || !strcmp(name, "missing_value"));
}

static void set_attribute(pl_job *job, pl_job_entry *entry, const pl_path_pattern *pattern) {
    const pl_merged_attribute *present = pl_entry_attribute(entry, pattern->name);
    setting set = {job, entry, pattern, .attribute = {pattern->name, .space = PL_SPACE_SCALAR, .count = 1}};
    if (present && present->value.count)
        set.attribute = present->value;
    else if (present)
        set.attribute.type = present->value.type;
    else
        set.attribute.type = marks_missing(entry, pattern->name) ? entry->spec->type : type_of_new(job, pattern->value);
    if (!pl_type_is_text(set.attribute.type) && !pl_type_is_numeric(set.attribute.type))
        refuse_value(&set, "can set only numbers and text");
    else if (split_values(&set))
        parse_values(&set);
    if (pl_ok(job->context))
        pl_entry_set_given_attribute(job->context, entry, &set.attribute);
}

static void apply_pattern(pl_job *job, const pl_path_pattern *pattern) {
    bool matches = false;
    PL_EACH(entry, job->entries) {
        if (entry->kind == PL_ABSENT || !pl_glob_names(pattern->glob, entry->path) || !pl_ok(job->context))
            continue;
        pl_job_entry *object = entry->kind >= PL_SOFT_LINK ? pl_job_dataset(job, entry->path) : entry;
        if (object)
            set_attribute(job, object, pattern);
        matches |= object != NULL;
    }
    if (!matches)
        pl_fail(job->context, PLAIT_ERROR_NOT_FOUND, "--set-attr '%s': the output has no group or dataset %s",
                pattern->given, pattern->glob);
    pl_job_explain(job, "the attribute '%s' of %s is set to '%s'", pattern->name, pattern->glob, pattern->value);
}

void pl_set_given_attributes(pl_job *job) {
    PL_EACH(pattern, job->rules.patterns)
        if (pattern->use == PL_SETS_ATTRIBUTE && pl_ok(job->context))
            apply_pattern(job, pattern);
}
