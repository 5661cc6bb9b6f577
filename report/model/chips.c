#include "report/model/chips.h"

#include <sys/param.h>

#include "report/model/kernels.h"

#define REGISTERS 65536
#define MOST_THREAD_REGISTERS 255
#define REGISTER_UNIT 256
#define PARTITIONS 4
#define SHARED_UNIT 128
#define RESERVED_SHARED_BYTES 1024
#define FIRST_TO_RESERVE_SHARED 80

static const struct chip chips[] = {
    {70, 64, 32, 96, 2},   {75, 32, 16, 64, 32}, {80, 64, 32, 164, 2},  {86, 48, 16, 100, 64},
    {89, 48, 24, 100, 64}, {90, 64, 32, 228, 2}, {100, 64, 32, 228, 2}, {120, 48, 24, 100, 64},
};

const struct chip *chip_with(uint64_t compute_capability)
{
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        if (chips[i].compute_capability == compute_capability)
            return &chips[i];
    return NULL;
}

struct residency chip_residency(const struct chip *chip, uint64_t block_threads, uint64_t registers,
                                uint64_t shared_bytes)
{
    uint64_t warps = MAX(1, howmany(MIN(block_threads, UINT32_MAX), WARP_SIZE));
    uint64_t of_a_warp =
        roundup(MAX(1, MIN(registers, MOST_THREAD_REGISTERS)) * WARP_SIZE, REGISTER_UNIT);
    uint64_t reserved =
        chip->compute_capability >= FIRST_TO_RESERVE_SHARED ? RESERVED_SHARED_BYTES : 0;
    struct residency residency = {
        .by_shape = MIN(chip->blocks, chip->warps / warps),
        .by_registers = REGISTERS / PARTITIONS / of_a_warp * PARTITIONS / warps,
        .by_shared_memory = ((uint64_t)chip->shared_kibibytes << 10) /
                            roundup(MAX(1, MIN(shared_bytes, UINT32_MAX) + reserved), SHARED_UNIT),
    };
    residency.blocks =
        MIN(residency.by_shape, MIN(residency.by_registers, residency.by_shared_memory));
    return residency;
}
