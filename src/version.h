#pragma once

/* The name and the version on one line; then a line each for the commit, the compiler and the libraries. */
void print_version(const char *name);

const char *build_commit(void);
