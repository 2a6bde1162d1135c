/* What w2v has found out about this machine's GPUs, in JSON files in the user's cache. Any may be deleted. */
#pragma once

#include "base/json.h"

typedef struct {
    char *path;      /* NULL if the user has no cache */
    json_t *content; /* an object, which is empty but for "about" if nothing is known */
    int lock;        /* a descriptor, or −1 */
} MachineRecord;

/* The record of this kind about this subject. Other processes wait to open it until it is closed, so that all
 * get what the first has found. */
MachineRecord record_open(const char *kind, const char *about);
void record_close(MachineRecord *record);

/* A failure is only a warning, since the next job can find it out again. */
void record_save(const MachineRecord *record);
