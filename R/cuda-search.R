# Where CUDA's libraries may be. They are all taken from one place, since those of different
# releases do not work together.

# By the versioned names that every kind of installation has, each after those that it needs.
library_names <- function(major) {
  c(
    NVRTC = paste0("libnvrtc.so.", major),
    `the CUDA runtime` = paste0("libcudart.so.", major),
    nvJitLink = paste0("libnvJitLink.so.", major),
    cuBLASLt = paste0("libcublasLt.so.", major),
    cuBLAS = paste0("libcublas.so.", major),
    cuSPARSE = "libcusparse.so.12",
    cuSOLVER = paste0("libcusolver.so.", major - 1),
    cuFFT = paste0("libcufft.so.", major - 1)
  )
}

# Where the command that gpu_info() gives puts the libraries.
own_cuda_folder <- function() file.path(tools::R_user_dir("cudastat", "data"), "cuda")

# Toolkits, conda environments and Python's prefixes: first the user's choices, then the system's,
# and last what may have come with a Python package.
cuda_roots <- function() {
  prefix_of <- function(program) {
    found <- file.path(path_variable("PATH"), program)
    dirname(dirname(found[file.exists(found)]))
  }
  roots <- c(
    Sys.getenv(c("CUDA_HOME", "CUDA_PATH")), own_cuda_folder(), prefix_of("nvcc"),
    Sys.getenv(c("CONDA_PREFIX", "VIRTUAL_ENV")), path_variable("LD_LIBRARY_PATH"),
    "/usr/local/cuda", rev(Sys.glob("/usr/local/cuda-*")), "/opt/cuda", "/usr", "/usr/local",
    loader_folders(), prefix_of("python3"), "~/.local", Sys.glob("~/.virtualenvs/*")
  )
  unique(path.expand(roots[nzchar(roots)]))
}

path_variable <- function(name) strsplit(Sys.getenv(name), ":", fixed = TRUE, useBytes = TRUE)[[1]]

loader_folders <- function() {
  files <- Sys.glob("/etc/ld.so.conf.d/*.conf")
  lines <- unlist(lapply(files[file.access(files, 4) == 0], readLines, warn = FALSE))
  trimws(grep("^/", lines, value = TRUE, useBytes = TRUE))
}

glob_under <- function(folder, patterns) {
  Sys.glob(file.path(gsub("([][*?\\\\])", "\\\\\\1", folder), patterns))
}

# A list of places, each a vector of folders, under its name. NVIDIA's wheels put CUDA 13 in one
# folder, and each library of CUDA 12 in its own.
places_under <- function(root, major) {
  plain <- c(root, glob_under(root, c("lib64", "lib", "targets/*/lib", "lib/*-linux-gnu")))
  wheels <- glob_under(root, c("nvidia", "lib/python3*/*-packages/nvidia"))
  of_wheels <- lapply(wheels, function(wheel) {
    folders <- glob_under(wheel, "*/lib")
    folders[(basename(dirname(folders)) == "cu13") == (major == 13)]
  })
  setNames(c(list(plain), of_wheels), c(root, wheels))
}

# `files` has NA for each library that is not there.
toolkit_in <- function(folders, place, major) {
  files <- vapply(library_names(major), function(name) {
    paths <- file.path(folders, name)
    paths[file.exists(paths)][1]
  }, "")
  list(place = place, major = major, files = files)
}

# Every place that has some of the libraries, in the order in which they are to be tried.
find_toolkits <- function(roots = cuda_roots(), loader_path = path_variable("LD_LIBRARY_PATH")) {
  in_places <- function(places_for) {
    unlist(recursive = FALSE, lapply(c(13, 12), function(major) {
      places <- places_for(major)
      Map(toolkit_in, places, names(places), major)
    }))
  }
  found <- lapply(roots[dir.exists(roots)], function(root) {
    in_places(function(major) places_under(root, major))
  })
  # A cluster's modules may spread one toolkit over several folders.
  spread <- in_places(function(major) list(LD_LIBRARY_PATH = loader_path))
  toolkits <- unname(c(unlist(found, recursive = FALSE), spread))
  # cuSPARSE has one name in both releases, so it tells of neither.
  Filter(function(toolkit) !all(is.na(toolkit$files[names(toolkit$files) != "cuSPARSE"])), toolkits)
}
