#include "kernels/gpu_module.h"

#include "base/files.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define MODULE_NAME "libw2v-cuda.so"

/* Beside the program in a build folder, or in the library folder of an installation. */
static char *find_module(void) {
    char *program = realpath("/proc/self/exe", NULL), *folder = path_parent(program ? program : ".");
    char *path =
        path_join(folder, folder_has(folder, MODULE_NAME) ? MODULE_NAME : W2V_MODULE_DIR "/" MODULE_NAME);
    free(program);
    free(folder);
    return path;
}

static void *load_module(Error *error) {
    const char *chosen = getenv("W2V_CUDA_MODULE");
    /* The driver first, since loading the module's libraries takes a third of a second and 200 MB. */
    if (!chosen && !dlopen("libcuda.so.1", RTLD_LAZY)) {
        error_set(error, "no NVIDIA driver is installed (libcuda.so.1 was not found)");
        return NULL;
    }
    char *found = chosen ? NULL : find_module();
    void *library = dlopen(chosen ? chosen : found, RTLD_NOW);
    if (!library && found && !is_regular_file(found))
        error_set(error, "this build has no CUDA back end; it needs the CUDA toolkit, cuDNN and NCCL");
    else if (!library)
        error_set(error, "the CUDA back end cannot be loaded: %s", dlerror());
    free(found);
    return library;
}

Device *gpu_open(GpuOptions options, Error *error) {
    void *library = load_module(error);
    if (!library)
        return NULL;
    const GpuModule *module = dlsym(library, "w2v_gpu_module");
    if (module && strcmp(module->version, W2V_VERSION) == 0 && module->device_size == sizeof(Device))
        return module->open(options, error);
    error_set(error, "the CUDA back end belongs to another build of w2v");
    return NULL;
}
