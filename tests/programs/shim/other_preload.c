/* Another preloaded library, which replaces malloc and says at exit that it did. */
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);

static _Atomic unsigned long allocations;

void *malloc(size_t size)
{
    allocations++;
    return __libc_malloc(size);
}

__attribute__((destructor)) static void tell(void)
{
    if (allocations)
        puts("the other library saw malloc");
}
