// Sends an array through the device in chunks. On several streams, one chunk's upload, another's
// kernel and a third's download could all run at once.
#include "workload.cuh"

constexpr int BLOCK = 256;
constexpr int CHUNKS = 12, STREAMS = 4;
constexpr cudaMemcpyKind UP = cudaMemcpyHostToDevice, DOWN = cudaMemcpyDeviceToHost;

__host__ __device__ unsigned hashed(unsigned word)
{
    for (int round = 0; round < 4; round++)
        word = noise(round, word);
    return word;
}

__global__ void hash_words(unsigned *words, size_t n)
{
    size_t i = thread_index();
    if (i < n)
        words[i] = hashed(words[i]);
}

struct Chunk {
    const unsigned *in;
    unsigned *device, *out;
    size_t count, bytes;
    cudaStream_t stream;
};

static void launch(const Chunk &chunk)
{
    size_t blocks = blocks_for(chunk.count, BLOCK);
    hash_words<<<blocks, BLOCK, 0, chunk.stream>>>(chunk.device, chunk.count);
    CHECK(cudaGetLastError());
}

// Only the kernels got a stream. Each cudaMemcpy waits for all of them, and the host for it.
static void send_blocking(const std::vector<Chunk> &chunks)
{
    for (const Chunk &c : chunks) {
        CHECK(cudaMemcpy(c.device, c.in, c.bytes, UP)); // expect(blocking): blocking-copy
        launch(c);
    }
    for (const Chunk &c : chunks)
        CHECK(cudaMemcpy(c.out, c.device, c.bytes, DOWN));
}

// These copies are asynchronous only if the host's memory is pinned.
static void queue_chunk(const Chunk &chunk)
{
    const auto [in, device, out, count, bytes, stream] = chunk;
    CHECK(cudaMemcpyAsync(device, in, bytes, UP, stream)); // expect(async): pageable-async-copy
    launch(chunk);
    CHECK(cudaMemcpyAsync(out, device, bytes, DOWN, stream)); // expect(async): pageable-async-copy
}

static void send_async(const std::vector<Chunk> &chunks)
{
    for (const Chunk &chunk : chunks)
        queue_chunk(chunk);
    CHECK(cudaDeviceSynchronize());
}

struct Method {
    void (*send)(const std::vector<Chunk> &);
    bool pinned;
};

static bool send_through_device(Method method, unsigned *in, unsigned *out, size_t n)
{
    for (size_t i = 0; i < n; i++)
        in[i] = noise(1, i);

    DeviceArray<unsigned> device(n);
    Stream streams[STREAMS];
    std::vector<Chunk> chunks;
    size_t most = round_up(blocks_for(n, CHUNKS), BLOCK);
    for (size_t first = 0; first < n; first += most) {
        size_t count = std::min(most, n - first);
        chunks.push_back({in + first, device.data + first, out + first, count,
                          count * sizeof(unsigned), streams[chunks.size() % STREAMS].handle});
    }
    while (stopwatch.end_to_end())
        method.send(chunks);
    return all_right(n, 4, [&](size_t i) { return out[i] == hashed(in[i]); });
}

static bool hash_array(Method method, int n)
{
    if (method.pinned) {
        PinnedArray<unsigned> in(n), out(n);
        return send_through_device(method, in.data, out.data, n);
    }
    std::vector<unsigned> in(n), out(n);
    return send_through_device(method, in.data(), out.data(), n);
}

int main(int argc, char **argv)
{
    const Workload workload{"streams",
                            "An array sent through the device in chunks, on four streams",
                            {"words", 1, 1 << 20, 1 << 26, 1 << 30}};
    const Variant<Method> variants[] = {
        {"blocking", {send_blocking, false}, "Blocking copies on the default stream"},
        {"async", {send_async, false}, "Async copies on the streams, from pageable memory"},
        {"fixed", {send_async, true}, "The same from pinned memory, so that they overlap"},
    };
    return run_workload(argc, argv, workload, variants, hash_array);
}
