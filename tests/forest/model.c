/* Seeded forests against a serial model. Every rank draws the whole job, and compares all of its own memory. */
#include "mpi_test.h"

#include <math.h>
#include <plait/forest.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    MOST_RANKS = 8
};

/* One rank's share. Its roots and its leaves lie in one block of `entries` items, from these offsets on. */
typedef struct share {
    int64_t root_count, leaf_count, root_offset, leaf_offset, entries;
    int *owners; /* these three go by position */
    int64_t *indices, *positions;
    char *before, *expected, *values;
} share;

typedef struct job {
    plait_context *context;
    int rank, size;
    uint64_t seed;
    share shares[MOST_RANKS];
    plait_forest *forest;
    /* The call under way. */
    bool reduces;
    plait_reduction reduction;
    plait_type type;
    int64_t width, item_size;
} job;

static int64_t draw(job *work, int64_t bound) {
    return test_random(&work->seed, bound);
}

/* Leaves come in runs, which may be single ones, and may leave gaps. */
static void draw_leaves(job *work, share *own, int64_t wanted) {
    int64_t longest = (int64_t[]){1, 3, 40, wanted + 1}[draw(work, 4)], gap = 3 * draw(work, 2), position = 0;
    own->owners = calloc(wanted + 1, sizeof(int));
    own->indices = calloc(wanted + 1, sizeof(int64_t));
    own->positions = calloc(wanted + 1, sizeof(int64_t));
    for (int64_t tries = 0; tries < 2 * wanted && own->leaf_count < wanted; tries++) {
        int owner = (int)draw(work, work->size);
        int64_t roots = work->shares[owner].root_count, index = draw(work, roots + 1), left = 1 + draw(work, longest);
        for (position += draw(work, gap + 1); left-- && index < roots && own->leaf_count < wanted; own->leaf_count++) {
            own->owners[own->leaf_count] = owner;
            own->indices[own->leaf_count] = index++;
            own->positions[own->leaf_count] = position++;
        }
    }
    int64_t apart[][2] = {{0, own->root_count}, {position, 0}, {0, 0}, {0, 0}, {0, 1}, {2, 0}}, choice = draw(work, 6);
    own->root_offset = apart[choice][0];
    own->leaf_offset = apart[choice][1];
    own->entries = own->root_count + position + 2;
    if (choice == 2) /* one array, with the leaves after the roots */
        for (int64_t at = 0; at < own->leaf_count; at++)
            own->positions[at] += own->root_count;
}

/* Hands the leaves over in another order. Those without gaps may go without positions. */
static void create(job *work) {
    const share *own = &work->shares[work->rank];
    int64_t count = own->leaf_count, turn = draw(work, 3);
    bool listed = turn || (count && own->positions[count - 1] != count - 1);
    int *owners = calloc(count + 1, sizeof *owners);
    int64_t *indices = calloc(count + 1, sizeof *indices), *positions = calloc(count + 1, sizeof *positions);
    for (int64_t at = 0; at < count; at++) {
        int64_t from = turn == 2 ? (at * 1000003 + 5) % count : at;
        owners[at] = own->owners[from];
        indices[at] = own->indices[from];
        positions[at] = own->positions[from];
    }
    assert_ok(plait_forest_create(work->context, own->root_count, count, owners, indices, listed ? positions : NULL,
                                  &work->forest));
    free(owners);
    free(indices);
    free(positions);
}

static job draw_job(plait_context *context, uint64_t seed, int64_t most) {
    bool is_local = context != test_context;
    job work = {.context = context, .rank = is_local ? 0 : test_rank, .size = is_local ? 1 : test_size, .seed = seed};
    for (int rank = 0; rank < work.size; rank++)
        work.shares[rank].root_count = draw(&work, 5) ? 1 + draw(&work, draw(&work, 4) ? most : 3) : 0;
    for (int rank = 0; rank < work.size; rank++)
        draw_leaves(&work, &work.shares[rank], draw(&work, 5) ? draw(&work, most) : 0);
    create(&work);
    plait_plan_options options = {.size = sizeof options, .check = !draw(&work, 4)};
    options.message_limit = draw(&work, 3) ? 0 : 8 + draw(&work, most);
    assert_ok(plait_forest_configure(work.forest, &options));
    return work;
}

static void end_job(job *work) {
    plait_forest_destroy(work->forest);
    for (int rank = 0; rank < work->size; rank++) {
        free(work->shares[rank].owners);
        free(work->shares[rank].indices);
        free(work->shares[rank].positions);
    }
}

/* A complex number counts as two values. Halves and long doubles are left to the tests of Python, with numpy. */
static plait_type value_type(plait_type type) {
    return type == PLAIT_TYPE_COMPLEX128  ? PLAIT_TYPE_FLOAT64
           : type == PLAIT_TYPE_COMPLEX64 ? PLAIT_TYPE_FLOAT32
                                          : type;
}

/* Floats differ so much in size that their sum depends on its order. Integers overflow. */
static void draw_values(job *work, char *values, int64_t size) {
    plait_type type = value_type(work->type);
    for (int64_t at = 0; at < size / (int64_t)plait_type_size(type); at++) {
        int64_t bits = draw(work, INT64_MAX);
        double number = bits % 1001 ? (double)(bits % 2003 - 1001) / 7 * (double)(1 << (bits >> 20) % 30) : NAN;
        if (type == PLAIT_TYPE_FLOAT64)
            ((double *)values)[at] = number;
        else if (type == PLAIT_TYPE_FLOAT32)
            ((float *)values)[at] = (float)number;
        else if (type == PLAIT_TYPE_BOOL)
            values[at] = (char)(bits % 2);
        else
            memcpy(values + at * plait_type_size(type), &(uint64_t){(uint64_t)bits * 2654435761U},
                   plait_type_size(type));
    }
}

#define COMBINE(code, Type, sum)                                                                                       \
    case code:                                                                                                         \
        for (int64_t at = 0; at < work->item_size / (int64_t)sizeof(Type); at++) {                                     \
            Type root = ((Type *)roots)[at], leaf = ((const Type *)leaves)[at];                                        \
            bool wins = work->reduction == PLAIT_REDUCTION_MIN ? leaf < root : leaf > root;                            \
            if (work->reduction == PLAIT_REDUCTION_SUM)                                                                \
                ((Type *)roots)[at] = (Type)(sum);                                                                     \
            else if (wins || isnan((double)leaf))                                                                      \
                ((Type *)roots)[at] = leaf;                                                                            \
        }                                                                                                              \
        break

static void combine(const job *work, void *roots, const void *leaves) {
    switch (work->reduction == PLAIT_REDUCTION_REPLACE ? PLAIT_TYPE_STORED : value_type(work->type)) {
        COMBINE(PLAIT_TYPE_INT8, int8_t, root + leaf);
        COMBINE(PLAIT_TYPE_INT16, int16_t, root + leaf);
        COMBINE(PLAIT_TYPE_INT32, int32_t, (int64_t)root + leaf);
        COMBINE(PLAIT_TYPE_INT64, int64_t, (uint64_t)root + (uint64_t)leaf);
        COMBINE(PLAIT_TYPE_UINT8, uint8_t, root + leaf);
        COMBINE(PLAIT_TYPE_UINT16, uint16_t, root + leaf);
        COMBINE(PLAIT_TYPE_UINT32, uint32_t, root + leaf);
        COMBINE(PLAIT_TYPE_UINT64, uint64_t, root + leaf);
        COMBINE(PLAIT_TYPE_FLOAT32, float, root + leaf);
        COMBINE(PLAIT_TYPE_FLOAT64, double, root + leaf);
        COMBINE(PLAIT_TYPE_BOOL, bool, root || leaf);
    default:
        memcpy(roots, leaves, work->item_size);
    }
}

static void model(job *work) {
    for (share *own = work->shares; own < work->shares + work->size; own++)
        for (int64_t at = 0; at < own->leaf_count; at++) {
            share *owner = &work->shares[own->owners[at]];
            int64_t root = (owner->root_offset + own->indices[at]) * work->item_size;
            int64_t leaf = (own->leaf_offset + own->positions[at]) * work->item_size;
            if (work->reduces)
                combine(work, owner->expected + root, own->before + leaf);
            else
                memcpy(own->expected + leaf, owner->before + root, work->item_size);
        }
}

static char *copy_of(const char *bytes, int64_t size) {
    return memcpy(malloc(size + 1), bytes, size);
}

static void draw_call(job *work) {
    static const plait_type types[] = {
        PLAIT_TYPE_INT8,   PLAIT_TYPE_INT16,     PLAIT_TYPE_INT32,     PLAIT_TYPE_INT64,   PLAIT_TYPE_UINT8,
        PLAIT_TYPE_UINT16, PLAIT_TYPE_UINT32,    PLAIT_TYPE_UINT64,    PLAIT_TYPE_FLOAT32, PLAIT_TYPE_FLOAT64,
        PLAIT_TYPE_BOOL,   PLAIT_TYPE_COMPLEX64, PLAIT_TYPE_COMPLEX128};
    work->reduces = draw(work, 3);
    work->type = types[draw(work, sizeof types / sizeof *types)];
    work->reduction = (plait_reduction)(value_type(work->type) == work->type ? draw(work, 4) : 3 * draw(work, 2));
    work->width = draw(work, 3) ? draw(work, 10) : 1;
    work->item_size = work->width * (int64_t)plait_type_size(work->type);
    for (share *own = work->shares; own < work->shares + work->size; own++) {
        int64_t size = own->entries * work->item_size;
        own->before = malloc(size + 1);
        draw_values(work, own->before, size);
        own->expected = copy_of(own->before, size);
        own->values = copy_of(own->before, size);
    }
    model(work);
}

static void call(job *work, bool waits) {
    const share *own = &work->shares[work->rank];
    char *roots = own->root_count ? own->values + own->root_offset * work->item_size : NULL;
    char *leaves = own->leaf_count ? own->values + own->leaf_offset * work->item_size : NULL;
    if (work->reduces)
        assert_ok((waits ? plait_forest_reduce : plait_forest_reduce_begin)(work->forest, work->reduction, work->type,
                                                                            work->width, leaves, roots));
    else
        assert_ok((waits ? plait_forest_broadcast : plait_forest_broadcast_begin)(work->forest, work->item_size, roots,
                                                                                  leaves));
}

static void compare(job *work) {
    const share *own = &work->shares[work->rank];
    assert_true(memcmp(own->values, own->expected, own->entries * work->item_size) == 0);
    for (int rank = 0; rank < work->size; rank++) {
        free(work->shares[rank].before);
        free(work->shares[rank].expected);
        free(work->shares[rank].values);
    }
}

static void run_jobs(plait_context *context, int jobs, int calls, int64_t most) {
    for (int seed = 0; seed < jobs; seed++) {
        job work = draw_job(context, seed + 1000 * most, most);
        for (int round = 0; round < calls; round++) {
            draw_call(&work);
            call(&work, true);
            compare(&work);
        }
        end_job(&work);
    }
}

static void small_forests(void **state) {
    (void)state;
    run_jobs(test_context, 30, 6, 6);
    run_jobs(test_context, 60, 10, 200);
}

static void forests_larger_than_the_scratch_memory(void **state) {
    (void)state;
    plait_context *shared = test_context;
    assert_ok(plait_context_create(MPI_COMM_WORLD, &(plait_options){.size = sizeof(plait_options), .memory = 1 << 20},
                                   &test_context));
    run_jobs(test_context, 5, 4, 30000);
    plait_context_destroy(test_context);
    test_context = shared;
}

static void a_local_context(void **state) {
    (void)state;
    plait_context *context = NULL;
    assert_ok(plait_context_create_local(NULL, &context));
    run_jobs(context, 10, 6, 100);
    plait_context_destroy(context);
}

static void several_forests_at_once(void **state) {
    (void)state;
    for (int seed = 0; seed < 8; seed++) {
        job works[3];
        for (int at = 0; at < 3; at++) {
            works[at] = draw_job(test_context, 3 * seed + at, 2000);
            draw_call(&works[at]);
            call(&works[at], false);
        }
        for (int done = seed % 2; !done;)
            assert_ok(plait_forest_progress(works[1].forest, &done));
        for (int at = 3; at--;) {
            assert_ok(plait_forest_end(works[at].forest));
            compare(&works[at]);
            end_job(&works[at]);
        }
    }
}

/* The array is reserved and never filled, so only its last page takes memory. */
static void entries_past_32_bits(void **state) {
    (void)state;
    const int64_t far = (int64_t)1 << 33;
    int owners[] = {test_rank, (test_rank + 1) % test_size, (test_rank + 1) % test_size};
    plait_forest *forest = NULL;
    assert_ok(plait_forest_create(test_context, far + 3, 3, owners, (int64_t[]){far + 2, far, far + 2},
                                  (int64_t[]){far + 3, far + 5, far + 7}, &forest));
    char *array = mmap(NULL, far + 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_true(array != MAP_FAILED);
    array[far] = (char)test_rank;
    array[far + 2] = (char)(10 + test_rank);
    assert_ok(plait_forest_broadcast(forest, 1, array, array));
    assert_memory_equal(array + far + 3, ((char[]){10 + test_rank, 0, owners[1], 0, 10 + owners[1]}), 5);
    munmap(array, far + 8);
    plait_forest_destroy(forest);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_forests),        cmocka_unit_test(forests_larger_than_the_scratch_memory),
        cmocka_unit_test(a_local_context),      cmocka_unit_test(several_forests_at_once),
        cmocka_unit_test(entries_past_32_bits),
    };
    return RUN_MPI_TESTS(tests);
}
