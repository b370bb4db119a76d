/* The order of the steps along a joined time coordinate. */
#ifndef PL_CONCAT_TIMES_STEPS_H
#define PL_CONCAT_TIMES_STEPS_H

#include "concat/times/times.h"

typedef struct pl_step {
    pl_instant instant;
    int64_t place; /* along the output's dimension */
    int64_t input;
} pl_step;

/* Visits this rank's steps in order, once its slabs are placed. A step whose time is missing is left out. */
void pl_each_step(pl_job *job, const pl_job_entry *time, void (*visit)(void *state, const pl_step *step), void *state);

/* Of consecutive steps. Set `job`, and zero the rest. */
typedef struct pl_step_order {
    pl_job *job;
    bool has_steps;
    pl_step first, last;
    pl_instant last_start; /* the first time in the input of `last` */
    bool ever_rises, ever_stands, ever_falls, falls_within_an_input;
    bool has_fault; /* `fault` is the first step that is no later than the one `before` it */
    pl_step before, fault;
    pl_instant before_start; /* the first time in the input of `before` */
} pl_step_order;

/* `order` is a pl_step_order. */
void pl_add_step(void *order, const pl_step *step);
/* Collective, and agrees last. Gives all ranks the order of all steps. */
plait_status pl_unite_step_order(pl_step_order *order);
/* Returns whether it has warned. */
bool pl_warn_of_step_order(const pl_step_order *order, const pl_job_entry *time);

#endif
