// Random accesses and barriers, from the seed in SEED. The host compares every pair of accesses,
// and keeps those that race with none. Unless mended, the script then gets exactly one that does.
constexpr int SCRIPT_THREADS = 96, SCRIPT_BLOCKS = 3, SCRIPT_STEPS = 40, SCRIPT_BYTES = 2048;

enum Action {
    READ,
    WRITE,
    SYNC_WARP,
    SYNC_BLOCK
};

struct Step {
    Action action;
    int width;
    short offsets[SCRIPT_BLOCKS * SCRIPT_THREADS]; // -1: the thread sits it out
};

template <typename Word> __device__ int perform(Action action, char *place)
{
    if (action == READ)
        return *(Word *)place != 0;
    *(Word *)place = 0;
    return 0;
}

__global__ void follow_script(const Step *steps, char *global, bool is_shared)
{
    __shared__ __align__(8) char shared[SCRIPT_BYTES];
    int thread = blockIdx.x * blockDim.x + threadIdx.x, sum = 0;
    for (int i = threadIdx.x; i < SCRIPT_BYTES; i += blockDim.x)
        shared[i] = 0;
    __syncthreads();
    for (const Step *step = steps; step < steps + SCRIPT_STEPS; step++) {
        char *place = (is_shared ? shared : global) + step->offsets[thread];
        if (step->action == SYNC_BLOCK)
            __syncthreads();
        else if (step->action == SYNC_WARP)
            __syncwarp();
        else if (step->offsets[thread] >= 0)
            sum += step->width == 1   ? perform<char>(step->action, place)
                   : step->width == 4 ? perform<int>(step->action, place)
                                      : perform<long long>(step->action, place);
    }
    ((int *)(global + SCRIPT_BYTES))[thread] = sum;
}

struct Script {
    static constexpr int THREADS = SCRIPT_BLOCKS * SCRIPT_THREADS;
    Step steps[SCRIPT_STEPS];
    bool is_shared;

    bool has_between(Action barrier, int one, int two) const
    {
        for (int i = min(one, two); i < max(one, two); i++)
            if (steps[i].action == barrier)
                return true;
        return false;
    }

    bool would_race(int at, int thread, int offset) const
    {
        for (int i = 0; i < SCRIPT_STEPS; i++) {
            const Step &step = steps[i];
            if (step.action > WRITE || (step.action == READ && steps[at].action == READ))
                continue;
            for (int other = 0; other < THREADS; other++) {
                int start = step.offsets[other];
                if (start < 0 || other == thread || start >= offset + steps[at].width ||
                    offset >= start + step.width)
                    continue;
                if (other / SCRIPT_THREADS != thread / SCRIPT_THREADS
                        ? !is_shared
                        : !has_between(SYNC_BLOCK, i, at) &&
                              !(other / 32 == thread / 32 && has_between(SYNC_WARP, i, at)))
                    return true;
            }
        }
        return false;
    }

    void fill(int at)
    {
        Step &step = steps[at];
        const int strides[] = {0, 1, 1, 1, 2, 3, 17, -1};
        int start = rand() % SCRIPT_BYTES, stride = strides[rand() % 8], group = 1 << rand() % 3;
        int first = rand() % THREADS, count = 1 + rand() % (step.action == READ ? THREADS : 64);
        for (int i = 0; i < count && first + i < THREADS; i++) {
            unsigned index = start + i / (step.action == READ ? group : 1) * stride;
            int offset = index * step.width % SCRIPT_BYTES;
            if (!would_race(at, first + i, offset))
                step.offsets[first + i] = offset;
        }
    }

    void add_a_race()
    {
        for (;;) {
            int at = rand() % SCRIPT_STEPS, thread = rand() % THREADS;
            int offset = rand() * 1u * steps[at].width % SCRIPT_BYTES;
            if (steps[at].action <= WRITE && would_race(at, thread, offset) &&
                steps[at].offsets[thread] < 0) {
                steps[at].offsets[thread] = offset;
                return;
            }
        }
    }
};

void run_script(int *data, bool mended)
{
    static Script script;
    int seed = atoi(getenv("SEED"));
    srand(seed + 1);
    script.is_shared = seed % 2;
    const Action actions[] = {READ, READ, READ, WRITE, WRITE, SYNC_WARP, SYNC_WARP, SYNC_BLOCK};
    const int widths[] = {1, 4, 4, 8};
    for (Step &step : script.steps) {
        step.action = actions[rand() % 8];
        step.width = widths[rand() % 4];
        memset(step.offsets, -1, sizeof step.offsets);
    }
    for (int at = 0; at < SCRIPT_STEPS; at++)
        if (script.steps[at].action <= WRITE)
            script.fill(at);
    if (!mended)
        script.add_a_race();

    Step *steps;
    CHECK(cudaMalloc(&steps, sizeof script.steps));
    CHECK(cudaMemcpy(steps, script.steps, sizeof script.steps, cudaMemcpyHostToDevice));
    follow_script<<<SCRIPT_BLOCKS, SCRIPT_THREADS>>>(steps, (char *)data, script.is_shared);
    CHECK(cudaGetLastError());
    CHECK(cudaFree(steps));
}
TWIN_CASES(script, run_script)
