# A DEM that costs about as much as all three stages, grown from the bundled one.
_base_: ../dem_whole.yml
name: zoo_dem_deep

datasets:
  train:
    batch_size_per_gpu: 12
    seed: 36

path:
  pretrain_network_g: experiments/zoo_dem_whole
  strict_load_g: false

network_g:
  depths: [3, 4, 4, 3]

train:
  total_iter: 400
  warmup_iter: 30
  optim_g: {lr: 3e-4}
  scheduler: {hold: 0.3}
