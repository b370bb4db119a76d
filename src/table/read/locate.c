/* Asking the keepers where the next rounds' bytes lie, so that a rank learns of just the chunks that it is about to
 * read. */
#include "core/budget.h"
#include "table/read/stage.h"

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
    pl_range rows; /* of the file */
    int64_t rank, load;
} question;

static bool continues(const pl_strip *strip, const pl_unit *unit) {
    const pl_unit *before = unit - 1;
    if (unit->rows.start != before->rows.end || pl_loads_in_place(strip, unit) != pl_loads_in_place(strip, before))
        return false;
    return !pl_loads_in_place(strip, unit) || unit->position == before->position + pl_length(before->rows);
}

/* For units of one round and one file. */
static void add_loads(pl_stage *stage, pl_range some) {
    plait_context *context = stage->table->context;
    const pl_unit *units = stage->routing->units.items;
    int64_t most_bytes = pl_min(PL_MIB, context->options.memory / 16);
    for (int64_t number = 0; number < stage->strip_count && pl_ok(context); number++) {
        const pl_strip *strip = &stage->strips[number];
        int64_t most_rows = most_bytes / strip->elements / strip->dataset->type->size;
        for (int64_t first = some.start, end = first; first < some.end; first = end) {
            do
                end++;
            while (end < some.end && continues(strip, &units[end]) &&
                   units[end].rows.end - units[first].rows.start <= most_rows);
            pl_load load = {.strip = number, .units = {first, end}};
            load.rows.start = units[first].rows.start - units[first].file_start;
            load.rows.end = units[end - 1].rows.end - units[first].file_start;
            load.source = (pl_source){.path = strip->dataset->path, .input = units[first].file};
            PL_PUSH(context, &stage->loads, load);
        }
    }
}

static void make_loads(pl_stage *stage, pl_range all) {
    const pl_unit *units = stage->routing->units.items;
    pl_arena_clear(&stage->arena);
    pl_spool_destroy(stage->chunk_lists);
    pl_spool_create(stage->table->context, pl_budget(stage->table->context, PL_FOR_CHUNK_LISTS), &stage->chunk_lists);
    stage->loads.count = 0;
    stage->round = (pl_range){0};
    for (int64_t first = all.start, end = first; first < all.end; first = end) {
        do
            end++;
        while (end < all.end && units[end].staged && units[end].file == units[first].file);
        add_loads(stage, (pl_range){first, end});
    }
}

static void ask(pl_stage *stage) {
    plait_context *context = stage->table->context;
    for (int64_t i = 0; i < stage->loads.count && pl_ok(context); i++) {
        const pl_load *load = &stage->loads.items[i];
        question asked = {load->source.input, load->strip, load->rows, context->rank, i};
        pl_put(context, &stage->mail.outgoing, &asked, sizeof asked);
        pl_mail_address(context, &stage->mail, pl_table_keeper(stage->table, asked.file));
    }
}

static void note_chunk(void *state, const pl_chunk *chunk) {
    listing *found = state;
    PL_PUSH(found->context, &found->chunks, *chunk);
}

static void answer(pl_stage *stage, const question *asked, const pl_object *object, const pl_chunk *chunks,
                   int64_t count) {
    plait_table *table = stage->table;
    plait_context *context = table->context;
    pl_buffer *bytes = &stage->mail.outgoing;
    pl_put_int(context, bytes, asked->load);
    pl_spec_pack(context, object->spec, bytes);
    pl_put_text(context, bytes, pl_inputs_path(table->inputs, object->file));
    pl_put_int(context, bytes, pl_inputs_size(table->inputs, object->file));
    pl_put_int(context, bytes, object->rows);
    pl_put_int(context, bytes, object->address);
    pl_put_int(context, bytes, count);
    pl_put(context, bytes, chunks, count * (int64_t)sizeof *chunks);
    pl_mail_address(context, &stage->mail, (int)asked->rank);
}

/* Answers the first question and those that follow closely, with one visit to the chunk index. Returns how many. */
static int64_t answer_adjoining(pl_stage *stage, const question *asked, int64_t most, listing *found) {
    const pl_object *object = pl_table_object(stage->table, stage->strips[asked->strip].dataset, asked->file);
    const pl_spec *spec = object->spec;
    if (spec->layout != PL_CHUNKED || !pl_spec_is_native(spec)) {
        answer(stage, asked, object, NULL, 0);
        return 1;
    }
    int64_t count = 1, across = pl_spec_chunks_across(spec);
    while (count < most && asked[count].file == asked->file && asked[count].strip == asked->strip &&
           (asked[count].rows.start - asked[count - 1].rows.end) / spec->chunk[0] * across <= NEAR_CHUNKS)
        count++;
    found->chunks.count = 0;
    pl_h5_file *handle = pl_open_input(&stage->table->open_files, asked->file);
    if (handle && PL_RESERVE(found->context, &found->chunks, 1))
        pl_h5_list_chunks(handle, object, (pl_range){asked->rows.start, asked[count - 1].rows.end}, note_chunk, found);
    const pl_chunk *chunks = found->chunks.items;
    for (int64_t i = 0, first = 0, end = 0; i < count && pl_ok(found->context); i++, first = end) {
        for (; end < found->chunks.count && chunks[end].index / across * spec->chunk[0] < asked[i].rows.end; end++)
            first += chunks[end].index / across * spec->chunk[0] < asked[i].rows.start;
        answer(stage, &asked[i], object, chunks + first, end - first);
    }
    return count;
}

static int compare_questions(const void *left, const void *right) {
    const question *a = left, *b = right;
    int64_t difference = a->file != b->file     ? a->file - b->file
                         : a->strip != b->strip ? a->strip - b->strip
                                                : a->rows.start - b->rows.start;
    return (difference > 0) - (difference < 0);
}

static void answer_all(pl_stage *stage) {
    listing found = {.context = stage->table->context};
    question *questions = (question *)stage->mail.received.items;
    int64_t count = stage->mail.received.count / (int64_t)sizeof *questions;
    if (count)
        qsort(questions, (size_t)count, sizeof *questions, compare_questions);
    for (int64_t i = 0; i < count && pl_ok(found.context);)
        i += answer_adjoining(stage, &questions[i], count - i, &found);
    free(found.chunks.items);
}

/* The bytes lie in another file than the table's own where an external link leads there. */
static int64_t open_input(plait_table *table, int64_t file, const char *path, int64_t size) {
    int64_t input =
        strcmp(path, table->files[file]) ? pl_inputs_add(table->inputs, path) : pl_input_file(&table->open_files, file);
    if (input >= 0 && !table->open_files.updated && pl_inputs_size(table->inputs, input) != size)
        pl_fail(table->context, PLAIT_ERROR_IO, "%s has changed, or is not the same file on all ranks", path);
    return input;
}

static void take_answer(pl_stage *stage, pl_cursor *bytes) {
    plait_context *context = stage->table->context;
    pl_load *load = &stage->loads.items[pl_take_int(bytes)];
    pl_source *source = &load->source;
    source->spec = pl_spec_unpack(context, &stage->arena, bytes);
    if (!source->spec)
        return;
    const char *path = pl_take_text(bytes);
    source->file = open_input(stage->table, source->input, path, pl_take_int(bytes));
    source->rows = pl_take_int(bytes);
    int64_t address = pl_take_int(bytes);
    int64_t chunk_count = pl_take_int(bytes), size = chunk_count * (int64_t)sizeof(pl_chunk);
    if (pl_spool_append(stage->chunk_lists, pl_take(bytes, size), size) || !pl_spec_is_native(source->spec))
        return;
    if (source->spec->layout == PL_CHUNKED)
        pl_source_set_chunks(source, load->rows, stage->chunk_lists, chunk_count);
    else
        pl_source_set_address(source, address);
}

plait_status pl_stage_locate(pl_stage *stage, pl_range units) {
    plait_context *context = stage->table->context;
    pl_mail *mail = &stage->mail;
    make_loads(stage, units);
    ask(stage);
    if (pl_mail_send(context, mail))
        return pl_status(context);
    answer_all(stage);
    if (pl_mail_send(context, mail))
        return pl_status(context);
    for (pl_cursor answers = pl_mail_cursor(mail); answers.left > 0 && pl_ok(context);)
        take_answer(stage, &answers);
    return PLAIT_OK;
}
