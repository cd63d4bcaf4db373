# The classes of a device array. R collates this file early, so that S4 methods can name them.
# With less than all of this, unique(), tail() and det() go wrong, some of them silently.
#' @exportClass gpu_array gpu_vector gpu_matrix gpu_tensor
NULL

setOldClass("gpu_array")

# Containing the basic class gives each a data part, which other packages' S4 methods read.
setClass("gpu_vector", contains = c("gpu_array", "numeric"))
setClass("gpu_matrix", contains = c("gpu_array", "matrix"))
setClass("gpu_tensor", contains = c("gpu_array", "array"))
setOldClass(c("gpu_vector", "gpu_array"), S4Class = "gpu_vector")
setOldClass(c("gpu_matrix", "gpu_array"), S4Class = "gpu_matrix")
setOldClass(c("gpu_tensor", "gpu_array"), S4Class = "gpu_tensor")

# Sets one method for `class` on either side, or on both. Another class is also paired with device
# arrays, whose own methods would otherwise be as near.
set_mixed_method <- function(generic, method, class = "gpu_array") {
  others <- c("ANY", "gpu_array", class)
  for (signature in unique(c(Map(c, class, others), Map(c, others, class)))) {
    setMethod(generic, unname(signature), method, where = topenv())
  }
}
