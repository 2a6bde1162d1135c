#pragma once

/* Ends the job once this rank's activity has not changed for `timeout_seconds`, or a rank has missed the roll
 * call for so long. 0 means never. */
void start_watchdog(double timeout_seconds);
