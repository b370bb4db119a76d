/* Naming the group of each input under --nest: after its file, without the ending. Files that would share a name take
 * those of their folders too, as few as tell them apart: a/out.h5 and b/out.h5 become a_out and b_out. */
#include "concat/plan/carrying.h"

#include <string.h>

typedef struct group_name {
    const char *text;
    const char *file, *start; /* the input's path as given, and where the part begins that the text is made of */
} group_name;

static group_name name_of_file(pl_job *job, const char *file) {
    const char *start = pl_last_name(file), *ending = strrchr(start + strspn(start, "."), '.');
    int64_t length = ending ? ending - start : (int64_t)strlen(start);
    return (group_name){pl_arena_copy(job->context, &job->arena, start, length), file, start};
}

/* False if its path has no further folder with a name. */
static bool add_folder(pl_job *job, group_name *name) {
    while (name->start > name->file) {
        const char *end = --name->start;
        while (name->start > name->file && name->start[-1] != '/')
            name->start--;
        if (name->start + strspn(name->start, ".") == end)
            continue;
        name->text =
            pl_arena_format(job->context, &job->arena, "%.*s_%s", (int)(end - name->start), name->start, name->text);
        return true;
    }
    return false;
}

/* Lengthens the names that several have. Returns whether any has changed, and refuses if none of them can. */
static bool lengthen_shared(pl_job *job, group_name *names, pl_range inputs) {
    pl_map last_with = {0}, shared = {0};
    int64_t pair[] = {PL_NONE, PL_NONE};
    for (int64_t input = inputs.start; input < inputs.end; input++) {
        const char *text = names[input].text;
        int64_t earlier = pl_map_get(&last_with, text, strlen(text));
        pl_map_set(job->context, earlier == PL_NONE ? &last_with : &shared, text, strlen(text), input);
        if (earlier != PL_NONE) {
            pair[0] = earlier;
            pair[1] = input;
        }
    }
    bool changed = false;
    for (int64_t input = inputs.start; input < inputs.end && pl_ok(job->context); input++)
        if (pl_map_get(&shared, names[input].text, strlen(names[input].text)) != PL_NONE)
            changed |= add_folder(job, &names[input]);
    if (shared.count && !changed)
        pl_fail(job->context, PLAIT_ERROR_DATA, "%s: --nest would give it the same group as %s; rename one of them",
                job->inputs[pair[1]], job->inputs[pair[0]]);
    pl_map_clear(&last_with);
    pl_map_clear(&shared);
    return changed;
}

static bool has_group(pl_job *job, pl_h5_file *output, const char *name) {
    pl_object found;
    const char *path = name ? pl_child_path(job->context, &job->arena, "/", name, "") : NULL;
    return path && !pl_h5_find(output, path, &found) && found.kind == PL_GROUP;
}

/* An append tells apart only its own inputs, and so may have used fewer folders. Takes the most that the output has. */
static void shorten_as_in_output(pl_job *job, group_name *names) {
    pl_open_files alone = pl_output_alone(job);
    pl_h5_file *output = pl_open_input(&alone, 0);
    if (output)
        pl_h5_confine(output);
    for (int64_t input = 0; output && input < job->input_count && pl_ok(job->context); input++) {
        group_name longest = names[input], shorter = name_of_file(job, longest.file);
        if (shorter.start == longest.start || has_group(job, output, longest.text))
            continue;
        do {
            if (has_group(job, output, shorter.text))
                names[input] = shorter;
        } while (add_folder(job, &shorter) && shorter.start > longest.start);
    }
    pl_close_inputs(&alone);
}

void pl_nest_inputs(pl_job *job) {
    plait_context *context = job->context;
    pl_range inputs = {pl_is_appended_to(job, 0), job->input_count};
    group_name *names = job->options.nest ? pl_allocate_zeroed(context, inputs.end, sizeof *names) : NULL;
    if (!names)
        return;
    for (int64_t input = inputs.start; input < inputs.end; input++)
        names[input] = name_of_file(job, job->inputs[input]);
    while (pl_ok(context) && lengthen_shared(job, names, inputs))
        ;
    if (job->verifying && !inputs.start && pl_ok(context))
        shorten_as_in_output(job, names);
    for (int64_t input = 0; input < inputs.end && pl_ok(context); input++) {
        const char *group =
            input < inputs.start ? "/" : pl_child_path(context, &job->arena, "/", names[input].text, "");
        pl_set_rename(job, (pl_rename){input, "/", group, .kind = PL_NESTED});
    }
    pl_index_renames(job);
    free(names);
}
