// A nearest-neighbour search, its solution on the CPU, and the check of an answer. Plain C++.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

constexpr int DIMENSIONS = 128;
constexpr float LEAST_SQUARED_LENGTH = 1e-30f; // a vector of zeros is at cosine distance 1 from all

enum class Metric {
    l2, // the squared Euclidean distance
    cosine
};

// Ties go to the lower index.
struct alignas(8) Neighbour {
    unsigned index;
    float distance;
};

struct Search {
    std::vector<float> database, queries; // one vector after another
    int size, query_count, batch, k;
    Metric metric;

    float distance(size_t query, size_t index) const
    {
        const float *a = &queries[query * DIMENSIONS], *b = &database[index * DIMENSIONS];
        float ab = 0, aa = 0, bb = 0;
        for (int d = 0; d < DIMENSIONS; d++) {
            ab += a[d] * b[d];
            aa += a[d] * a[d];
            bb += b[d] * b[d];
        }
        if (metric == Metric::l2)
            return std::max(aa + bb - 2 * ab, 0.0f);
        return std::max(1 - ab / std::sqrt(std::max(aa * bb, LEAST_SQUARED_LENGTH)), 0.0f);
    }

    void nearest_on_cpu(size_t query, Neighbour *nearest) const
    {
        std::vector<Neighbour> all(size);
        for (unsigned i = 0; i < all.size(); i++)
            all[i] = {i, distance(query, i)};
        std::partial_sort_copy(
            all.begin(), all.end(), nearest, nearest + k, [](Neighbour a, Neighbour b) {
                return a.distance != b.distance ? a.distance < b.distance : a.index < b.index;
            });
    }

    // Rounding may swap neighbours that are almost equally far, so distances are compared.
    bool is_answer(size_t query, const Neighbour *found) const
    {
        auto close = [](float a, float b) { return std::fabs(a - b) <= 1e-5f; };
        std::vector<Neighbour> nearest(k);
        nearest_on_cpu(query, nearest.data());
        std::vector<bool> seen(size);
        for (int i = 0; i < k; i++) {
            auto [index, claimed] = found[i];
            if (index >= seen.size() || seen[index] || !close(claimed, nearest[i].distance) ||
                !close(claimed, distance(query, index)))
                return false;
            seen[index] = true;
        }
        return true;
    }
};
