# Sourced by the install tests. They work in a fresh folder outside the checkout, with a space in its name.
# shellcheck shell=bash
set -euo pipefail
root=$1 llvm=$2 cuda=$3
inputs=$root/test/install/Inputs
work=$(mktemp -d -t 'ptx native.XXXXXX')
trap 'rm -rf "$work"' EXIT
cd "$work"

# configure_consumer [CMAKE_ARGUMENT]...
configure_consumer() {
  cp -r "$inputs/consumer" .
  cp "$root"/integrations/clang/gemm.cu "$root"/test/frontends/Inputs/*.cu{,h} consumer/programs
  cmake -S consumer -B consumer/build -DCMAKE_CUDA_COMPILER="$llvm/bin/clang++" \
    -DCUDAToolkit_ROOT="$cuda" -DCMAKE_CUDA_ARCHITECTURES=90 \
    -DCMAKE_CUDA_FLAGS="--cuda-gpu-arch=sm_90 -Wno-unknown-cuda-version" "$@"
}

# Builds a whole-file program and one that needs device LTO. Their kernels must have native WMMA.
check_consumer() {
  local ptx
  cmake --build consumer/build
  for ptx in gemm-cuda-nvptx64-nvidia-cuda-sm_90.s linked.nvptx64.sm_90.s; do
    sed -n '/^.visible .entry/,/^}/p' "$(find consumer/build -name "$ptx")" |
      FileCheck "$root/test/frontends/Inputs/native.check" --check-prefix=NATIVE \
        --implicit-check-not=cvta.shared
  done
}
