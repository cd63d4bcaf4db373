# Living beside the Matrix package, whose classes and generics exist only once it is loaded.

set_matrix_package_methods <- function(...) {
  where <- new.env()
  setPackageName("cudastat", where)
  # Attached later, its generics hide the masks.
  for (name in intersect(names(masks), getNamespaceExports("Matrix"))) {
    generic <- getExportedValue("Matrix", name)
    if (is(generic, "genericFunction")) set_mask_methods(name, generic, where)
  }

  # Its own arithmetic would flatten a device matrix.
  method <- function(e1, e2) callGeneric(host_copy(e1), host_copy(e2))
  set_both <- function(group, name, array_class, definition = method) {
    class <- getClass(name, where = asNamespace("Matrix"))@className
    setMethod(group, list(class, array_class), definition, where = where)
    setMethod(group, list(array_class, class), definition, where = where)
  }
  set_both("Ops", "Matrix", "gpu_matrix")
  set_both("Ops", "Matrix", "gpu_vector")
  set_both("Ops", "sparseVector", "gpu_vector")
  # Its nearer methods for numbers would leave a device vector inside the sparse result.
  for (name in c("dgCMatrix", "CsparseMatrix")) set_both("Arith", name, "gpu_vector")
  # From R 4.4 these have no mask, and its nearer methods would take a sparse product to the host.
  for (product in Filter(function(name) is.primitive(masked_function(name)), names(masks))) {
    on_device <- mask_method(product, getGeneric(product))
    for (name in paste0(c("C", "R", "T"), "sparseMatrix")) {
      for (shape in c("gpu_matrix", "gpu_vector")) set_both(product, name, shape, on_device)
    }
  }
}

when_matrix_package_loads <- function() {
  setHook(packageEvent("Matrix", "onLoad"), set_matrix_package_methods)
  if (isNamespaceLoaded("Matrix")) set_matrix_package_methods()
}

# Is one of these frames that of Matrix()?
in_matrix_constructor <- function(frames) {
  is_constructor <- function(frame) frame > 0 && identical(sys.function(frame), Matrix::Matrix)
  isNamespaceLoaded("Matrix") && any(vapply(frames, is_constructor, NA))
}
