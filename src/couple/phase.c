/* Phases: collecting the fields that a program sends, and matching those it receives with what the peer sent.
 *
 * Each call first agrees on its own arguments, which leaves the channel as it was; what fails after that ends it. */
#include "core/collective.h"
#include "couple/channel.h"

#include <stdio.h>
#include <string.h>

static bool is_field_type(plait_type type) {
    return type >= PLAIT_TYPE_INT8 && type <= PLAIT_TYPE_COMPLEX64 && type != PLAIT_TYPE_STRING;
}

static const char *type_label(plait_type type) {
    static const char *const labels[] = {"no type",    "int8",   "int16",  "int32",   "int64",    "uint8",
                                         "uint16",     "uint32", "uint64", "float32", "float64",  "long double",
                                         "complex128", "string", "bool",   "float16", "complex64"};
    return labels[is_field_type(type) ? type : 0];
}

void pl_phase_add(plait_channel *channel, const pl_field *field) {
    if (PL_PUSH(channel->context, &channel->fields, *field)) {
        pl_layout_keep(field->arrival);
        pl_layout_keep(field->layout);
    }
}

void pl_phase_clear(plait_channel *channel) {
    PL_EACH(field, channel->fields) {
        plait_layout_destroy(field->arrival);
        plait_layout_destroy(field->layout);
    }
    channel->fields.count = 0;
    channel->phase = PL_NO_PHASE;
}

static pl_field *find_field(const plait_channel *channel, const char *name) {
    PL_EACH(field, channel->fields)
        if (!strcmp(field->name, name))
            return field;
    return NULL;
}

static void require_phase(plait_channel *channel, pl_phase phase) {
    static const char *const needs[] = {"end the phase under way first", "call plait_channel_begin_send first",
                                        "call plait_channel_begin_receive first"};
    if (channel->phase != phase)
        pl_fail(channel->context, PLAIT_ERROR_ARGUMENT, "%s: on channel '%s', %s", channel->context->operation,
                channel->name, needs[channel->phase == PL_NO_PHASE ? phase : PL_NO_PHASE]);
}

static bool check_field(plait_channel *channel, const char *name, plait_type type, const plait_layout *layout,
                        const void *values) {
    plait_context *context = channel->context;
    if (!pl_check_name(context, "field", name))
        return false;
    const pl_field *earlier = find_field(channel, name);
    if (earlier && earlier->layout)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "field '%s' is given twice in one phase", name);
    if (!is_field_type(type))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "field '%s' needs a numeric type", name);
    if (!layout || layout->channel != channel) {
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "field '%s' needs a layout of channel '%s'", name, channel->name);
        return false;
    }
    if (layout->count && !values)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "the values of field '%s' are NULL on rank %d", name, context->rank);
    pl_match_text(context, name);
    pl_match_int(context, type);
    pl_match_int(context, 2 * layout->id + layout->created);
    return pl_ok(context);
}

plait_status plait_channel_begin_send(plait_channel *channel) {
    if (pl_channel_enter(channel, __func__)) {
        require_phase(channel, PL_NO_PHASE);
        if (!pl_agree(channel->context))
            channel->phase = PL_SENDING;
    }
    return pl_channel_leave(channel);
}

plait_status plait_channel_send(plait_channel *channel, const char *field, plait_type type, plait_layout *layout,
                                const void *values) {
    if (!pl_channel_enter(channel, __func__))
        return pl_channel_leave(channel);
    pl_field sent = {.type = type, .layout = layout, .values = (void *)values};
    require_phase(channel, PL_SENDING);
    if (check_field(channel, field, type, layout, values) &&
        PL_RESERVE(channel->context, &channel->fields, channel->fields.count + 1)) {
        (void)snprintf(sent.name, sizeof sent.name, "%s", field);
        if (channel->transport->admit)
            channel->transport->admit(channel, &sent);
    }
    if (!pl_agree(channel->context))
        pl_phase_add(channel, &sent);
    return pl_channel_leave(channel);
}

plait_status plait_channel_begin_receive(plait_channel *channel) {
    if (!pl_channel_enter(channel, __func__))
        return pl_channel_leave(channel);
    require_phase(channel, PL_NO_PHASE);
    if (!pl_agree(channel->context)) {
        pl_channel_renew(channel);
        channel->phase = PL_RECEIVING;
        channel->transport->await(channel);
        pl_channel_conclude(channel);
    }
    return pl_channel_leave(channel);
}

static pl_field *expect_field(plait_channel *channel, const char *name) {
    pl_field *field = find_field(channel, name);
    if (field)
        return field;
    char sent[PL_MESSAGE_SIZE / 2] = "";
    for (int64_t i = 0; i < channel->fields.count; i++)
        (void)snprintf(sent + strlen(sent), sizeof sent - strlen(sent), "%s'%s'", i ? ", " : "",
                       channel->fields.items[i].name);
    pl_fail(channel->context, PLAIT_ERROR_MISMATCH, "the %s expects field '%s', but the %s sent %s",
            pl_role(channel->server), name, pl_peer(channel), sent[0] ? sent : "none");
    return NULL;
}

static void claim_field(plait_channel *channel, pl_field *field, plait_type type, plait_layout *layout, void *values) {
    const char *receiver = pl_role(channel->server);
    if (field->type && field->type != type)
        pl_fail(channel->context, PLAIT_ERROR_MISMATCH, "the %s sent field '%s' as %s, but the %s expects %s",
                pl_peer(channel), field->name, type_label(field->type), receiver, type_label(type));
    if (channel->transport->knows_layouts ? layout != field->arrival : !pl_layout_same_peers(layout, field->arrival))
        pl_fail(channel->context, PLAIT_ERROR_MISMATCH,
                "the %s sent field '%s' along another layout than the %s expects", pl_peer(channel), field->name,
                receiver);
    field->layout = pl_layout_keep(layout);
    field->values = values;
}

plait_status plait_channel_receive(plait_channel *channel, const char *field, plait_type type, plait_layout *layout,
                                   void *values) {
    if (!pl_channel_enter(channel, __func__))
        return pl_channel_leave(channel);
    require_phase(channel, PL_RECEIVING);
    check_field(channel, field, type, layout, values);
    if (!pl_agree(channel->context)) {
        pl_field *found = expect_field(channel, field);
        if (found)
            claim_field(channel, found, type, layout, values);
        pl_channel_conclude(channel);
    }
    return pl_channel_leave(channel);
}

plait_status plait_layout_open(plait_channel *channel, const char *field, plait_layout **out) {
    if (out)
        *out = NULL;
    if (!pl_channel_enter(channel, __func__))
        return pl_channel_leave(channel);
    plait_context *context = channel->context;
    require_phase(channel, PL_RECEIVING);
    const pl_field *found = NULL;
    if (pl_check_name(context, "field", field)) {
        pl_match_text(context, field);
        found = find_field(channel, field);
    }
    if (found && (!found->arrival || found->arrival->created))
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "field '%s' is a reply: receive it with the layout that the %s created",
                field, pl_role(channel->server));
    if (!out)
        pl_fail(context, PLAIT_ERROR_ARGUMENT, "%s: `out` is NULL", __func__);
    if (pl_agree(context))
        return pl_channel_leave(channel);
    if (found && out) {
        *out = pl_layout_keep(found->arrival);
    } else {
        expect_field(channel, field);
        pl_channel_conclude(channel);
    }
    return pl_channel_leave(channel);
}

static void receive_all(plait_channel *channel) {
    PL_EACH(field, channel->fields) {
        if (field->type && !field->layout)
            pl_fail(channel->context, PLAIT_ERROR_MISMATCH, "the %s sent field '%s', which the %s did not receive",
                    pl_peer(channel), field->name, pl_role(channel->server));
    }
    /* All ranks know the same fields, so they take the same branch. */
    if (pl_ok(channel->context))
        channel->transport->receive(channel);
}

plait_status plait_channel_end_phase(plait_channel *channel) {
    if (!pl_channel_enter(channel, __func__))
        return pl_channel_leave(channel);
    if (channel->phase == PL_NO_PHASE)
        pl_fail(channel->context, PLAIT_ERROR_ARGUMENT, "%s: channel '%s' is not in a phase", __func__, channel->name);
    if (!pl_agree(channel->context)) {
        pl_channel_renew(channel);
        if (channel->phase == PL_SENDING)
            channel->transport->send(channel);
        else
            receive_all(channel);
        pl_channel_conclude(channel);
        pl_phase_clear(channel);
    }
    return pl_channel_leave(channel);
}
