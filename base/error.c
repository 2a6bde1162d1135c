#include "base/error.h"

#include "base/log.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void error_set(Error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->cause = 0;
}

void error_set_errno(Error *error, int cause, const char *format, ...) {
    Error attempt;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(attempt.message, sizeof attempt.message, format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", attempt.message, strerror(cause));
    error->cause = cause;
}

bool is_storage_failure(int cause) {
    static const int LASTING[] = {0,     ENOENT, ENOTDIR, EISDIR, EEXIST,  ENAMETOOLONG, ELOOP, EACCES,
                                  EPERM, EROFS,  EFBIG,   EINVAL, ENOTSUP, ENOSYS,       EILSEQ};
    for (size_t i = 0; i < sizeof LASTING / sizeof *LASTING; i++)
        if (cause == LASTING[i])
            return false;
    return true;
}

void error_prefix(Error *error, const char *format, ...) {
    const Error cause = *error;
    Error context;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context.message, sizeof context.message, format, arguments);
    va_end(arguments);
    error_set(error, "%s: %s", context.message, cause.message);
    error->cause = cause.cause;
}

static void exit_as_failed(int signal_number) {
    (void)signal_number;
    _Exit(STATUS_FAILED);
}

void fatal(const char *format, ...) {
    Error error;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error.message, sizeof error.message, format, arguments);
    va_end(arguments);
    signal(SIGALRM, exit_as_failed); /* standard error may be blocked */
    alarm(1);
    log_at(LOG_FATAL, "%s", error.message);
    _Exit(STATUS_FAILED);
}
