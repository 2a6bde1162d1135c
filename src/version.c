#include "src/version.h"

#include "dist/world.h"
#include "kernels/cpu/cpu.h"

#include <FLAC/format.h>
#include <expat.h>
#include <jansson.h>
#include <sndfile.h>
#include <soxr.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>
#include <xxhash.h>
#include <yaml.h>
#include <zip.h>

extern const char BUILD_COMMIT[]; /* cmake/commit.cmake writes it */

const char *build_commit(void) {
    return BUILD_COMMIT;
}

static void print_row(const char *part, const char *version) {
    printf("%-11s %s\n", part, version);
}

/* Of "libsndfile-1.2.0". */
static const char *after_name(const char *version) {
    return version + strcspn(version, "0123456789");
}

void print_version(const char *name) {
    const unsigned xxhash = XXH_versionNumber();
    printf("%s %s\n", name, W2V_VERSION);
    print_row("commit", BUILD_COMMIT);
    print_row("compiler", BUILT_WITH_COMPILER);
    print_row("MPI", mpi_version().chars);
    print_row("GEMM", blas_version().chars);
    print_row("libsndfile", after_name(sf_version_string()));
    print_row("libFLAC", FLAC__VERSION_STRING);
    print_row("libmpg123", BUILT_WITH_MPG123 " (when built)"); /* before 1.32 it cannot be asked */
    print_row("libsoxr", after_name(soxr_version()));
    print_row("jansson", jansson_version_str());
    print_row("libyaml", yaml_get_version_string());
    print_row("expat", after_name(XML_ExpatVersion()));
    print_row("libzip", zip_libzip_version());
    print_row("utf8proc", utf8proc_version());
    print_row("xxHash", phrase("%u.%u.%u", xxhash / 10000, xxhash / 100 % 100, xxhash % 100).chars);
    print_row("GPU", BUILT_WITH_GPU);
}
