# rattler-build build --recipe conda/recipe.yaml --channel conda-forge
package:
  name: millrace
  version: 0.1.0

source:
  path: ..

build:
  number: 0
  # The default, Make, would compile one file at a time.
  script: CMAKE_GENERATOR=Ninja $PYTHON -m pip install --verbose --no-build-isolation --no-deps .

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ compiler("cxx") }}
    - ${{ stdlib("c") }}
    - cmake
    - ninja
    - pkg-config
  host:
    - python
    - pip
    - scikit-build-core >=1.1
    - openmpi
    - hdf5 * nompi_*
    - libnetcdf * nompi_*
    - libarrow
    - libparquet >=23
    - fast_float
    - isa-l
    - jansson
    - libarchive
    - libdeflate
    - libiconv
    - liblzf
    - liblzma-devel
    - libutf8proc
    - pcre2
    - simdjson
    - xxhash
    - zlib
    - zstd
    - lmdb
    - libevent
    - libcurl
    - libgumbo
  run:
    - python
    - cloudpickle
    - numpy
    # Not all of these export their run-time requirement.
    - ${{ pin_compatible("isa-l") }}
    - ${{ pin_compatible("jansson") }}
    - ${{ pin_compatible("libgumbo") }}
    - ${{ pin_compatible("liblzf") }}

tests:
  - script: python tests/check_package.py
    files:
      source:
        - tests/check_package.py
    requirements:
      run:
        - netcdf4
        - pandas
        - pyarrow
        - xarray

about:
  summary: MapReduce for HPC, on MPI and HDF5
