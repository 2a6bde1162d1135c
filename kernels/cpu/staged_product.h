/* A large multiplication with a transposed left factor, as a weight's gradient is, on all threads.
 *
 * A tile takes a few values from each stored row of that factor. Those lie in few sets of the cache and in
 * many pages, and every strip of the right factor would read them again. So a block of the left factor is
 * first staged: copied into the order in which the tiles read it. */
#pragma once

#include "kernels/cpu/tiled_product.h"

#define staged_product LEVEL_NAME(staged_product)
void staged_product(Device *device, Product p);
