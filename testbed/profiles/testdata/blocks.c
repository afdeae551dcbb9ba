// Takes three blocks from each allocating function, and later gives them all back.
#define _GNU_SOURCE
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>

#define FUNCTIONS 9
#define FROM_MALLOC 7
#define SIZES 3

static void *map(void *at, size_t size, int access, int flags) {
    return mmap(at, size, access, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

void *by_malloc(size_t size) { return malloc(size); }
void *by_calloc(size_t size) { return calloc(size / 8, 8); }
void *by_realloc(size_t size) { return realloc(realloc(NULL, 16), size); }
void *by_memalign(size_t size) { return memalign(256, size); }
void *by_aligned_alloc(size_t size) { return aligned_alloc(256, size); }
void *by_valloc(size_t size) { return valloc(size); }
void *by_posix_memalign(size_t size) {
    void *block;
    return posix_memalign(&block, 256, size) ? NULL : block;
}
void *by_mmap(size_t size) { return map(NULL, size, PROT_READ | PROT_WRITE, 0); }
void *by_mremap(size_t size) { return mremap(map(NULL, 4096, PROT_READ, 0), 4096, size, MREMAP_MAYMOVE); }
void *last(void) { return malloc(1); }

// None of these is a block.
void uncounted(void) {
    map(map(NULL, 1 << 20, PROT_NONE, 0), 4096, PROT_READ, MAP_FIXED);
    mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, -1, 0);
    free(malloc((size_t)1 << 60));
}

static void *(*const functions[FUNCTIONS])(size_t) = {
    by_malloc, by_calloc, by_realloc, by_memalign, by_aligned_alloc, by_valloc, by_posix_memalign, by_mmap, by_mremap};
static const size_t sizes[SIZES] = {4096, 8192, 4 << 20};
static void *blocks[FUNCTIONS][SIZES], *last_block;

void Java_Blocks_take(void) {
    for (int f = 0; f < FUNCTIONS; f++) {
        for (int s = 0; s < SIZES; s++)
            blocks[f][s] = functions[f](sizes[s]);
    }
    uncounted();
    last_block = last();
}

void Java_Blocks_giveBack(void) {
    for (int f = 0; f < FUNCTIONS; f++) {
        for (int s = 0; s < SIZES; s++)
            f < FROM_MALLOC ? free(blocks[f][s]) : (void)munmap(blocks[f][s], sizes[s]);
    }
    free(last_block);
}
