# All that w2v needs to build and run on x86-64 Linux, with no root. docs/installing.md says how to use it.
name: w2v
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc_linux-64 >=11
  - gxx_linux-64 >=11
  - cmake >=3.22
  - ninja
  - pkg-config
  - openmpi >=4.1
  - onednn * omp*
  - libsndfile >=1.0.31
  - libflac >=1.3.3
  - mpg123 >=1.26
  - libogg
  - libvorbis
  - libopus
  - soxr
  - jansson
  - expat
  - xxhash
  - libzip
  - zlib
  - libutf8proc
  - yaml
  - flite # speaks the demo's audio
  # - ffmpeg >=4.4 # for M4A, WebM and video

  # For GPUs. For the CPU alone, delete the rest of this file, which is nine tenths of the download.
  - cuda-version 12.*
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-driver-dev
  - cuda-nvrtc
  - cuda-nvtx-dev
  - libcublas-dev
  - cudnn 9.*
  - nccl
