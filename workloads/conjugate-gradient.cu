// Solves a sparse, symmetric, positive definite system by conjugate gradients, with the diagonal as
// the preconditioner. An iteration is three short kernels, so what counts is what the host does
// between them.
#include "problems/linear_system.h"
#include "support/reduce.cuh"

#include <numeric>

constexpr int BLOCK = 256, MOST_BLOCKS = 1024;
constexpr int ROUND = 32; // iterations between two convergence tests; even
constexpr double TOLERANCE = 1e-8;

static Option matrix_option{"--matrix", "a Matrix Market file to use instead of the grid", nullptr};
static Option iterations_option{"--iterations", "give up at the first test after so many", "20000"};

// Each 32 rows are padded to their longest and stored slot by slot, so that a warp, with one lane a
// row, reads adjacent entries.
struct SlicedMatrix {
    std::vector<size_t> starts{0};
    std::vector<int> columns;
    std::vector<double> values;
};

static SlicedMatrix slice(const Csr<double> &a)
{
    SlicedMatrix sliced;
    for (int first = 0; first < a.row_count(); first += WARP) {
        int end = std::min(first + WARP, a.row_count()), slots = 0;
        for (int row = first; row < end; row++)
            slots = std::max(slots, a.row_length(row));
        for (int slot = 0; slot < slots; slot++)
            for (int row = first; row < first + WARP; row++) {
                bool used = row < end && slot < a.row_length(row);
                sliced.columns.push_back(used ? a.columns[a.starts[row] + slot]
                                              : std::min(row, end - 1));
                sliced.values.push_back(used ? a.values[a.starts[row] + slot] : 0);
            }
        sliced.starts.push_back(sliced.columns.size());
    }
    return sliced;
}

// r is the residual, z is r over the diagonal, p is the direction, and q is A p.
struct State {
    const size_t *starts;
    const int *columns;
    const double *values, *inverse_diagonal, *b;
    double *x, *r, *p, *q;
    int n, blocks;
};

// A dot product is left as one sum a block. Whoever needs it adds those up.
__device__ void store_part(double *parts, double own)
{
    own = block_reduce<BLOCK>(own);
    if (threadIdx.x == 0)
        parts[blockIdx.x] = own;
}

// A system that is solved, or not positive definite, stays where it is.
__host__ __device__ double safe_ratio(double above, double below)
{
    return below > 0 ? above / below : 0;
}

struct HostRatio {
    double value;

    __device__ double get() const
    {
        return value;
    }
};

struct DeviceRatio {
    const double *above, *below;

    __device__ double get() const
    {
        double top = 0, bottom = 0;
        for (unsigned i = threadIdx.x; i < gridDim.x; i += BLOCK) {
            top += above[i];
            bottom += below[i];
        }
        top = block_reduce<BLOCK>(top);
        return safe_ratio(top, block_reduce<BLOCK>(bottom));
    }
};

__global__ void begin(State s, double *rz)
{
    double sum = 0;
    for (size_t i = thread_index(); i < s.n; i += gridDim.x * BLOCK) {
        double r = s.b[i], z = r * s.inverse_diagonal[i];
        s.x[i] = 0;
        s.r[i] = r;
        s.p[i] = z;
        sum += r * z;
    }
    store_part(rz, sum);
}

__global__ void multiply(State s, double *pq)
{
    double sum = 0;
    for (size_t row = thread_index(); row < s.n; row += gridDim.x * BLOCK) {
        double q = 0;
        for (size_t i = s.starts[row / WARP] + row % WARP; i < s.starts[row / WARP + 1]; i += WARP)
            q += s.values[i] * s.p[s.columns[i]];
        sum += s.p[row] * q;
        s.q[row] = q;
    }
    store_part(pq, sum);
}

template <typename Ratio> __global__ void advance(State s, Ratio step, double *rz)
{
    double alpha = step.get(), sum = 0;
    for (size_t i = thread_index(); i < s.n; i += gridDim.x * BLOCK) {
        double x = s.x[i] + alpha * s.p[i], r = s.r[i] - alpha * s.q[i];
        sum += r * (r * s.inverse_diagonal[i]); // r * r could overflow or vanish
        s.x[i] = x;
        s.r[i] = r;
    }
    store_part(rz, sum);
}

template <typename Ratio> __global__ void turn(State s, Ratio kept)
{
    double beta = kept.get();
    for (size_t i = thread_index(); i < s.n; i += gridDim.x * BLOCK)
        s.p[i] = s.r[i] * s.inverse_diagonal[i] + beta * s.p[i];
}

struct Progress {
    double first, latest = first, previous = 0;
    int iterations = 0, most = iterations_option.number(1, 1 << 30);

    void record(double rz, int more_iterations)
    {
        previous = latest;
        latest = rz;
        iterations += more_iterations;
    }

    bool goes_on() const
    {
        return latest > TOLERANCE * TOLERANCE * first && latest != previous && iterations < most;
    }
};

// Runs a kernel that leaves a dot product, and brings that to the host, in a buffer of its own.
template <typename... Arguments, typename Kernel>
static double dot_on_host(Kernel kernel, const State &s, Arguments... arguments)
{
    std::vector<double> host(s.blocks);
    size_t bytes = s.blocks * sizeof(double);
    double *parts;
    CHECK(cudaMalloc(&parts, bytes)); // expect(flawed): alloc-in-loop
    kernel<<<s.blocks, BLOCK>>>(s, arguments..., parts);
    CHECK(cudaGetLastError());
    CHECK(cudaMemcpy(host.data(), parts, bytes, cudaMemcpyDeviceToHost));
    CHECK(cudaFree(parts));
    return std::accumulate(host.begin(), host.end(), 0.0);
}

// The textbook's loop, line by line. The device stands idle twice in each iteration.
static int solve_on_host(const State &s)
{
    Progress progress{dot_on_host(begin, s)};
    while (progress.goes_on()) {
        HostRatio alpha{safe_ratio(progress.latest, dot_on_host(multiply, s))};
        progress.record(dot_on_host(advance<HostRatio>, s, alpha), 1);
        turn<<<s.blocks, BLOCK>>>(s, HostRatio{progress.latest / progress.previous});
        CHECK(cudaGetLastError());
    }
    return progress.iterations;
}

// Keeps the dot products on the device, so that the host need look only once a round.
struct Resident {
    const State &s;
    Stream stream;
    DeviceArray<double> parts{size_t{3} * MOST_BLOCKS};
    double *rz = parts.data, *next_rz = rz + MOST_BLOCKS, *pq = next_rz + MOST_BLOCKS;

    explicit Resident(const State &state) : s(state)
    {
        begin<<<s.blocks, BLOCK, 0, stream.handle>>>(s, rz);
        CHECK(cudaGetLastError());
    }

    void queue_round()
    {
        for (int i = 0; i < ROUND; i++, std::swap(rz, next_rz)) {
            multiply<<<s.blocks, BLOCK, 0, stream.handle>>>(s, pq);
            advance<<<s.blocks, BLOCK, 0, stream.handle>>>(s, DeviceRatio{rz, pq}, next_rz);
            turn<<<s.blocks, BLOCK, 0, stream.handle>>>(s, DeviceRatio{next_rz, rz});
            CHECK(cudaGetLastError());
        }
    }

    double read_rz() const
    {
        double host[MOST_BLOCKS];
        CHECK(cudaStreamSynchronize(stream.handle));
        CHECK(cudaMemcpy(host, rz, s.blocks * sizeof(double), cudaMemcpyDeviceToHost));
        return std::accumulate(host, host + s.blocks, 0.0);
    }
};

static int solve_resident(const State &s)
{
    Resident solver(s);
    Progress progress{solver.read_rz()};
    for (; progress.goes_on(); progress.record(solver.read_rz(), ROUND))
        solver.queue_round();
    return progress.iterations;
}

// A round is recorded once, and then costs the host one call instead of 96.
static int solve_with_graph(const State &s)
{
    Resident solver(s);
    Progress progress{solver.read_rz()};
    cudaGraph_t graph;
    cudaGraphExec_t round;
    CHECK(cudaStreamBeginCapture(solver.stream.handle, cudaStreamCaptureModeGlobal));
    solver.queue_round();
    CHECK(cudaStreamEndCapture(solver.stream.handle, &graph));
    CHECK(cudaGraphInstantiate(&round, graph));
    for (; progress.goes_on(); progress.record(solver.read_rz(), ROUND))
        CHECK(cudaGraphLaunch(round, solver.stream.handle));
    CHECK(cudaGraphExecDestroy(round));
    CHECK(cudaGraphDestroy(graph));
    return progress.iterations;
}

using Method = int (*)(const State &);

static bool solve(Method method, int side)
{
    const char *path = matrix_option.value;
    const LinearSystem system = system_with(path ? matrix_from_file(path) : poisson_matrix(side));
    const int n = system.a.row_count(), blocks = std::min<int>(blocks_for(n, BLOCK), MOST_BLOCKS);

    std::vector<double> solution(n);
    int iterations = 0;
    while (stopwatch.end_to_end()) {
        SlicedMatrix a;
        while (stopwatch.setup())
            a = slice(system.a);
        DeviceArray<size_t> starts(a.starts);
        DeviceArray<int> columns(a.columns);
        DeviceArray<double> values(a.values), inverse(system.inverse_diagonal), b(system.b);
        DeviceArray<double> x(n), r(n), p(n), q(n);
        while (stopwatch.kernels())
            iterations = method({starts.data, columns.data, values.data, inverse.data, b.data,
                                 x.data, r.data, p.data, q.data, n, blocks});
        x.copy_to(solution);
    }

    double residual = relative_residual(system, solution);
    std::printf("%d unknowns, %zu entries: relative residual %.1e after %d iterations\n", n,
                system.a.values.size(), residual, iterations);
    bool solved = residual <= 100 * TOLERANCE;
    if (!solved)
        std::fputs(
            "no convergence: the matrix is not positive definite, or needs more --iterations\n",
            stderr);
    return solved;
}

int main(int argc, char **argv)
{
    const Workload workload{"conjugate-gradient",
                            "A sparse linear system, solved by conjugate gradients",
                            {"the side of a Poisson problem's grid", 1, 64, 1024, 4096},
                            {&matrix_option, &iterations_option}};
    const Variant<Method> variants[] = {
        {"flawed", solve_on_host, "Each dot product goes to the host, through a new buffer"},
        {"resident", solve_resident, "Dot products stay on the device; a test every 32 iterations"},
        {"fixed", solve_with_graph, "The 32 iterations are one CUDA graph"},
    };
    return run_workload(argc, argv, workload, variants, solve);
}
