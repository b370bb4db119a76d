/* Runs a script of table and SONATA calls, and records each rank's results for Python to judge; see read_script.py. */
#include <plait/sonata.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum {
    WORD_SIZE = 1024,
    MOST_ITEMS = 256,
    UNWRITTEN = 0xA5
};

static FILE *script, *results;
static int rank;
static plait_context *context;
static plait_table *table;
static plait_population *population;
static plait_selection *selection, *earlier_selection;
static plait_statistics before;
static char names[MOST_ITEMS][WORD_SIZE];

static void *need(void *pointer) {
    if (!pointer) {
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
    return pointer;
}

static char *word(char text[WORD_SIZE]) {
    return need(fscanf(script, "%1023s", text) == 1 ? text : NULL);
}

static int64_t number(void) {
    char text[WORD_SIZE];
    return strtoll(word(text), NULL, 10);
}

static void record(const void *bytes, int64_t size) {
    (void)fwrite(&size, sizeof size, 1, results);
    if (size)
        (void)fwrite(bytes, 1, (size_t)size, results);
}

/* Starts a step's results, which `parts` more records complete unless it has failed. */
static bool report(plait_status status, int64_t parts) {
    plait_statistics now = {.size = sizeof now};
    plait_context_statistics(context, &now);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    int64_t head[] = {status ? 0 : parts,
                      status,
                      now.reads - before.reads,
                      now.bytes_read - before.bytes_read,
                      now.bytes_sent - before.bytes_sent,
                      now.collectives - before.collectives,
                      usage.ru_maxrss * 1024};
    before = now;
    record(head, sizeof head);
    record(plait_context_error(context), (int64_t)strlen(plait_context_error(context)));
    return !status;
}

/* Each as its count and its items. */
static void record_sequences(const plait_sequence *sequences, int64_t count, int64_t item_size) {
    int64_t total = 0;
    for (int64_t i = 0; i < count; i++)
        total += (int64_t)sizeof count + sequences[i].count * item_size;
    (void)fwrite(&total, sizeof total, 1, results);
    for (int64_t i = 0; i < count; i++) {
        (void)fwrite(&sequences[i].count, sizeof count, 1, results);
        if (sequences[i].count)
            (void)fwrite(sequences[i].items, (size_t)item_size, (size_t)sequences[i].count, results);
    }
}

static int64_t item_size_of(const plait_table_request *request) {
    plait_dataset_info info = {.size = sizeof info};
    if (request->type != PLAIT_TYPE_SEQUENCE)
        return (int64_t)plait_type_size((plait_type)(request->type - PLAIT_TYPE_SEQUENCE));
    return plait_table_describe(table, request->path, &info) ? 0 : info.item_size;
}

static void record_values(const void *values, int64_t size, plait_type type) {
    if (type != PLAIT_TYPE_STRING) {
        record(values, size);
        return;
    }
    const char *const *texts = values;
    int64_t count = size / (int64_t)sizeof *texts, total = 0;
    for (int64_t i = 0; i < count; i++)
        total += (int64_t)strlen(texts[i]) + 1;
    (void)fwrite(&total, sizeof total, 1, results);
    for (int64_t i = 0; i < count; i++)
        (void)fwrite(texts[i], 1, strlen(texts[i]) + 1, results);
}

static void *room(int64_t size) {
    return size ? memset(need(malloc((size_t)size)), UNWRITTEN, (size_t)size) : NULL;
}

static void close_table(void) {
    plait_population_destroy(population);
    plait_table_destroy(table);
    population = NULL;
    table = NULL;
}

static void close_context(void) {
    close_table();
    plait_selection_destroy(selection);
    plait_selection_destroy(earlier_selection);
    plait_context_destroy(context);
    selection = earlier_selection = NULL;
}

static void do_context(void) {
    close_context();
    plait_options options = {.size = sizeof options};
    options.memory = number();
    options.threads = (int)number();
    before = (plait_statistics){0};
    report(plait_context_create(number() ? MPI_COMM_SELF : MPI_COMM_WORLD, &options, &context), 0);
}

static void do_open(void) {
    const char *paths[MOST_ITEMS];
    int64_t count = number();
    for (int64_t i = 0; i < count; i++)
        paths[i] = word(names[i]);
    close_table();
    report(plait_table_open(context, count, paths, &table), 0);
}

static void push_selection(plait_selection *next) {
    plait_selection_destroy(earlier_selection);
    earlier_selection = selection;
    selection = next;
}

static void do_select(void) {
    int64_t count = number(), *ranges = room(2 * count * (int64_t)sizeof *ranges);
    for (int64_t i = 0; i < 2 * count; i++)
        ranges[i] = number();
    plait_selection *made = NULL;
    report(plait_selection_create(context, count, ranges, &made), 0);
    push_selection(made);
    free(ranges);
}

static void do_read(void) {
    plait_table_request requests[MOST_ITEMS];
    int64_t count = number(), sizes[MOST_ITEMS];
    for (int64_t i = 0; i < count; i++) {
        requests[i] = (plait_table_request){.size = sizeof *requests, .path = word(names[i])};
        requests[i].type = (plait_type)number();
        requests[i].first_column = number();
        requests[i].column_count = number();
        sizes[i] = number() * plait_selection_row_count(selection);
        requests[i].values = room(sizes[i]);
    }
    bool done = report(plait_table_read_many(table, selection, count, requests), count);
    for (int64_t i = 0; i < count; i++) {
        if (done && requests[i].type >= PLAIT_TYPE_SEQUENCE)
            record_sequences(requests[i].values, sizes[i] / (int64_t)sizeof(plait_sequence),
                             item_size_of(&requests[i]));
        else if (done)
            record_values(requests[i].values, sizes[i], requests[i].type);
        free(requests[i].values);
    }
}

static void do_describe(void) {
    plait_dataset_info info = {.size = sizeof info};
    if (!report(plait_table_describe(table, word(names[0]), &info), 2))
        return;
    record(info.shape, info.rank * (int64_t)sizeof *info.shape);
    record(info.type_name, (int64_t)strlen(info.type_name));
}

static void do_list(void) {
    const plait_table_entry *entries = NULL;
    int64_t count = 0;
    const char *group = word(names[0]);
    plait_status status = plait_table_list(table, group, (int)number(), &count, &entries);
    report(status, count);
    for (int64_t i = 0; i < count; i++)
        record(entries[i].path, (int64_t)strlen(entries[i].path));
}

static void do_attribute(void) {
    const char *path = word(names[0]), *name = word(names[1]);
    plait_type type = (plait_type)number();
    const void *values = NULL;
    int64_t count = 0;
    if (report(plait_table_read_attribute(table, path, name, type, &count, &values), 1))
        record_values(values, count * (int64_t)plait_type_size(type), type);
}

static void do_population(void) {
    plait_population_kind kind = (plait_population_kind)number();
    plait_population_destroy(population);
    if (!report(plait_population_open(table, kind, word(names[0]), &population), 3))
        return;
    plait_population_info info = {.size = sizeof info};
    plait_population_describe(population, &info);
    record(&info.rows, sizeof info.rows);
    record_values(info.properties, info.property_count * (int64_t)sizeof(char *), PLAIT_TYPE_STRING);
    record(info.source, info.source ? (int64_t)strlen(info.source) : 0);
}

static void do_edges(void) {
    const char *way = word(names[0]);
    plait_selection *edges = NULL;
    plait_status status = PLAIT_OK;
    if (!strcmp(way, "connecting"))
        status = plait_population_connecting(population, earlier_selection, selection, &edges);
    else
        status = (strcmp(way, "afferent") ? plait_population_efferent : plait_population_afferent)(population,
                                                                                                   selection, &edges);
    if (report(status, 1))
        record(plait_selection_ranges(edges), 2 * plait_selection_range_count(edges) * (int64_t)sizeof(int64_t));
    push_selection(edges);
}

static void do_properties(void) {
    plait_population_request requests[MOST_ITEMS];
    int64_t count = number(), sizes[MOST_ITEMS], rows = plait_selection_row_count(selection);
    for (int64_t i = 0; i < count; i++) {
        requests[i] = (plait_population_request){.size = sizeof *requests, .name = word(names[i])};
        requests[i].type = (plait_type)number();
        sizes[i] = number() * rows;
        requests[i].values = room(sizes[i]);
        requests[i].present = room(number() * rows);
    }
    bool done = report(plait_population_read(population, selection, count, requests), 2 * count);
    for (int64_t i = 0; i < count; i++) {
        if (done) {
            record_values(requests[i].values, sizes[i], requests[i].type);
            record(requests[i].present, requests[i].present ? rows : 0);
        }
        free(requests[i].values);
        free(requests[i].present);
    }
}

static void do_labels(void) {
    const char *name = word(names[0]), *const *labels = NULL;
    int64_t count = 0;
    if (report(plait_population_read_labels(population, name, number(), &count, &labels), 1))
        record_values(labels, count * (int64_t)sizeof *labels, PLAIT_TYPE_STRING);
}

static const struct {
    const char *name;
    void (*run)(void);
} steps[] = {{"context", do_context},     {"open", do_open},
             {"select", do_select},       {"read", do_read},
             {"describe", do_describe},   {"list", do_list},
             {"attribute", do_attribute}, {"population", do_population},
             {"edges", do_edges},         {"properties", do_properties},
             {"labels", do_labels}};

int main(void) {
    int provided = 0;
    char text[WORD_SIZE];
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    (void)snprintf(text, sizeof text, "script.%d", rank);
    script = need(fopen(text, "r"));
    (void)snprintf(text, sizeof text, "results.%d", rank);
    results = need(fopen(text, "w"));
    while (fscanf(script, "%1023s", text) == 1)
        for (size_t i = 0; i < sizeof steps / sizeof *steps; i++)
            if (!strcmp(text, steps[i].name))
                steps[i].run();
    close_context();
    int failed = fclose(script) | fclose(results);
    MPI_Finalize();
    return failed != 0;
}
