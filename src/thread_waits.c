/* By default libgomp spins 300,000 times, for milliseconds, at the end of each parallel loop. If another
 * process has the core of the thread that is waited for, two threads then take several times as long as one.
 *
 * Only the environment changes this, and libgomp reads it as it is loaded, before main(). Anything that runs
 * earlier also runs before the C library has set up `environ`, so setenv() is of no use. */
#include "src/thread_waits.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* Long enough to bridge the gap between two small ops, since waking a thread takes longer than such an op. */
static char SHORT_SPIN[] = "GOMP_SPINCOUNT=500";

void shorten_thread_spinning(int argc, char **argv, char **environment) {
    (void)argc;
    size_t count = 0;
    for (; environment[count]; count++)
        if (starts_with(environment[count], "OMP_WAIT_POLICY=") ||
            starts_with(environment[count], "GOMP_SPINCOUNT="))
            return;
    char **longer = calloc(count + 2, sizeof *longer);
    if (!longer)
        return;
    memcpy(longer, environment, count * sizeof *longer);
    longer[count] = SHORT_SPIN;
    /* By the path that it was started with: through /proc/self/exe, ps and pkill would know it as "exe". */
    execve((const char *)getauxval(AT_EXECFN), argv, longer); // NOLINT(performance-no-int-to-ptr)
    free(longer);                                             /* a refusal only costs speed */
}
