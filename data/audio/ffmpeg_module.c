#include "data/audio/ffmpeg_module.h"

#include "base/files.h"
#include "base/log.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const FfmpegModule *loaded;

static void load_module(void) {
    const char *chosen = getenv("W2V_FFMPEG_MODULE");
    const PathText path = module_path(chosen ? chosen : "libw2v-ffmpeg.so");
    if (!is_regular_file(path.chars))
        return;
    void *library = dlopen(path.chars, RTLD_NOW);
    const FfmpegModule *module = library ? dlsym(library, "w2v_ffmpeg_module") : NULL;
    if (module && strcmp(module->version, W2V_VERSION) == 0 && module->decoder_size == sizeof(Decoder))
        loaded = module;
    else
        log_at(LOG_RANK_WARNING, "%s, which reads M4A, WebM and the like, cannot be loaded: %s", path.chars,
               library ? "it belongs to another build of w2v" : dlerror());
}

const FfmpegModule *ffmpeg_module(void) {
    static pthread_once_t tried = PTHREAD_ONCE_INIT;
    pthread_once(&tried, load_module);
    return loaded;
}
