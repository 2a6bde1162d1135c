# shellcheck shell=bash
# What coverage, mutate and plant-faults share: a build of the last commit that they may spoil, and its tests.

export OMP_WAIT_POLICY=passive

# The suites that run the host's GPU, the quickest first. host_selftest and host_first_use are slow, and reach little
# more of the back end.
suites=(host_updates host_floor host_eval host_attention host_inference host_choices host_tuning host_ops host_joining
    host_muon host_faults host_sizes host_programs)

# enter_sandbox [CMAKE OPTIONS]: makes that copy the current folder, until the script ends.
enter_sandbox() {
    sandbox=$(mktemp -d)
    trap 'rm -rf "$sandbox"' EXIT
    git -C "$(dirname "${BASH_SOURCE[0]}")/../.." archive HEAD | tar -x -C "$sandbox"
    cd "$sandbox" || exit
    cmake -B build -G Ninja -DW2V_TESTS=ON -DCMAKE_CUDA_ARCHITECTURES=90-real "$@" >/dev/null
    cmake --build build --target "${suites[@]/%/_test}" >/dev/null
}

# passes SUITE [OPTIONS]: with its output in the file `output`. A suite that hangs has failed.
passes() {
    timeout -k 5 600 "build/tests/cuda/$1_test" --jobs 1 --fail-fast --timeout 200 "${@:2}" >output 2>&1
}
