#include "src/corpus/storage.h"

#include "base/outage.h"
#include "dist/world.h"

static GivingUp agreed;

bool check_storage(Error *error) {
    const GivingUp own = outage_given_up(error);
    if (world_agree(own == NOT_GIVEN_UP, error))
        return true;
    agreed = world_agree(own != GAVE_UP_PAST_PATIENCE, error) ? GAVE_UP_TO_STOP : GAVE_UP_PAST_PATIENCE;
    return false;
}

ExitStatus status_after_outage(ExitStatus status) {
    if (status != STATUS_BAD_INPUT || agreed == NOT_GIVEN_UP)
        return status;
    return agreed == GAVE_UP_TO_STOP ? STATUS_OK : STATUS_FAILED;
}
