#include "base/patient_files.h"

#include <errno.h>

bool should_retry(Wait *wait, const char *path, int cause) {
    if (is_read_error(cause) && wait_for_storage(wait, path, cause))
        return true;
    wait_end(wait);
    return false;
}

int patient_stat(const char *path, struct stat *status) {
    Wait wait = {0};
    int cause;
    do
        cause = stat(path, status) == 0 ? 0 : errno;
    while (should_retry(&wait, path, cause));
    return cause;
}

bool finds_folder(const char *path) {
    struct stat status;
    return patient_stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool finds_regular_file(const char *path) {
    struct stat status;
    return patient_stat(path, &status) == 0 && S_ISREG(status.st_mode);
}
