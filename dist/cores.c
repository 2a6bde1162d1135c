#include "dist/cores.h"

#include "base/alloc.h"
#include "base/machine.h"
#include "dist/world.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

Cores count_cores(void) {
    enum { THREADS_IN_A_CORE = 2 };
    const int ranks = world().local_size;
    cpu_set_t own, launcher, *all = NEW(cpu_set_t, ranks);
    if (sched_getaffinity(0, sizeof own, &own) != 0) /* more processors than the mask has bits */
        for (size_t core = 0; core < CPU_SETSIZE; core++)
            CPU_SET(core, &own);
    host_gather(all, &own, sizeof own);

    Cores cores = {.allowed = CPU_COUNT(&own), .on_host = (int)sysconf(_SC_NPROCESSORS_ONLN)};
    int in_use = 0;
    for (size_t core = 0; core < CPU_SETSIZE; core++) {
        int users = 0;
        for (int rank = 0; rank < ranks; rank++)
            users += CPU_ISSET(core, &all[rank]) != 0;
        in_use += users > 0;
        cores.share += users > 0 && CPU_ISSET(core, &own) ? 1.0 / users : 0;
    }
    cores.common = true;
    for (int rank = 0; rank < ranks; rank++)
        cores.common = cores.common && CPU_EQUAL(&own, &all[rank]);
    free(all);
    cores.share = fmin(cores.share, core_quota() / ranks);
    if (sched_getaffinity(getppid(), sizeof launcher, &launcher) == 0)
        cores.on_host = CPU_COUNT(&launcher);
    cores.pinned = world().launched && cores.allowed <= THREADS_IN_A_CORE && in_use < cores.on_host;
    return cores;
}

void keep_to_own_cores(Cores cores, int threads) {
    cpu_set_t mask;
    if (!cores.common || threads * world().local_size != cores.allowed ||
        sched_getaffinity(0, sizeof mask, &mask) != 0)
        return;
    int place = 0;
    for (size_t core = 0; core < CPU_SETSIZE; core++)
        if (CPU_ISSET(core, &mask) && place++ / threads != world().local_rank)
            CPU_CLR(core, &mask);
    sched_setaffinity(0, sizeof mask, &mask); /* a refusal only costs speed */
}
