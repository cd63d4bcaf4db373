destination: .build/site
template:
  bootstrap: 5
reference:
  - title: Devices and data
    contents:
      - cudastat-package
      - gpu_info
      - gpu_use
      - gpu_memory
      - gpu_time
      - gpu_chunks
      - cudastat-input
      - cudastat-masks
      - cudastat-models
  - title: Arrays
    contents:
      - starts_with("gpu_array")
      - gpu_logsumexp
      - gpu_shift
      - gpu_map
      - gpu_fuse
      - gpu_conv2d
      - gpu_pool2d
  - title: Linear algebra and regression
    contents:
      - gpu_products
      - gpu_solve
      - gpu_qr
      - gpu_svd
      - gpu_sparse
      - gpu_cg
      - gpu_lm
      - gpu_glm
  - title: Simulation
    contents:
      - gpu_random
      - gpu_rmvnorm
      - gpu_sample
      - gpu_integrate
      - gpu_boot
  - title: Kernel methods
    contents:
      - matches("gpu_(kernel|gp|kde|ksmooth|meanshift|kpca|knn|svm)")
  - title: Clustering
    contents:
      - matches("gpu_(kmeans|gmm|som|vocabulary_tree)")
  - title: Rules and expressions
    contents:
      - matches("gpu_(apriori|baskets|evolve)")
      - split_itemsets
  - title: Networks and features
    contents:
      - matches("gpu_(mlp|cnn|rbf|ran$|rbm|dbn|dbm|log_partition|nmf|sparse_coding)")
  - title: Curves and spots
    contents:
      - matches("gpu_(nls|fit|localize|calibrate_z|drift|link|render)")
      - as_thunderstorm
      - cudastat-tiff
  - title: Images
    contents:
      - show_image
      - matches("gpu_(convolve|pyramid|maxflow|denoise|mrf|stereo)")
      - wulff_disc
      - matches("gpu_(csdd|keypoints|match|pose|scene)")
  - title: Your own model
    contents:
      - gpu_compile
      - gpu_iterate
      - gpu_grad
      - gpu_module
      - gpu_launch
