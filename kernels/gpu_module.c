#include "kernels/gpu_module.h"

#include "base/files.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DRIVER_NAME "libcuda.so.1"
#define MODULE_NAME "libw2v-cuda.so"

static void *open_library(Error *error) {
    const char *chosen = getenv("W2V_CUDA_MODULE");
    /* The driver first, since loading the module's libraries takes a third of a second and 200 MB. */
    if (!chosen && !dlopen(DRIVER_NAME, RTLD_LAZY)) {
        error_set(error, "no NVIDIA driver is installed (" DRIVER_NAME " was not found)");
        return NULL;
    }
    const PathText found = module_path(MODULE_NAME);
    void *library = dlopen(chosen ? chosen : found.chars, RTLD_NOW);
    if (!library && !chosen && !is_regular_file(found.chars))
        error_set(error, "this build has no CUDA back end; it needs the CUDA toolkit, cuDNN and NCCL");
    else if (!library)
        error_set(error, "the CUDA back end cannot be loaded: %s", dlerror());
    return library;
}

static const GpuModule *load_module(Error *error) {
    void *library = open_library(error);
    if (!library)
        return NULL;
    const GpuModule *module = dlsym(library, "w2v_gpu_module");
    if (module && strcmp(module->version, W2V_VERSION) == 0 && module->device_size == sizeof(Device))
        return module;
    error_set(error, "the CUDA back end belongs to another build of w2v");
    return NULL;
}

Device *gpu_open(GpuOptions options, Error *error) {
    const GpuModule *module = load_module(error);
    Device *device = module ? module->open(options, error) : NULL;
    Dl_info file;
    Error ignored; /* the version alone then tells builds apart */
    if (device && dladdr(module, &file))
        hash_file(file.dli_fname, &device->kernels_hash, &ignored);
    return device;
}

/* The driver is asked directly, since the module may be the very thing that does not load. */
static bool driver_has_card(void) {
    enum { CUDA_ERROR_STUB_LIBRARY = 34, CUDA_ERROR_NO_DEVICE = 100 };
    void *driver = dlopen(DRIVER_NAME, RTLD_LAZY);
    if (!driver) /* as in a container that was given the card but not the driver's library */
        return access("/dev/nvidiactl", F_OK) == 0;
    int (*initialise)(unsigned flags);
    *(void **)&initialise = dlsym(driver, "cuInit");
    const int status = initialise ? initialise(0) : CUDA_ERROR_STUB_LIBRARY;
    return status != CUDA_ERROR_NO_DEVICE && status != CUDA_ERROR_STUB_LIBRARY;
}

bool gpu_is_present(void) {
    if (!getenv("W2V_CUDA_MODULE"))
        return driver_has_card();
    Error error;
    const GpuModule *module = load_module(&error);
    return !module || module->has_card(); /* whoever names a module expects a card */
}
