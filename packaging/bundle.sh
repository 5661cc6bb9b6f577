#!/bin/sh
# Gathers a relocatable warpcheck in FOLDER: the product, the libraries that a bare machine may
# lack, NVIDIA's CUPTI, the workloads and the GPU check.
# usage: bundle.sh BUILD CUDA_HOME FOLDER
set -eu
build=$1 toolkit=$2 bundle=$3

command -v patchelf >/dev/null || {
    echo "make dist needs patchelf; install the package of that name" >&2
    exit 1
}

rm -rf "$bundle"
mkdir -p "$bundle/bin" "$bundle/lib/private" "$bundle/lib/cupti" "$bundle/licenses" \
    "$bundle/workloads" "$bundle/gpucheck/programs"
cp "$build/bin/warpcheck" "$bundle/bin/"
cp "$build"/lib/libwarpcheck*.so "$bundle/lib/"
cp -R "$build"/workloads/* workloads/*.cu* workloads/support workloads/problems "$bundle/workloads/"
cp "$build"/gpucheck/programs/* gpucheck/programs/*.* "$bundle/gpucheck/programs/"
# Where the back end's code, linked into the questions program, looks for the bundled CUPTI.
ln -s ../../lib/cupti "$bundle/gpucheck/programs/cupti"
cp gpucheck/*.py "$bundle/gpucheck/"
cp packaging/bundle.mk "$bundle/Makefile"
cp -R LICENSE README.md docs "$bundle/"
strip --strip-debug "$bundle/bin/warpcheck" "$bundle"/lib/*.so

# The C and C++ libraries stay the machine's: a process can hold only one of each.
needed_by() {
    ldd "$@" | sed -n 's/.* => \(\/.*\) (0x.*/\1/p' |
        grep -Ev '/lib(c|m|dl|pthread|rt|stdc\+\+|gcc_s)\.so'
}

# The shim opens this one by name, so ldd does not show it.
unwinder=$(${CC:-cc} -print-file-name=libunwind.so.8)
{
    echo "$unwinder"
    needed_by "$bundle/bin/warpcheck" "$bundle"/lib/*.so "$unwinder"
} | while read -r library; do
    cp -L "$library" "$bundle/lib/private/"
    package=$(dpkg -S "*/$(basename "$(realpath "$library")")" 2>/dev/null | sed 's/:.*//;q')
    [ ! -f "/usr/share/doc/$package/copyright" ] ||
        cp "/usr/share/doc/$package/copyright" "$bundle/licenses/$package"
done

patchelf --set-rpath '$ORIGIN/../lib/private' "$bundle/bin/warpcheck"
patchelf --set-rpath '$ORIGIN/private' "$bundle"/lib/*.so
patchelf --set-rpath '$ORIGIN' "$bundle"/lib/private/*

for folder in lib64 lib extras/CUPTI/lib64 targets/x86_64-linux/lib; do
    if [ -f "$toolkit/$folder/libnvperf_host.so" ]; then
        cp -L "$toolkit/$folder"/libcupti.so.[0-9][0-9] "$toolkit/$folder"/libnvperf_host.so \
            "$toolkit/$folder"/libnvperf_target.so "$bundle/lib/cupti/"
        echo "lib/cupti/, and the CUDA runtime inside the workloads and the check's programs, are" \
            "NVIDIA's, under the CUDA Toolkit's licence: https://docs.nvidia.com/cuda/eula/" \
            >"$bundle/licenses/nvidia"
        exit 0
    fi
done
echo "$toolkit holds no libcupti and libnvperf_host; install the toolkit's CUPTI package" >&2
exit 1
