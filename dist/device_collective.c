/* Over the devices' own interconnect, on their reduce stream. MPI only introduces the ranks to each other. */
#include "dist/collective.h"

#include "base/alloc.h"
#include "dist/world.h"

#include <stdlib.h>

typedef struct {
    Collective collective;
    Device *device;
    Event *handover; /* from one stream to the other */
} DeviceCollective;

static void hand_over(const DeviceCollective *self, Stream from, Stream to) {
    self->device->runtime.record(self->device, from, self->handover);
    self->device->runtime.stream_wait(self->device, to, self->handover);
}

static void start(Collective *collective, Exchange exchange) {
    const DeviceCollective *self = (DeviceCollective *)collective;
    Device *device = self->device;
    hand_over(self, STREAM_COMPUTE, STREAM_REDUCE);
    device->runtime.record(device, STREAM_REDUCE, exchange.start);
    device->interconnect.exchange(device, exchange.kind, exchange.tensor);
    device->runtime.record(device, STREAM_REDUCE, exchange.end);
}

static void wait_for_all(Collective *collective) {
    hand_over((DeviceCollective *)collective, STREAM_REDUCE, STREAM_COMPUTE);
}

static void close_collective(Collective *collective) {
    DeviceCollective *self = (DeviceCollective *)collective;
    self->device->runtime.destroy_event(self->device, self->handover);
    free(self);
}

/* It takes seconds, so a device stays joined until it is closed. */
static bool join_ranks(Device *device, Error *error) {
    Interconnect *link = &device->interconnect;
    InterconnectId id = {0};
    if (!world_agree(!is_leader() || link->create_id(device, &id, error), error))
        return false;
    world_broadcast(&id, sizeof id);
    return link->is_joined = world_agree(link->join(device, &id, world().rank, world().size, error), error);
}

Collective *open_collective(Device *device, Error *error) {
    if (device->is_host)
        return open_mpi_collective(device);
    const Interconnect *link = &device->interconnect;
    if (!link->is_joined && !join_ranks(device, error))
        return NULL;
    DeviceCollective *self = NEW(DeviceCollective, 1);
    *self = (DeviceCollective){
        {link->name, start, wait_for_all, close_collective}, device, device->runtime.create_event(device)};
    return &self->collective;
}
