/* Runs one op on noise, again and again, to find the fastest answer to a question. */
#pragma once

#include "kernels/arena.h"

/* Returns the fastest answer that gives the results of the library's first choice, which the caller frees.
 * The first choice stays in force. Answers that are left at the deadline, a time of clock_seconds(), are not
 * tried. NULL if the op cannot be tried. Its tensors are taken from the arena, whose contents are lost. */
char *find_fastest_answer(Arena *arena, const Question *question, double deadline);
