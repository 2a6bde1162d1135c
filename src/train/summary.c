#include "src/train/summary.h"

#include "base/alloc.h"
#include "base/log.h"
#include "dist/world.h"
#include "model/objectives/registry.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

void describe_model(const Model *model) {
    const ModelConfig *config = &model->config;
    const Statistic *judged = main_statistic(statistics_of(config));
    Label chance = {""};
    if (judged->baseline.chance_key)
        snprintf(chance.chars, sizeof chance.chars, "; chance is %.2f%s", judged->baseline.value(config),
                 judged->unit == UNIT_BITS ? " bits" : "");
    log_info("model    %s parameters; %" PRId64 " %s-norm layers of width %" PRId64 "%s",
             with_commas(model->parameters.count).chars, config->encoder_layers,
             config->layer_norm_first ? "pre" : "post", config->encoder_embed_dim, chance.chars);
}

void describe_hardware(const Hardware *hardware) {
    describe_device(hardware);
    log_info("ranks    %d, each with %" PRId64 " thread%s and %" PRId64 " loader worker%s", world().size,
             hardware->threads, plural(hardware->threads), hardware->workers, plural(hardware->workers));
}

typedef struct {
    char host[64], device[128];
    double cores;
    int64_t threads, workers;
} RankFacts;

void describe_ranks(const Hardware *hardware, Reducer *reducer) {
    RankFacts own = {
        .cores = hardware->cores.share, .threads = hardware->threads, .workers = hardware->workers};
    RankFacts *all = NEW(RankFacts, world().size);
    gethostname(own.host, sizeof own.host - 1);
    snprintf(own.device, sizeof own.device, "%s", hardware->device->description);
    world_gather(all, &own, sizeof own);
    const double bandwidth = reducer_bandwidth(reducer);
    if (world().size > 1) {
        log_info("  %4s  %-16s %5s %7s %7s  %s", "rank", "host", "cores", "threads", "workers", "device");
        for (const RankFacts *facts = all; facts < all + world().size; facts++)
            log_info("  %4d  %-16s %5.3g %7" PRId64 " %7" PRId64 "  %s", (int)(facts - all), facts->host,
                     facts->cores, facts->threads, facts->workers, facts->device);
        const Tensor sent = tensor_present(reducer->rounded) ? reducer->rounded : reducer->gradients;
        log_info("reduce   %.2f GB/s measured over %s, so %.1f ms for an update's gradients",
                 1e-9 * bandwidth, reducer->collective->name, 1e3 * (double)tensor_bytes(sent) / bandwidth);
    }
    if (hardware->device->is_host && (double)own.threads > own.cores + 0.01)
        log_warning("the cores are oversubscribed: a rank has %" PRId64
                    " thread%s and %.3g cores, so the threads wait for each other. "
                    "Start fewer ranks, or lower run.threads",
                    own.threads, plural(own.threads), own.cores);
    free(all);
}
