// Times a workload under --time. Its three questions are loop conditions:
//
//     while (stopwatch.end_to_end()) {
//         ...allocate and upload...
//         while (stopwatch.setup())   ...convert to the variant's format...
//         while (stopwatch.kernels()) ...launch...
//         ...download and free...
//     }
//
// Without --time each body runs once, and no CUDA call is added. With it, the first pass repeats
// the inner loops to time them, so their bodies must be repeatable; later passes are timed whole.
#pragma once

#include "check.cuh"

#include <algorithm>
#include <ctime>

// Counts the laps of one loop, and times them in batches that each end with a wait for the device.
class Laps
{
  public:
    Laps(int samples, double batch_ms) : samples(samples), batch_ms(batch_ms)
    {
    }

    bool once()
    {
        return running = !running;
    }

    // The first lap warms up, and the second tells how many fill a batch.
    bool timed()
    {
        if (--laps_left > 0)
            return true;
        CHECK(cudaDeviceSynchronize());
        double lap_ms = (now_ms() - start_ms) / batch_laps;
        if (batches == UNCOUNTED_BATCHES)
            batch_laps = static_cast<int>(std::clamp(batch_ms / lap_ms, 1.0, MOST_LAPS));
        else if (batches > UNCOUNTED_BATCHES)
            times.insert(std::lower_bound(times.begin(), times.end(), lap_ms), lap_ms);
        laps_left = batch_laps;
        start_ms = now_ms();
        return batches++ < UNCOUNTED_BATCHES + samples;
    }

    bool is_warming_up() const
    {
        return batches == 1;
    }

    void print_median(const char *name) const
    {
        if (!times.empty())
            std::printf("timed %s: %.6g\n", name, times[times.size() / 2]);
    }

  private:
    static double now_ms()
    {
        timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        return 1e3 * now.tv_sec + 1e-6 * now.tv_nsec;
    }

    static constexpr int UNCOUNTED_BATCHES = 2;
    static constexpr double MOST_LAPS = 1000;

    const int samples;
    const double batch_ms;
    bool running = false;
    int batches = 0, batch_laps = 1, laps_left = 0;
    double start_ms = 0;
    std::vector<double> times; // in order
};

class Stopwatch
{
  public:
    bool enabled = false;

    bool end_to_end()
    {
        return enabled ? whole.timed() : whole.once();
    }

    bool setup()
    {
        return whole.is_warming_up() ? setting_up.timed() : setting_up.once();
    }

    bool kernels()
    {
        return whole.is_warming_up() ? launching.timed() : launching.once();
    }

    // What one lap of the kernels does, in "bytes", "operations" or "queries".
    void count_work(double amount, const char *unit)
    {
        work = amount;
        work_unit = unit;
    }

    void print() const
    {
        cudaDeviceProp device;
        int kilohertz, bits;
        CHECK(cudaGetDeviceProperties(&device, 0));
        CHECK(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrMemoryClockRate, 0));
        CHECK(cudaDeviceGetAttribute(&bits, cudaDevAttrGlobalMemoryBusWidth, 0));
        constexpr int TRANSFERS_PER_CYCLE = 2;
        std::printf("timed device: %s\n", device.name);
        std::printf("timed peak_bytes_per_second: %.6g\n",
                    1e3 * kilohertz * TRANSFERS_PER_CYCLE * bits / 8);
        setting_up.print_median("setup_ms");
        launching.print_median("kernel_ms");
        whole.print_median("end_to_end_ms");
        if (work_unit)
            std::printf("timed %s: %.6g\n", work_unit, work);
    }

  private:
    Laps whole{3, 0}, setting_up{3, 20}, launching{5, 20};
    double work = 0;
    const char *work_unit = nullptr;
};

inline Stopwatch stopwatch;
