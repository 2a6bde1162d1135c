#pragma once

/* The help of the command that an option such as --dry-run chooses, or else an overview. */
void print_train_help(int argc, char **argv);
