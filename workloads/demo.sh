#!/bin/sh
# Runs every variant of the given workloads under warpcheck, and merges the flawed ones into one page.
# Fails if a result is wrong or the last variant gets an error or a warning.
set -eu

if [ $# -lt 3 ]; then
    echo "usage: $0 WARPCHECK OUTPUT_FOLDER WORKLOAD..." >&2
    exit 2
fi
warpcheck=$1
output=$2
shift 2

rm -rf "$output/flawed" "$output/fixed"
mkdir -p "$output/flawed" "$output/fixed"

for workload; do
    name=$(basename "$workload")
    last=$("$workload" --list | tail -n 1)
    for variant in $("$workload" --list); do
        printf '\n==== %s %s ====\n' "$name" "$variant"
        if [ "$variant" = "$last" ]; then
            "$warpcheck" run --trace "$output/fixed/$name" --fail-on warning -- "$workload" "$last"
            echo "$name $last: no error and no warning"
        else
            "$warpcheck" run --trace "$output/flawed/$name-$variant" -- "$workload" "$variant"
        fi
    done
done

# The text of the merged report would repeat what has just been shown.
if ! "$warpcheck" report --html "$output/report.html" "$output"/flawed/* 2>"$output/report.txt"; then
    cat "$output/report.txt" >&2
    exit 1
fi
printf '\nHTML report: %s\n' "$(realpath "$output/report.html")"
