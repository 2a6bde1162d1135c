/* The signals that ask a job to save and stop. */
#pragma once

#include <stdbool.h>

/* SIGUSR1. Call this before MPI starts, since the default is to die. */
void catch_stop_signal(void);

/* SIGTERM, SIGHUP and the first Ctrl-C too, from now on. Before the work starts, there is nothing to save. */
void catch_termination(void);

/* The number of the last one that came, or 0. */
int stop_signal(void);

/* By one of them, or because the reader of standard output has gone; or another rank has said that it is. */
bool is_told_to_stop(void);
