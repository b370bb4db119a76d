/* Asking the keepers where the next rounds' bytes lie, so that a rank learns of just the chunks that it is about to
 * read. */
#include "core/budget.h"
#include "table/read/round.h"

#include <string.h>

enum {
    NEAR_CHUNKS = 64 /* about what one node of a chunk index holds */
};

typedef struct listing {
    plait_context *context;
    PL_LIST(pl_chunk) chunks;
} listing;

typedef struct question {
    int64_t file, strip;
    pl_range rows, chunks; /* as in pl_load */
    int64_t rank, load;
} question;

static bool continues(const pl_strip *strip, const pl_section *section) {
    const pl_section *before = section - 1;
    bool in_place = pl_loads_in_place(strip, section);
    if (section->rows.start != before->rows.end || in_place != pl_loads_in_place(strip, before) ||
        pl_loads_results(strip, section) != pl_loads_results(strip, before))
        return false;
    return !in_place || section->position == before->position + pl_length(before->rows);
}

/* For sections of one round and one file. */
static void add_loads(pl_read_round *round, pl_range some) {
    plait_context *context = round->table->context;
    const pl_section *sections = round->routing->sections.items;
    int64_t most_bytes = pl_budget(context, PL_FOR_READ_SPAN);
    for (int64_t number = 0; number < round->strip_count && pl_ok(context); number++) {
        const pl_strip *strip = &round->strips[number];
        int64_t most_rows = most_bytes / strip->elements / pl_table_value_weight(strip->dataset->type);
        for (int64_t first = some.start, end = first; first < some.end; first = end) {
            do
                end++;
            while (end < some.end && continues(strip, &sections[end]) &&
                   sections[end].rows.end - sections[first].rows.start <= most_rows);
            pl_load load = {.strip = number, .sections = {first, end}, .chunks = {0, INT64_MAX}};
            load.rows.start = sections[first].rows.start - sections[first].file_start;
            load.rows.end = sections[end - 1].rows.end - sections[first].file_start;
            load.source = (pl_source){.path = strip->dataset->path, .input = sections[first].file};
            PL_PUSH(context, &round->located, load);
        }
    }
}

void pl_forget_loads(pl_read_round *round) {
    pl_arena_clear(&round->arena);
    pl_spool_destroy(round->chunk_lists);
    pl_spool_create(round->table->context, pl_budget(round->table->context, PL_FOR_CHUNK_LISTS), &round->chunk_lists);
    round->located.count = 0;
    round->loads = (pl_range){0};
}

static void make_loads(pl_read_round *round, pl_range all) {
    const pl_section *sections = round->routing->sections.items;
    for (int64_t first = all.start, end = first; first < all.end; first = end) {
        do
            end++;
        while (end < all.end && sections[end].buffered && sections[end].file == sections[first].file);
        add_loads(round, (pl_range){first, end});
    }
}

static void ask(pl_read_round *round) {
    plait_context *context = round->table->context;
    for (int64_t i = 0; i < round->located.count && pl_ok(context); i++) {
        const pl_load *load = &round->located.items[i];
        question asked = {load->source.input, load->strip, load->rows, load->chunks, context->rank, i};
        pl_put(context, &round->mail.outgoing, &asked, sizeof asked);
        pl_mail_address(context, &round->mail, pl_table_keeper(round->table, asked.file));
    }
}

static void note_chunk(void *state, const pl_chunk *chunk) {
    listing *found = state;
    PL_PUSH(found->context, &found->chunks, *chunk);
}

static void answer(pl_read_round *round, const question *asked, const pl_object *object, const pl_chunk *chunks,
                   int64_t count) {
    plait_table *table = round->table;
    plait_context *context = table->context;
    pl_buffer *bytes = &round->mail.outgoing;
    pl_put_int(context, bytes, asked->load);
    pl_spec_pack(context, object->spec, bytes);
    pl_put_text(context, bytes, pl_inputs_path(table->open_files.inputs, object->file));
    pl_put_int(context, bytes, pl_inputs_size(table->open_files.inputs, object->file));
    pl_put_int(context, bytes, object->rows);
    pl_put_int(context, bytes, object->header);
    pl_put_int(context, bytes, object->heap_base);
    pl_put_int(context, bytes, object->address);
    pl_put_int(context, bytes, count);
    pl_put(context, bytes, chunks, count * (int64_t)sizeof *chunks);
    pl_mail_address(context, &round->mail, (int)asked->rank);
}

static pl_range needed_chunks(const pl_spec *spec, pl_range rows, pl_range chunks) {
    int64_t height = spec->chunk[0], across = pl_spec_chunks_across(spec);
    return pl_overlap(chunks, (pl_range){rows.start / height * across, pl_divide_up(rows.end, height) * across});
}

/* Answers the first question and those that follow closely, with one visit to the chunk index. Returns how many. */
static int64_t answer_adjoining(pl_read_round *round, const question *asked, int64_t most, listing *found) {
    const pl_object *object = pl_table_object(round->table, round->strips[asked->strip].dataset, asked->file);
    const pl_spec *spec = object->spec;
    pl_source source = pl_source_of(object, NULL, asked->file);
    if (spec->layout != PL_CHUNKED || !pl_source_can_be_native(&source)) {
        answer(round, asked, object, NULL, 0);
        return 1;
    }
    int64_t count = 1, across = pl_spec_chunks_across(spec);
    while (count < most && asked[count].file == asked->file && asked[count].strip == asked->strip &&
           (asked[count].rows.start - asked[count - 1].rows.end) / spec->chunk[0] * across <= NEAR_CHUNKS)
        count++;
    found->chunks.count = 0;
    pl_h5_file *handle = pl_open_input(&round->table->open_files, asked->file);
    if (handle && PL_RESERVE(found->context, &found->chunks, 1))
        pl_h5_list_chunks(handle, object, (pl_range){asked->rows.start, asked[count - 1].rows.end}, note_chunk, found);
    const pl_chunk *chunks = found->chunks.items;
    for (int64_t i = 0; i < count && pl_ok(found->context); i++) {
        pl_range needed = needed_chunks(spec, asked[i].rows, asked[i].chunks);
        int64_t first = PL_SEARCH(at, 0, found->chunks.count, chunks[at].index >= needed.start);
        int64_t end = PL_SEARCH(at, first, found->chunks.count, chunks[at].index >= needed.end);
        answer(round, &asked[i], object, chunks + first, end - first);
    }
    return count;
}

static int compare_questions(const void *left, const void *right) {
    const question *a = left, *b = right;
    return PL_COMPARE({a->file, b->file}, {a->strip, b->strip}, {a->rows.start, b->rows.start});
}

static void answer_all(pl_read_round *round) {
    listing found = {.context = round->table->context};
    question *questions = (question *)round->mail.received.items;
    int64_t count = round->mail.received.count / (int64_t)sizeof *questions;
    if (count)
        qsort(questions, (size_t)count, sizeof *questions, compare_questions);
    for (int64_t i = 0; i < count && pl_ok(found.context);)
        i += answer_adjoining(round, &questions[i], count - i, &found);
    free(found.chunks.items);
}

/* The bytes lie in another file than the table's own where an external link leads there. */
static int64_t open_input(plait_table *table, int64_t file, const char *path, int64_t size) {
    int64_t input = strcmp(path, table->paths[file]) ? pl_inputs_add(table->open_files.inputs, path)
                                                     : pl_input_file(&table->open_files, file);
    if (input >= 0 && !table->open_files.updated && pl_inputs_size(table->open_files.inputs, input) != size)
        pl_fail(table->context, PLAIT_ERROR_IO, "%s has changed, or is not the same file on all ranks", path);
    return input;
}

static void take_answer(pl_read_round *round, pl_cursor *bytes) {
    plait_context *context = round->table->context;
    pl_load *load = &round->located.items[pl_take_int(bytes)];
    pl_source *source = &load->source;
    source->spec = pl_spec_unpack(context, &round->arena, bytes);
    if (!source->spec)
        return;
    const char *path = pl_take_text(bytes);
    source->file = open_input(round->table, source->input, path, pl_take_int(bytes));
    source->rows = pl_take_int(bytes);
    source->header = pl_take_int(bytes);
    source->heap_base = pl_take_int(bytes);
    int64_t address = pl_take_int(bytes);
    int64_t chunk_count = pl_take_int(bytes), size = chunk_count * (int64_t)sizeof(pl_chunk);
    if (pl_spool_append(round->chunk_lists, pl_take(bytes, size), size) || !pl_source_can_be_native(source))
        return;
    if (source->spec->layout != PL_CHUNKED) {
        pl_source_set_address(source, address);
        return;
    }
    pl_source_set_chunks(source, load->rows, round->chunk_lists, chunk_count);
    source->has_holes = chunk_count < pl_length(needed_chunks(source->spec, load->rows, load->chunks));
}

plait_status pl_locate_listed_loads(pl_read_round *round) {
    plait_context *context = round->table->context;
    pl_mail *mail = &round->mail;
    ask(round);
    if (pl_mail_send(context, mail))
        return pl_status(context);
    answer_all(round);
    if (pl_mail_send(context, mail))
        return pl_status(context);
    for (pl_cursor answers = pl_mail_cursor(mail); answers.left > 0 && pl_ok(context);)
        take_answer(round, &answers);
    return PLAIT_OK;
}

plait_status pl_locate_loads(pl_read_round *round, pl_range sections) {
    pl_forget_loads(round);
    make_loads(round, sections);
    return pl_locate_listed_loads(round);
}
