# shellcheck shell=bash
# What the scripts share: installing packages, and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

build_packages=(build-essential cmake ninja-build pkg-config libopenmpi-dev openmpi-bin libsndfile1-dev libsoxr-dev
    libflac-dev libmpg123-dev libogg-dev libvorbis-dev libopus-dev libavformat-dev libjansson-dev libxxhash-dev
    libzip-dev libutf8proc-dev libyaml-dev libexpat1-dev zlib1g-dev)
if [[ $(uname -m) == x86_64 ]]; then
    build_packages+=(libdnnl-dev)
else
    build_packages+=(libopenblas-dev)
fi

# Whether the active conda environment is that of environment.yml, and not, say, conda's own.
in_environment() {
    [[ -n ${CONDA_PREFIX:-} && -f $CONDA_PREFIX/include/mpi.h && -f $CONDA_PREFIX/include/sndfile.h ]]
}

# Installs those of the Debian packages that are missing, unless conda supplies the libraries.
install_packages() {
    if in_environment; then return; fi
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. If the build fails, use environment.yml, or install your system's versions of: $*" >&2
        return
    fi
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing missing packages: ${missing[*]}"
    ((EUID == 0)) || as_root=(sudo)
    if ! "${as_root[@]}" apt-get update -qq; then
        echo "error: cannot install packages. Without root, use environment.yml: see docs/installing.md" >&2
        exit 1
    fi
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# configure FOLDER [CMAKE OPTIONS]: a folder that is already configured keeps its generator.
configure() {
    local folder=$root/$1 generator=(-G Ninja)
    shift
    [[ ! -f $folder/CMakeCache.txt ]] || generator=()
    cmake -S "$root" -B "$folder" "${generator[@]}" --log-level=NOTICE "$@"
}

# build FOLDER [TARGETS]
build() {
    local folder=$root/$1
    shift
    cmake --build "$folder" --parallel "$(nproc)" ${1+--target "$@"}
}
