/* The same calls on PETSc's star forests, of its default type and of that on MPI's neighbourhood collectives. */
#include "job.h"

#include <petscsf.h>

#define CHECK(call) PetscCallAbort(MPI_COMM_WORLD, call)

static MPI_Datatype item = MPI_DOUBLE;

static PetscSF create(PetscSFType type, const pattern *given, int width) {
    PetscSF forest = NULL;
    PetscInt *positions = NULL;
    PetscSFNode *roots = NULL;
    if (!PetscInitializeCalled) {
        CHECK(PetscInitializeNoArguments());
    }
    CHECK(PetscMalloc1(given->leaf_count, &positions));
    CHECK(PetscMalloc1(given->leaf_count, &roots));
    for (int64_t at = 0; at < given->leaf_count; at++) {
        positions[at] = (PetscInt)given->positions[at];
        roots[at] = (PetscSFNode){.rank = given->owners[at], .index = (PetscInt)given->indices[at]};
    }
    CHECK(PetscSFCreate(MPI_COMM_WORLD, &forest));
    CHECK(PetscSFSetType(forest, type));
    CHECK(PetscSFSetGraph(forest, given->entries, given->leaf_count, positions, PETSC_OWN_POINTER, roots,
                          PETSC_OWN_POINTER));
    CHECK(PetscSFSetUp(forest));
    if (width > 1 && item == MPI_DOUBLE) {
        MPI_Type_contiguous(width, MPI_DOUBLE, &item);
        MPI_Type_commit(&item);
    }
    return forest;
}

static void *create_basic(const pattern *given, int width) {
    return create(PETSCSFBASIC, given, width);
}

static void *create_neighbor(const pattern *given, int width) {
    return create(PETSCSFNEIGHBOR, given, width);
}

static void broadcast(void *forest, double *values) {
    CHECK(PetscSFBcastBegin(forest, item, values, values, MPI_REPLACE));
    CHECK(PetscSFBcastEnd(forest, item, values, values, MPI_REPLACE));
}

static void sum(void *forest, double *values) {
    CHECK(PetscSFReduceBegin(forest, item, values, values, MPI_SUM));
    CHECK(PetscSFReduceEnd(forest, item, values, values, MPI_SUM));
}

static void destroy(void *forest) {
    CHECK(PetscSFDestroy(&(PetscSF){forest}));
    if (item != MPI_DOUBLE)
        MPI_Type_free(&item);
    item = MPI_DOUBLE;
}

const library with_petsc_basic = {"PETSc basic", create_basic, broadcast, sum, destroy};
const library with_petsc_neighbor = {"PETSc neighbor", create_neighbor, broadcast, sum, destroy};
