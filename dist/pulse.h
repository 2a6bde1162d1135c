/* A rank that is blocked in a collective cannot tell a stalled rank from one that is busy, or is waiting for
 * storage. So a thread on each rank passes every activity_pulse() on, as progress of all the others. */
#pragma once

#include <stdbool.h>

/* Does nothing on one rank, or if MPI does not let two threads call it at once. */
void pulse_start(bool (*is_told_to_stop)(void));

/* Before world_stop(). */
void pulse_stop(void);

/* While ranks work apart, the others would go on for hours without one that has stalled. So in that time,
 * each has to show progress of its own. */
void pulse_call_roll(bool is_on);

typedef struct {
    float seconds;
    int rank;
} Silence;

Silence pulse_longest_silence(void);

/* Whether another rank has answered a pulse by saying that it was told to stop. */
bool pulse_heard_stop(void);
