# Loads CUDA's libraries when the engine first needs them, or says what is missing and how to get
# it. A failure is not remembered, so they can be installed while R runs.

load_libraries <- function(...) {
  driver <- .Call(ffi_driver_version, list()) %/% 1000
  if (driver < 12) {
    abort(
      "The NVIDIA driver supports CUDA ", driver, ", and cudastat needs 12 or 13.",
      driver_advice(has_card = TRUE),
      kind = "device"
    )
  }
  problems <- character()
  for (toolkit in find_toolkits()) {
    problem <- toolkit_problem(toolkit, driver) %||% load_toolkit(toolkit)
    if (is.null(problem)) {
      return(invisible())
    }
    problems <- c(problems, sprintf("CUDA %d in %s %s.", toolkit$major, toolkit$place, problem))
  }
  abort_missing(problems, min(driver, 13))
}

# Compiling needs no card. Where there may be one, NVRTC is that of the libraries which will run.
load_compiler <- function(...) {
  driver <- .Call(ffi_driver_version, list()) %/% 1000
  if (driver >= 12) tryCatch(load_libraries(), cudastat_error = function(e) NULL)
  if (!is.null(the$toolkit)) {
    return(invisible())
  }
  for (toolkit in find_toolkits()) {
    is_usable <- !is.na(toolkit$files[["NVRTC"]]) && (driver < 12 || toolkit$major <= driver)
    if (is_usable && is.null(load_nvrtc(toolkit))) {
      return(invisible())
    }
  }
  abort_missing("Compiling needs NVRTC.", if (driver == 12) 12 else 13)
}

try_load_compiler <- function(...) tryCatch(load_compiler(), cudastat_error = function(e) NULL)

# This and the next two give NULL, or the end of a sentence about the toolkit.
toolkit_problem <- function(toolkit, driver) {
  missing <- names(toolkit$files)[is.na(toolkit$files)]
  if (toolkit$major > driver) {
    paste("is too new for the driver, which supports CUDA", driver)
  } else if (length(missing) > 0) {
    paste("lacks", toString(missing))
  }
}

load_toolkit <- function(toolkit) {
  problem <- load_nvrtc(toolkit) %||% load_files(toolkit$files[-1], compiler = FALSE)
  if (is.null(problem)) the$toolkit <- toolkit
  problem
}

# NVRTC opens its built-in headers by a bare name, which finds them only if they are loaded already.
nvrtc_files <- function(toolkit) {
  nvrtc <- toolkit$files[["NVRTC"]]
  pattern <- paste0("^libnvrtc-builtins[.]so[.]", toolkit$major, "[.][0-9]+$")
  c(list.files(dirname(normalizePath(nvrtc)), pattern, full.names = TRUE), nvrtc)
}

load_nvrtc <- function(toolkit) {
  problem <- load_files(nvrtc_files(toolkit), compiler = TRUE)
  if (is.null(problem)) the$toolkit <- the$toolkit %||% toolkit
  problem
}

load_files <- function(files, compiler) {
  problem <- .Call(ffi_load_cuda, list(files = files, compiler = compiler))
  if (!is.null(problem)) paste0("cannot be loaded (", problem, ")")
}

abort_missing <- function(problems, major) {
  if (length(problems) == 0) problems <- "CUDA's libraries were not found."
  abort(
    paste(utils::head(problems, 3), collapse = " "),
    " Set CUDA_HOME to a toolkit, or get the libraries (about 2 GB) with\n  ", pip_command(major),
    kind = "device"
  )
}

pip_command <- function(major) {
  paste0(
    "python3 -m pip install --upgrade --target ", shQuote(own_cuda_folder()),
    " 'cuda-toolkit[cudart,nvrtc,nvjitlink,cublas,cusparse,cusolver,cufft]==", major, ".*'"
  )
}

# Nothing, on a machine that has no NVIDIA card.
driver_advice <- function(has_card = has_nvidia_card(), system = utils::osVersion) {
  if (!has_card) {
    return("")
  }
  command <- if (isTRUE(grepl("Ubuntu", system))) {
    "sudo ubuntu-drivers install"
  } else if (isTRUE(grepl("Debian", system))) {
    "sudo apt-get install nvidia-driver libcuda1"
  }
  how <- if (is.null(command)) " from your system's packages." else paste0(" with\n  ", command)
  paste0(" Install a driver of version 525 or later, and restart the machine. Get it", how)
}

has_nvidia_card <- function(devices = Sys.glob("/sys/bus/pci/devices/*")) {
  starts <- function(device, field, text) {
    path <- file.path(device, field)
    file.access(path, 4) == 0 && isTRUE(startsWith(readLines(path, 1, warn = FALSE), text))
  }
  # NVIDIA's number as a vendor, and the class of display controllers.
  any(vapply(devices, function(x) starts(x, "vendor", "0x10de") && starts(x, "class", "0x03"), NA))
}
