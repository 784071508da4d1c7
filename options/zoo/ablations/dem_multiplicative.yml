# The paper's central claim, in two short and equal runs on a CPU: a DEM whose map is multiplicative.
_base_: ../dem.yml
name: zoo_dem_multiplicative

datasets:
  train:
    batch_size_per_gpu: 16
    num_worker_per_gpu: 0

train:
  total_iter: 1500
  warmup_iter: 100
  compile: false
  replay: null
  ema_decay: 0.99
  optim_g: {lr: 1e-3}
