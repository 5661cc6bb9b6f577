// An exception whose message is made as printf would make it. It spares every workload <string>,
// which nvcc is slow to compile.
#pragma once

#include <cstdio>
#include <exception>

struct Error : std::exception {
    char message[512];

    template <typename... Values> explicit Error(const char *format, Values... values)
    {
        std::snprintf(message, sizeof message, format, values...);
    }

    const char *what() const noexcept override
    {
        return message;
    }
};

struct CudaError : Error {
    using Error::Error;
};

struct UsageError : Error {
    using Error::Error;
};
