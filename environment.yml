# All that Millrace needs to be built and run without root. docs/installing.md has the commands.
name: millrace
channels:
  - conda-forge
  - nodefaults
dependencies:
  # To build
  - c-compiler
  - cxx-compiler
  - cmake
  - ninja
  - pkg-config
  - git
  - pip
  - scikit-build-core >=1.1
  # The engine
  - openmpi
  - hdf5
  - libnetcdf
  - libparquet >=23
  - fast_float
  - isa-l
  - jansson
  - libarchive
  - liblzma-devel
  - libdeflate
  - liblzf
  - libutf8proc
  - pcre2
  - simdjson
  - xxhash
  - zlib
  - zstd
  # millrace kv and millrace crawl
  - lmdb
  - libevent
  - libcurl
  - libgumbo
  # The Python package, and the libraries that it hands results to
  - python >=3.11
  - cloudpickle
  - numpy
  - pandas
  - pyarrow
  - polars
  - xarray
  - netcdf4
  - h5py
